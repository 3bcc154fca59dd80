/* Locks that the kernel writes: a robust one whose owner dies, and one with priority inheritance.
 * @count varies */
#include "guest.h"

static pthread_mutex_t robust, inheriting;

static void *take_both(void *unused)
{
    EXPECT(pthread_mutex_lock(&robust) == 0 && pthread_mutex_lock(&inheriting) == 0);
    work();
    EXPECT(pthread_mutex_unlock(&inheriting) == 0);
    return unused;
}

int main(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting, &attributes);

    pthread_mutex_lock(&inheriting);
    pthread_t thread = start_thread(take_both, NULL);
    sleep_ms(3);
    EXPECT(pthread_mutex_unlock(&inheriting) == 0);
    join(thread);
    EXPECT(pthread_mutex_lock(&robust) == EOWNERDEAD);
}
