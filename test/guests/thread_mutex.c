/* Threads that contend for a lock, and hold it across the end of a turn.
 * @count varies
 * @link -pie
 * @link -static */
#include "guest.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *add(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        pthread_mutex_lock(&lock);
        long before = total;
        if (i % 10000 == 0)
            work();
        total = before + 1;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(add, NULL);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
    EXPECT(total == 80000);
}
