/* A system call keeps the flags, and leaves them in r11 and its return address in rcx.
 * @loops 200
 * @count 1 + N * 12 + 3 */
#include "freestanding.inc"
_start:
    mov $N, %ebx
1:  mov $SYS_getppid, %eax
    cmp $-1, %eax /* sets CF and clears ZF */
    syscall
2:  jnc fail
    and $0x41, %r11d
    cmp $1, %r11d
    jne fail
    lea 2b(%rip), %rax
    cmp %rax, %rcx
    jne fail
    dec %ebx
    jnz 1b
    exit 0
