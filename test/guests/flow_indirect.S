/* Indirect jumps and calls through registers, rsp, rip, a table and fs, and with prefixes.
 * @link -static
 * @link -static -Wl,-Ttext-segment=0x7000000000
 * @loops 200000
 * @count 8 + N * (2 + 2 + 4 + 3 + 2 + 2 + 2 + 3 + 4 + 3 + 2) + 3 */
#include "freestanding.inc"
_start:
    mov $SYS_arch_prctl, %eax
    mov $0x1002, %edi /* ARCH_SET_FS */
    lea table(%rip), %rsi
    syscall
    lea function(%rip), %r12
    lea table(%rip), %r13
    mov $1, %r14d
    mov $N, %ebx
1:  call *%r12
    call *table(%rip)
    push %r12
    call *(%rsp) /* reads its target before it pushes */
    pop %rax
    mov %r12, -8(%rsp)
    call *-8(%rsp) /* overwrites its own target */
    call *%fs:0
    call *(%r13, %r14, 8)
    bnd call function
    lea 2f(%rip), %rcx
    notrack jmp *%rcx
    ud2
2:  endbr64
    lea 3f(%rip), %rax
    push %rax
    jmp *(%rsp)
    ud2
3:  pop %rax
    lea 4f(%rip), %rax
    mov %rax, slot(%rip)
    jmp *slot(%rip)
    ud2
4:  dec %ebx
    jnz 1b
    exit 0

function:
    ret
other_function:
    rep ret

    .data
table: .quad function, other_function
slot: .quad 0
