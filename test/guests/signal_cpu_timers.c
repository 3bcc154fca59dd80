/* Timers of CPU time and POSIX timers are the program's own.
 * @count varies */
#include "guest.h"

#include <time.h>

static volatile bool profiled, expired;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    if (number == SIGPROF)
        profiled = true;
    else
        expired = info->si_code == SI_TIMER && info->si_value.sival_int == 99;
}

int main(void)
{
    struct sigevent event = {.sigev_signo = SIGRTMAX, .sigev_value.sival_int = 99};
    struct itimerval old;
    timer_t timer;
    on_signal(SIGPROF, handler, 0);
    on_signal(SIGRTMAX, handler, 0);
    EXPECT(getitimer(ITIMER_REAL, &old) == 0 && !timerisset(&old.it_value));
    EXPECT(setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 2000}, &old) == 0);
    EXPECT(!timerisset(&old.it_value) && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    EXPECT(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 2000000}, NULL) == 0);
    while (!profiled || !expired)
        work();
    EXPECT(timer_delete(timer) == 0);
}
