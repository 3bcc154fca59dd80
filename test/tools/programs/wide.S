/* So many blocks that one vector is too long for SimPoint. */
    .globl _start
_start:
    .rept 125000
    jmp . + 2
    .endr
    mov $60, %eax
    xor %edi, %edi
    syscall
    .section .note.GNU-stack, "", @progbits
