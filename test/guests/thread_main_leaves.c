/* The main thread leaves first, and the process ends with the last one.
 * @count varies */
#include "guest.h"

static void *outlive(void *main_thread)
{
    join((pthread_t)main_thread);
    for (int i = 0; i < 4; i++)
        work();
    puts("last");
    return NULL;
}

int main(void)
{
    start_thread(outlive, (void *)pthread_self());
    work();
    pthread_exit(NULL);
}
