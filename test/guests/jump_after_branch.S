/* A block that is one jump, laid out where a branch's second jump was, and leading to the branch's
 * other target. The branch must keep both of its ways.
 * @loops 1000
 * @count 2 + N * 2 + N // 2 + N * 3 + 2 + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
    xor %ebp, %ebp
1:  test $1, %bl
    jnz 2f
    jmp 2f
2:  inc %ebp
    dec %ebx
    jnz 1b
    cmp $N, %ebp
    jne fail
    exit 0
