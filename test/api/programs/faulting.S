/* The third of a block's five instructions faults. */
    .globl _start
    .type _start, @function
_start:
    xor %eax, %eax
    nop
    mov (%rax), %eax
    nop
    ret
    .size _start, . - _start

    .type mark, @function
mark:
    ret
    .size mark, . - mark

    .section .note.GNU-stack, "", @progbits
