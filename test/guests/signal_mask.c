/* A blocked signal stays pending, and arrives before the call that unblocks it returns. */
#include "guest.h"

int main(void)
{
    sigset_t pending;
    on_signal(SIGUSR1, count_signal, 0);
    mask_signal(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    raise(SIGUSR1);
    work();
    EXPECT(signals_seen == 0 && sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
    mask_signal(SIG_UNBLOCK, SIGUSR1);
    EXPECT(signals_seen == 1);

    mask_signal(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    EXPECT(sigpending(&pending) == 0 && !sigismember(&pending, SIGUSR1));
}
