/* A signal that the program sends itself: the handler and its return count.
 * @loops 100
 * @count 13 + 4 + N * (4 + (2 + 2) + 2) + 2 + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGUSR1, handler
    mov $SYS_getpid, %eax
    syscall
    mov %eax, %ebp
    mov $N, %ebx
1:  mov $SYS_kill, %eax
    mov %ebp, %edi
    mov $SIGUSR1, %esi
    syscall
    dec %ebx
    jnz 1b
    cmpl $N, handled(%rip)
    jne fail
    exit 0

handler:
    incl handled(%rip)
    ret

    .data
handled: .long 0
