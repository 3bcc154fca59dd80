/* wait and SIGCHLD show the program's children, and never a slice.
 * @count varies
 * @reports 2 */
#include "guest.h"

static void expect_no_child(void)
{
    siginfo_t info;
    work();
    EXPECT(wait(NULL) == -1 && errno == ECHILD);
    EXPECT(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
    EXPECT(waitpid(0, NULL, __WCLONE | WNOHANG) == -1 && errno == ECHILD);
    EXPECT(waitid(P_ALL, 0, &info, WEXITED | __WALL) == -1 && errno == ECHILD);
}

int main(void)
{
    on_signal(SIGCHLD, count_signal, SA_RESTART);
    for (int i = 0; i < 4; i++)
        expect_no_child();
    EXPECT(signals_seen == 0);
    pid_t child = fork();
    work();
    if (child == 0)
        return 0;
    EXPECT(waitpid(-1, NULL, __WALL) == child);
    expect_no_child();
    EXPECT(signals_seen == 1);
}
