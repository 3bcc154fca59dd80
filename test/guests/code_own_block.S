/* A block that rewrites one of its own later instructions.
 * @loops 200
 * @count 5 + 2 + N * 5 + 2 + 3 */
#include "freestanding.inc"
_start:
    protect page, 7
    mov $N, %ebx
    jmp page

    .balign 4096
page:
    mov %ebx, 1f + 1(%rip)
1:  mov $0, %eax
    add %eax, %ebp
    dec %ebx
    jnz page
    cmp $N * (N + 1) / 2, %ebp
    jne fail
    exit 0
