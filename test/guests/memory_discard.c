/* Advice that changes contents: MADV_DONTNEED, MADV_REMOVE and MADV_FREE. */
#include "guest.h"

volatile char after_free;

int main(void)
{
    char *private = map(2 * PAGE, READ_WRITE, MAP_PRIVATE, -1);
    char *shared = map(PAGE, READ_WRITE, MAP_SHARED, -1);
    for (int i = 0; i < 3; i++) {
        private[0] = private[PAGE] = shared[0] = 5;
        work();
        EXPECT(madvise(private, PAGE, MADV_DONTNEED) == 0 && peek(private) == 0);
        EXPECT(madvise(shared, PAGE, MADV_DONTNEED) == 0 && peek(shared) == 5);
        EXPECT(madvise(shared, PAGE, MADV_REMOVE) == 0 && peek(shared) == 0);
        EXPECT(madvise(private + PAGE, PAGE, MADV_FREE) == 0);
        work();
        /* Either the old byte or zero, but a slice must find the same. */
        madvise(private + PAGE, PAGE, MADV_PAGEOUT);
        after_free = peek(private + PAGE);
    }
}
