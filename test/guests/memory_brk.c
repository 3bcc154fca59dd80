/* The break grows and shrinks, and comes back zeroed. */
#include "guest.h"

int main(void)
{
    char *start = sbrk(0);
    for (int i = 0; i < 4; i++) {
        EXPECT(sbrk(100 * PAGE) == start && peek(start + 50 * PAGE) == 0);
        memset(start, 1, 100 * PAGE);
        work();
        EXPECT(brk(start) == 0);
    }
    EXPECT(syscall(SYS_brk, 1L << 60) == (long)start);
}
