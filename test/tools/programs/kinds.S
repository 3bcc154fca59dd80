/* Each kind of branch and of memory access, in rounds that end with a system call. The stack is the
 * program's own, so that every address has a symbol. */
    .globl _start
_start:
    lea stack(%rip), %rsp
    mov $ROUNDS, %ebx
round:
    lea data(%rip), %rsi
load:
    mov 8(%rsi), %eax
update:
    add %rax, 16(%rsi)
idle_cmov:
    cmovo 24(%rsi), %rax
    lea 32(%rsi), %rdi
    mov $2, %ecx
copy:
    rep movsq
empty_copy:
    rep movsq
direct_call:
    call leaf
call_through_memory:
    call *leaf_slot(%rip)
jump_through_memory:
    jmp *jump_slot(%rip)
push_target:
    push $counted
jump_through_stack:
    jmp *(%rsp)
counted:
    pop %rdx
    inc %ecx
loop_out:
    loop round
direct_jump:
    jmp 1f
1:  mov $39, %eax
system_call:
    syscall
    dec %ebx
conditional:
    jnz round
    mov $60, %eax
    xor %edi, %edi
    syscall
leaf:
    ret

    .data
leaf_slot:
    .quad leaf
jump_slot:
    .quad push_target
data:
    .zero 128
stack:
    .section .note.GNU-stack, "", @progbits
