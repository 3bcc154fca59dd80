/* All sixteen conditions, taken and not, with short and long displacements.
 * @loops 200000
 * @count 1 + N * (2 + 16 + 2 + 16 + 2) + 3 */
#include "freestanding.inc"
.macro branches taken, not_taken
    j\not_taken fail
    j\taken 2f
    ud2
2:
.endm
.macro far_branches taken, not_taken
    {disp32} j\not_taken fail
    {disp32} j\taken 2f
    ud2
2:
.endm
_start:
    mov $N, %ebx
1:  mov $1, %eax
    cmp $2, %eax
    branches no, o
    branches b, ae
    branches ne, e
    branches be, a
    branches s, ns
    branches p, np
    branches l, ge
    branches le, g
    mov $0x80000000, %eax
    cmp $0x7fffffff, %eax
    far_branches o, no
    far_branches ae, b
    far_branches ne, e
    far_branches a, be
    far_branches ns, s
    far_branches np, p
    far_branches l, ge
    far_branches le, g
    dec %ebx
    jnz 1b
    exit 0
