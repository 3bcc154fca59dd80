/* The branches that test rcx, which have only a short form and leave the flags alone.
 * @loops 200000
 * @count 1 + N * ((2 + 3 + 2) + (1 + 2 * 3 + 2) + (2 + 2 * 2 + 2) + 3 + 4 + 2) + 3 */
#include "freestanding.inc"
wrong:
    jmp fail
_start:
    mov $N, %ebx
1:  stc
    mov $3, %ecx
    loop .
    jnc wrong
    jrcxz 2f
    ud2

2:  mov $9, %ecx
3:  cmp $7, %ecx
    loopne 3b
    cmp $6, %ecx
    jne wrong

    mov $2, %ecx
    xor %eax, %eax
4:  nop
    loope 4b
    test %ecx, %ecx
    jnz wrong

    movabs $0x100000000, %rcx
    jrcxz wrong
    jecxz 5f
    ud2

5:  inc %rcx
    addr32 loop wrong
    test %ecx, %ecx
    jnz wrong

    dec %ebx
    jnz 1b
    exit 0
