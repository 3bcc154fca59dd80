/* A signal to the whole process group reaches the slices too, and must not harm them. */
#include "guest.h"

int main(void)
{
    EXPECT(getpgrp() == getpid() || setpgid(0, 0) == 0);
    on_signal(SIGTERM, count_signal, 0);
    for (int i = 1; i <= 6; i++) {
        work();
        EXPECT(kill(0, SIGTERM) == 0 && signals_seen == i);
    }
}
