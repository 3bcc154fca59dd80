/* Blocks of known sizes in a known order, with a system call in each round at which a slice can
 * end. test_bbv.py has the same as a list. */
    .globl _start
    .type _start, @function
_start:
    mov $ROUNDS, %ebx
    jmp round
late: /* lies ahead of the others in memory, and first runs after them */
    mov $60, %eax
    xor %edi, %edi
    syscall
round:
    mov $100, %ecx
    nop
spin: /* entered from above and by the branch: two blocks */
    nop
    dec %ecx
    jnz spin
    lea buffer(%rip), %rdi
    mov $50, %ecx
    rep stosb
    call leaf
    mov $39, %eax
    syscall
    dec %ebx
    jnz round
    jmp late
    .size _start, . - _start

    .type leaf, @function
leaf:
    pxor %xmm0, %xmm0
    ret
    .size leaf, . - leaf

    .lcomm buffer, 64
    .section .note.GNU-stack, "", @progbits
