/* A signal goes to the thread that it names, or to the one that does not block it.
 * @count varies */
#include "guest.h"

#include <semaphore.h>

static sem_t handled;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    EXPECT(gettid() != getpid());
    sem_post(&handled);
}

static void *receive(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    while (signals_seen < 2)
        sigsuspend(&none);
    return unused;
}

int main(void)
{
    sem_init(&handled, 0, 0);
    on_signal(SIGUSR1, handler, 0);
    mask_signal(SIG_BLOCK, SIGUSR1);
    pthread_t thread = start_thread(receive, NULL);
    work();
    EXPECT(pthread_kill(thread, SIGUSR1) == 0 && sem_wait(&handled) == 0);
    work();
    EXPECT(kill(getpid(), SIGUSR1) == 0 && sem_wait(&handled) == 0);
    join(thread);
}
