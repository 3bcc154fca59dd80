/* Single instructions that outlast a timeslice. Each counts once.
 * @loops 100000
 * @count 1 + 3 * (3 + 4 + 2) + 2 + 3 */
#include "freestanding.inc"
#define SIZE (40 * N)
_start:
    mov $3, %eax
1:  lea from(%rip), %rdi
    mov $SIZE, %ecx
    rep stosb
    lea from(%rip), %rsi
    lea to(%rip), %rdi
    mov $SIZE, %ecx
    rep movsb
    dec %eax
    jnz 1b
    cmpb $1, to + SIZE - 1(%rip)
    jne fail
    exit 0

    .lcomm from, SIZE
    .lcomm to, SIZE
