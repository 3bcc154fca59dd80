/* Does what argv[1] names: the things that happen to a process besides instructions. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tools watch this. */
__attribute__((weak)) void mark(long value)
{
    (void)value;
}

static void *worker(void *weight)
{
    for (int i = 0; i < 100; i++) {
        mark((long)weight);
        sched_yield();
    }
    printf("program-tid %d\n", gettid());
    return NULL;
}

static int threads(void)
{
    pthread_t thread[2];
    for (long i = 0; i < 2; i++)
        pthread_create(&thread[i], NULL, worker, (void *)(i + 2));
    for (int i = 0; i < 2; i++)
        pthread_join(thread[i], NULL);
    worker((void *)1);
    return 0;
}

static void handler(int signal)
{
    mark(signal);
}

static int signals(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    return raise(SIGTERM);
}

/* Marks 1 and 2 in the parent, 10 in a child and 100 in a new image, which ends in "/". */
static int family(char *self)
{
    mark(1);
    pid_t child = fork();
    if (!child) {
        mark(10);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    mark(2);
    printf("program-child %d\n", child);
    fflush(stdout);
    return chdir("/") || execl(self, self, "image", NULL);
}

static int marks(void)
{
    for (long i = 1; i <= 5; i++)
        mark(i);
    printf("program-done\n");
    return 7;
}

static int system_calls(void)
{
    printf("program-close %d\n", close(999));
    printf("program-ppid %d\n", getppid());
    return write(1, "program-hello\nworld\n", 20) < 0;
}

static int close_all(void)
{
    printf("program-first-fd %d\n", open("/dev/null", O_RDONLY));
    fflush(stdout);
    closefrom(0);
    mark(1);
    return chdir("/");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"threads", threads},
                 {"signals", signals},
                 {"marks", marks},
                 {"syscalls", system_calls},
                 {"close", close_all}};
    (void)argc;
    for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            return cases[i].run();
    if (strcmp(argv[1], "family") == 0)
        return family(argv[0]);
    mark(100);
    return 0;
}
