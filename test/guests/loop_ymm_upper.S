/* The counter is only in the upper half of ymm9.
 * @needs avx2
 * @loops 10000000
 * @count 1 + 3 * N + 3 */
#include "freestanding.inc"
_start:
    vmovdqu counter(%rip), %ymm9
1:  vpsubq one(%rip), %ymm9, %ymm9
    vptest %ymm9, %ymm9
    jnz 1b
    exit 0

    .data
counter: .quad 0, 0, 0, N
one: .quad 0, 0, 0, 1
