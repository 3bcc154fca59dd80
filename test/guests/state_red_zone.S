/* Nothing is written below the stack pointer, which need not even be valid.
 * @loops 100000
 * @count 5 + N * (2 + 4 + 2) + 3 + 5 + 3 */
#include "freestanding.inc"
_start:
    lea -512(%rsp), %rdi
    mov $64, %ecx
    movabs $0x0123456789abcdef, %rax
    rep stosq
    mov $N, %ebx
1:  lea 2f(%rip), %rdx
    jmp *%rdx
2:  mov %rsp, %rbp
    xor %esp, %esp
    jmp 3f
3:  mov %rbp, %rsp
    dec %ebx
    jnz 1b
    mov %rax, %rbx
    mov $SYS_getppid, %eax
    syscall
    mov %rbx, %rax
    lea -512(%rsp), %rdi
    mov $64, %ecx
    repe scasq
    jne fail
    exit 0
