/* A thread forks. The child has only that thread, and can start others.
 * @count varies
 * @reports 2 */
#include "guest.h"

static volatile long ticks;

static void *tick(void *unused)
{
    for (;; ticks++)
        sleep_ms(1);
    return unused;
}

static void *work_once(void *result)
{
    work();
    return result;
}

static void *fork_and_wait(void *unused)
{
    work();
    pid_t child = fork();
    if (child == 0) {
        long before = ticks;
        EXPECT(gettid() == getpid() && join(start_thread(work_once, &before)) == &before);
        sleep_ms(3);
        _exit(ticks == before ? 6 : 7);
    }
    EXPECT(wait_for(child) == 6);
    return unused;
}

int main(void)
{
    start_thread(tick, NULL);
    join(start_thread(fork_and_wait, NULL));
}
