/* Every arithmetic flag and DF, set and clear, survives each kind of transfer.
 * @loops 100000
 * @count 2 + N * (2 + 1 + 2 + 2 + 3 + 6 + 3) + 3 */
#include "freestanding.inc"
#define FLAGS 0xcd5
_start:
    mov $N, %ebx
    mov $FLAGS, %ebp
1:  push %rbp
    popf
    jmp 2f
2:  call function
    lea 3f(%rip), %rax
    jmp *%rax
3:  lea function(%rip), %rax
    call *%rax
    pushf
    pop %rax
    and $FLAGS, %eax
    cmp %eax, %ebp
    jne fail
    cld
    xor $FLAGS, %ebp
    dec %ebx
    jnz 1b
    exit 0

function:
    ret
