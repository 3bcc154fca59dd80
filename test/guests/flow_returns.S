/* Returns that pop arguments, or do not go back to their call.
 * @link -static
 * @link -static-pie
 * @loops 100000
 * @count 2 + N * (4 + 5 + 3 + 3 + 4 + 2 + 2) + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
    mov %rsp, %rbp
1:  push $1
    push $2
    call pop_two

    call 2f
2:  pop %rax
    lea 2b(%rip), %rcx
    cmp %rax, %rcx
    jne fail

    lea 3f(%rip), %rax
    push %rax
    ret
    ud2

3:  call skip_two_bytes
    ud2

    call outer

    cmp %rsp, %rbp
    jne fail
    dec %ebx
    jnz 1b
    exit 0

pop_two:
    ret $16
skip_two_bytes:
    addq $2, (%rsp)
    ret
outer:
    call inner
    ud2
inner:
    pop %rax
    ret
