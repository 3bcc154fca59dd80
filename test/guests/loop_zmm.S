/* The counter is only in the top of zmm3, and then of zmm29, which XSAVE keeps elsewhere.
 * @needs avx512f
 * @loops 5000000
 * @count 2 * (1 + 4 * N) + 3 */
#include "freestanding.inc"
_start:
.irp zmm, %zmm3, %zmm29
    vmovdqu64 counter(%rip), \zmm
1:  vpsubq one(%rip), \zmm, \zmm
    vptestmq \zmm, \zmm, %k1
    kortestw %k1, %k1
    jnz 1b
.endr
    exit 0

    .data
counter: .quad 0, 0, 0, 0, 0, 0, 0, N
one: .quad 0, 0, 0, 0, 0, 0, 0, 1
