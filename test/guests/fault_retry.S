/* The handler mends the page, and the instruction runs again: it counts once. The flags that it
 * reads are those from before the fault.
 * @loops 50
 * @count 13 + 1 + N * (5 + 2 + (6 + 2) + 2) + 2 + 3 */
#include "freestanding.inc"
_start:
    on_signal SIGSEGV, handler
    mov $N, %ebx
1:  protect page, 1
    stc
    adcl $0, page(%rip)
    dec %ebx
    jnz 1b
    cmpl $N, page(%rip)
    jne fail
    exit 0

handler:
    protect page, 3
    ret

    .bss
    .balign 4096
page: .skip 4096
