/* Repeats that run no iteration, stop early, go backwards or take 32-bit addresses.
 * @loops 50000
 * @count 1 + N * (4 + 7 + 6 + 8 + 5 + 2) + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
1:  xor %ecx, %ecx
    xor %edi, %edi
    repe cmpsb
    jnz fail

    lea left(%rip), %rsi
    lea right(%rip), %rdi
    mov $8, %ecx
    repe cmpsb
    jae fail
    cmp $4, %ecx
    jne fail

    lea left(%rip), %rdi
    mov $'c', %al
    mov $-1, %rcx
    repne scasb
    cmp $-4, %rcx
    jne fail

    lea left + 4(%rip), %rsi
    lea copy + 4(%rip), %rdi
    mov $2, %ecx
    std
    rep movsl
    cld
    cmpb $'a', copy(%rip)
    jne fail

    lea copy(%rip), %rdi
    movabs $0x100000002, %rcx
    addr32 rep stosb
    cmpw $'c' * 0x101, copy(%rip)
    jne fail

    dec %ebx
    jnz 1b
    exit 0

    .data
left: .ascii "abcdefgh"
right: .ascii "abcxefgh"
copy: .quad 0
