/* Waits that outlast a timeslice are not interrupted by the runner's timer or its children. */
#include "guest.h"

#include <poll.h>
#include <sys/epoll.h>

int main(void)
{
    struct epoll_event event;
    sigset_t all;
    sigfillset(&all);
    work();
    sleep_ms(5);
    work();
    EXPECT(poll(NULL, 0, 5) == 0);
    work();
    EXPECT(epoll_wait(epoll_create1(0), &event, 1, 5) == 0);
    work();
    EXPECT(sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = 5000000}) < 0 && errno == EAGAIN);
}
