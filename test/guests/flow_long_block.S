/* A straight run that is longer than any one translation, and crosses pages.
 * @loops 20000
 * @count 2 + N * (700 + 2) + 2 + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
    xor %eax, %eax
1:
.rept 700
    {disp32} lea 1(%rax), %rax
.endr
    dec %ebx
    jnz 1b
    cmp $700 * N, %rax
    jne fail
    exit 0
