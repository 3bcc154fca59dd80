/* server: says "ready" and works until a signal ends it. It says "hello" for each SIGUSR1. */
#include "../guests/guest.h"

static void greet(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    EXPECT(write(STDOUT_FILENO, "hello\n", 6) == 6);
}

int main(void)
{
    on_signal(SIGUSR1, greet, 0);
    for (int i = 0; i < 10; i++)
        work();
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (;;) {
        work();
        usleep(1000);
    }
}
