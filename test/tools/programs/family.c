/* Three threads and then a child each call flip 1000 times. Prints the child's pid. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static __attribute__((noinline)) void flip(void)
{
    __asm__ volatile("cmc" ::: "cc");
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        flip();
        if (i % 400 == 0)
            sched_yield();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);

    pid_t child = fork();
    if (child == 0)
        work(NULL);
    else
        printf("%d\n", waitpid(child, NULL, 0));
    return 0;
}
