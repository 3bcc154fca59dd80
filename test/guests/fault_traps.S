/* int3 retires before its signal. ud2, hlt and a division by zero do not.
 * @loops 30
 * @count 4 * 13 + 1 + N * ((1 + 1 + 2) + 3 * (2 + 2) + 2 + 2) + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGTRAP, go_on
    on_signal SIGILL, skip_two_bytes
    on_signal SIGFPE, skip_two_bytes
    on_signal SIGSEGV, skip_two_bytes
    mov $N, %ebx
1:  int3
    ud2
    xor %ecx, %ecx
    div %ecx
    nop
    hlt
    nop
    dec %ebx
    jnz 1b
    exit 0

skip_two_bytes:
    addq $2, UC_RIP(%rdx)
go_on:
    ret
