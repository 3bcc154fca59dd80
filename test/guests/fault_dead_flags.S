/* The handler sees flags and a register that the next instructions would have overwritten.
 * @loops 100
 * @count 13 + 1 + N * (4 + (6 + 2) + 3) + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGSEGV, handler
    mov $N, %ebx
1:  xor %eax, %eax
    mov $77, %ecx
    stc
    jmp 2f
2:  mov (%rax), %ecx
3:  xor %ecx, %ecx
    dec %ebx
    jnz 1b
    exit 0

handler:
    testb $1, UC_RFLAGS(%rdx)
    jz fail
    cmpq $77, UC_RCX(%rdx)
    jne fail
    addq $3b - 2b, UC_RIP(%rdx)
    ret
