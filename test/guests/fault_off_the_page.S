/* A block that runs on into a page that is not executable.
 * @status -11
 * @loops 10
 * @count 5 + 1 + 3 */
#include "freestanding.inc"
_start:
    protect page, 1
    jmp page - 3

    .balign 4096
    .fill 4096, 1, 0x90
page:
    exit 0
