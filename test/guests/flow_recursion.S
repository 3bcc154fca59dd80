/* Calls nested far deeper than any return predictor.
 * @loops 400000
 * @count 2 + (N - 1) * 4 + 3 + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ecx
    call descend
    exit 0

descend:
    dec %ecx
    jz 1f
    call descend
1:  ret
