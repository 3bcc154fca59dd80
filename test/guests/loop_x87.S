/* The counter is only on the x87 stack.
 * @loops 4000000
 * @count 3 + 3 * N + 3 */
#include "freestanding.inc"
_start:
    fldz
    fld1
    fildq counter(%rip)
1:  fsub %st(1), %st
    fcomi %st(2), %st
    jnz 1b
    exit 0

    .data
counter: .quad N
