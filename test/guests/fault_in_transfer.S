/* A call through a bad pointer does not retire or push. A call to a bad address does both.
 * @loops 50
 * @count 13 + 2 + N * (2 + (4 + 2) + 2 + (4 + 2) + 3 + 2) + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGSEGV, handler
    mov $N, %ebx
    mov %rsp, %rbp
1:  mov $64, %eax
    lea 2f(%rip), %r12
    call *(%rax)
2:  lea 3f(%rip), %r12
    call *%rax
3:  pop %rcx
    cmp %rsp, %rbp
    jne fail
    dec %ebx
    jnz 1b
    exit 0

handler:
    cmpq $64, SI_ADDR(%rsi)
    jne fail
    mov %r12, UC_RIP(%rdx)
    ret
