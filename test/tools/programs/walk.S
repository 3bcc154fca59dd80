/* Reads, writes and branches as a random number generator says, with a system call every 256 steps
 * at which a slice can end. toolcase.py has the same generator. */
    .macro function name
    .type \name, @function
\name:
    .endm

    .globl _start
    function _start
    mov $STEPS, %ebx
    mov $1, %ebp
next:
    imul $1664525, %ebp, %ebp
    add $1013904223, %ebp
    mov %ebp, %edx
    shr $18, %edx
    cmp $0x50000000, %ebp
choose:
    jb writer
    jmp reader
    .size _start, . - _start

    function reader
    mov arena(%rdx), %rax
    jmp rest
    .size reader, . - reader

    function writer
    mov %dl, arena(%rdx)
    jmp rest
    .size writer, . - writer

    function rest
    test $1, %bl
alternate:
    jz 1f
    nop
1:  test %bl, %bl
pause:
    jnz 2f
    mov $39, %eax
    syscall
2:  dec %ebx
again:
    jnz next
    mov $60, %eax
    xor %edi, %edi
    syscall
    .size rest, . - rest

    .bss
    .balign 4096
arena:
    .zero 16384 + 8
    .section .note.GNU-stack, "", @progbits
