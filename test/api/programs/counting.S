/* Calls mark(n) for n from 1 to MARKS, with SPINS turns of a loop between calls. Instruction 0 is
 * the first mov, and each mark then takes 2 * SPINS + 7 instructions, the third of them in `mark`. */
    .globl _start
    .type _start, @function
_start:
    mov $1, %ebx
1:  mov %ebx, %edi
    call mark
    mov $SPINS, %ecx
2:  dec %ecx
    jnz 2b
    inc %ebx
    cmp $MARKS, %ebx
    jbe 1b
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size _start, . - _start

    .type mark, @function
mark:
    ret
    .size mark, . - mark

    .section .note.GNU-stack, "", @progbits
