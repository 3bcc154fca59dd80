/* A crash in the middle of a block: the count stops there.
 * @status -11
 * @loops 5000000
 * @count 1 + 2 * N + 2 */
#include "freestanding.inc"
_start:
    mov $N, %ecx
1:  dec %ecx
    jnz 1b
    nop
    nop
    mov %eax, (%rcx)
    exit 0
