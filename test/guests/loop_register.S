/* The plainest loop, at a low address, above 4 GiB, and wherever the loader puts it.
 * @link -static
 * @link -static -Wl,-Ttext-segment=0x7000000000
 * @link -static-pie
 * @loops 30000000
 * @count 1 + 2 * N + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ecx
1:  dec %ecx
    jnz 1b
    exit 0
