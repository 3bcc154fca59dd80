/* The program may block every signal. Those that it sends wait, and no others do. */
#include "guest.h"

int main(void)
{
    sigset_t all, pending;
    sigfillset(&all);
    EXPECT(sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    for (int i = 0; i < 5; i++) {
        work();
        EXPECT(sigpending(&pending) == 0 && sigisemptyset(&pending));
    }
    const int numbers[] = {SIGSYS, SIGSEGV, SIGTRAP, SIGALRM, SIGURG, SIGRTMAX - 1, SIGRTMAX};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        EXPECT(is_blocked(numbers[i]) && raise(numbers[i]) == 0);
        EXPECT(sigpending(&pending) == 0 && sigismember(&pending, numbers[i]));
        EXPECT(sigwaitinfo(&all, NULL) == numbers[i]);
    }
}
