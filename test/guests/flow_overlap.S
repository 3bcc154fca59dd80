/* A jump into the middle of an instruction, and one over a lock prefix.
 * @loops 500000
 * @count 1 + N * ((2 + 2) + (3 + 2) + 2 + 2) + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
1:  xor %ecx, %ecx
2:  .byte 0xb8 /* mov $imm32, %eax, whose operand is three instructions */
    inc %ecx
    nop
    nop
    test %ecx, %ecx
    jz 2b + 1
    jmp 3f
    lock
3:  incl total(%rip)
    dec %ebx
    jnz 1b
    exit 0

    .data
total: .long 0
