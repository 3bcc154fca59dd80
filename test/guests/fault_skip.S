/* A fault in the middle of a block. The instruction is skipped, and so never counts.
 * @loops 100
 * @count 13 + 1 + N * (2 + (2 + 2) + 3) + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGSEGV, handler
    mov $N, %ebx
1:  nop
    xor %eax, %eax
2:  mov (%rax), %ecx
3:  nop
    dec %ebx
    jnz 1b
    exit 0

handler:
    addq $3b - 2b, UC_RIP(%rdx)
    ret
