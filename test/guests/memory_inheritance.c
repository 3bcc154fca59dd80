/* MADV_DONTFORK and MADV_WIPEONFORK affect the program's children, but not its slices.
 * @reports 3 */
#include "guest.h"

int main(void)
{
    char *dropped = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);
    char *wiped = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);
    *dropped = *wiped = 5;
    EXPECT(!madvise(dropped, PAGE, MADV_DONTFORK) && !madvise(wiped, PAGE, MADV_WIPEONFORK));
    for (int i = 0; i < 4; i++) {
        work();
        EXPECT(peek(dropped) == 5 && peek(wiped) == 5);
    }
    pid_t child = fork();
    if (child == 0)
        return peek(wiped) == 0 ? peek(dropped) : 1;
    EXPECT(wait_for(child) == -SIGSEGV);

    EXPECT(!madvise(dropped, PAGE, MADV_DOFORK) && !madvise(wiped, PAGE, MADV_KEEPONFORK));
    child = fork();
    if (child == 0)
        return peek(wiped) + peek(dropped);
    EXPECT(wait_for(child) == 10);
}
