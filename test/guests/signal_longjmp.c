/* Leaving a timer's handler by siglongjmp restores the mask, time after time.
 * @count varies */
#include "guest.h"

#include <setjmp.h>

static sigjmp_buf start;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    if (signals_seen <= 10)
        siglongjmp(start, 1);
}

int main(void)
{
    on_signal(SIGALRM, handler, 0);
    if (!sigsetjmp(start, 1))
        alarm_every(1000);
    EXPECT(!is_blocked(SIGALRM));
    while (signals_seen <= 10)
        work();
}
