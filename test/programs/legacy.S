/* Leaves the 64-bit interface, by a far return to 32-bit code if FAR is defined, or by int 0x80. */
    .section .note.GNU-stack, "", @progbits
    .text
    .globl _start
_start:
#ifdef FAR
    push $0x23
    push $leave
    lretq
#endif
leave:
    mov $1, %eax
    mov $0, %ebx
    int $0x80
