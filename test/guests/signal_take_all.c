/* The program may take over every signal, and gets only those that it sends. */
#include "guest.h"

static bool can_catch(int number)
{
    return number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN);
}

int main(void)
{
    int sent = 0;
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction old;
        if (!can_catch(number))
            continue;
        EXPECT(sigaction(number, NULL, &old) == 0 && !(old.sa_flags & SA_SIGINFO));
        on_signal(number, count_signal, 0);
    }
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (can_catch(number))
            EXPECT(kill(getpid(), number) == 0 && signals_seen == ++sent);
        if (number % 16 == 0)
            work();
    }
    EXPECT(signals_seen == sent);
}
