/* A rep that faults half way and is resumed counts once.
 * @loops 20
 * @count 13 + 1 + N * (5 + 3 + (8 + 2) + 2) + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGSEGV, handler
    mov $N, %ebx
1:  protect page, 0
    lea page - 4(%rip), %rdi
    mov $8, %ecx
    rep stosb
    dec %ebx
    jnz 1b
    exit 0

handler:
    cmpq $4, UC_RCX(%rdx)
    jne fail
    protect page, 3
    ret

    .bss
    .balign 4096
    .skip 4096
page: .skip 4096
