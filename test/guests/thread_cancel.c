/* Cancelling a thread that is blocked, and one that spins.
 * @count varies */
#include "guest.h"

#include <semaphore.h>

static sem_t ready;
static int cleaned;

static void clean_up(void *unused)
{
    (void)unused;
    cleaned++;
}

static void *wait_for_ever(void *spin)
{
    pthread_cleanup_push(clean_up, NULL);
    if (spin)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    sem_post(&ready);
    for (;;)
        spin ? work() : (void)pause();
    pthread_cleanup_pop(0);
}

int main(void)
{
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread = start_thread(wait_for_ever, i ? "spin" : NULL);
        sem_wait(&ready);
        sleep_ms(2);
        EXPECT(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED && cleaned == i + 1);
    }
}
