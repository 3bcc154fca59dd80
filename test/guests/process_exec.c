/* What a new image inherits and what it does not.
 * @reports 2 */
#include "guest.h"

#include <x86intrin.h>

static int new_image(char **argv)
{
    EXPECT(strcmp(argv[0], "another name") == 0);
    EXPECT(strcmp(environ[0], "ONLY=this") == 0 && !environ[1]);
    EXPECT(fcntl(3, F_GETFD) == 0 && fcntl(4, F_GETFD) == -1 && fcntl(3, F_GETOWN) == getpid());
    EXPECT(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    EXPECT(is_blocked(SIGHUP) && !is_blocked(SIGSYS) && __rdtsc() != 0);
    on_signal(SIGHUP, count_signal, 0);
    on_signal(SIGCHLD, count_signal, 0);
    mask_signal(SIG_UNBLOCK, SIGHUP);
    work();
    EXPECT(signals_seen == 1 && waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return new_image(argv);
    EXPECT(open(".", O_RDONLY) == 3 && open(".", O_RDONLY | O_CLOEXEC) == 4);
    EXPECT(fcntl(3, F_SETOWN, getpid()) == 0);
    on_signal(SIGUSR1, count_signal, 0);
    signal(SIGUSR2, SIG_IGN);
    mask_signal(SIG_BLOCK, SIGHUP);
    raise(SIGHUP);
    work();
    work();
    execle("/proc/self/exe", "another name", "again", NULL, (char *[]){"ONLY=this", NULL});
    EXPECT(!"a new image");
}
