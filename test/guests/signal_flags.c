/* sa_mask, SA_NODEFER and SA_RESETHAND, and handlers inside handlers. */
#include "guest.h"

static void masking(int number)
{
    EXPECT(is_blocked(number) && is_blocked(SIGUSR2));
    raise(SIGUSR2);
    work();
    EXPECT(signals_seen == 0);
}

static void nesting(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    work();
    if (signals_seen < 5)
        raise(number);
    EXPECT(signals_seen == 5);
}

int main(void)
{
    struct sigaction action = {.sa_handler = masking, .sa_mask = only(SIGUSR2)};
    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0);
    on_signal(SIGUSR2, count_signal, SA_RESETHAND);
    raise(SIGUSR1);
    EXPECT(signals_seen == 1 && !is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
    EXPECT(sigaction(SIGUSR2, NULL, &action) == 0 && action.sa_handler == SIG_DFL);

    on_signal(SIGUSR1, nesting, SA_NODEFER);
    raise(SIGUSR1);
    EXPECT(sigaction(SIGKILL, &action, NULL) == -1 && errno == EINVAL);
}
