/* Reads each 64-byte line of a 40 KiB array in turn, ROUNDS times, and touches nothing else. */
    .globl _start
_start:
    mov $ROUNDS, %ebx
1:  mov $array, %esi
2:  mov (%rsi), %eax
    add $64, %esi
    cmp $array + 40960, %esi
    jb 2b
    dec %ebx
    jnz 1b
    mov $60, %eax
    xor %edi, %edi
    syscall

    .bss
    .balign 64
array:
    .space 40960

    .section .note.GNU-stack, "", @progbits
