/* The counter is only in k3.
 * @needs avx512bw
 * @loops 4000000
 * @count 2 + 3 * N + 3 */
#include "freestanding.inc"
_start:
    kmovq counter(%rip), %k3
    kxnorq %k2, %k2, %k2
1:  kaddq %k2, %k3, %k3
    kortestq %k3, %k3
    jnz 1b
    exit 0

    .data
counter: .quad N
