/* Calls that swap the mask while they wait run the handler, then put the mask back. */
#include "guest.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static void expect_interrupted(int result, int times)
{
    EXPECT(result == -1 && errno == EINTR && signals_seen == times && is_blocked(SIGUSR1));
    raise(SIGUSR1);
    work();
}

int main(void)
{
    struct epoll_event event;
    sigset_t during = only(SIGUSR2);
    on_signal(SIGUSR1, count_signal, SA_RESTART);
    mask_signal(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    expect_interrupted(sigsuspend(&during), 1);
    expect_interrupted(ppoll(NULL, 0, NULL, &during), 2);
    expect_interrupted(pselect(0, NULL, NULL, NULL, NULL, &during), 3);
    expect_interrupted(epoll_pwait(epoll_create1(0), &event, 1, -1, &during), 4);
    EXPECT(!is_blocked(SIGUSR2));
}
