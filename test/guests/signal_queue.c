/* Real-time signals queue in order, for sigwaitinfo, a signalfd or a handler. */
#include "guest.h"

#include <sys/signalfd.h>

static void handler(int number, siginfo_t *info, void *context)
{
    EXPECT(info->si_code == SI_QUEUE && info->si_value.sival_int == 2 + signals_seen);
    count_signal(number, info, context);
}

int main(void)
{
    sigset_t set = only(SIGRTMIN);
    on_signal(SIGRTMIN, handler, 0);
    mask_signal(SIG_BLOCK, SIGRTMIN);
    for (int i = 0; i < 6; i++)
        EXPECT(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}) == 0);
    work();
    siginfo_t info;
    EXPECT(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_value.sival_int == 0);
    struct signalfd_siginfo record;
    EXPECT(read(signalfd(-1, &set, 0), &record, sizeof record) > 0 && record.ssi_int == 1);
    mask_signal(SIG_UNBLOCK, SIGRTMIN);
    EXPECT(signals_seen == 4);
}
