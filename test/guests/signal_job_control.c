/* A child stops, goes on and is interrupted, and its parent hears of each.
 * @count varies
 * @reports 2 */
#include "guest.h"

int main(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        work();
        raise(SIGSTOP);
        for (;;)
            work();
    }
    EXPECT(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    EXPECT(kill(child, SIGCONT) == 0);
    EXPECT(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    sleep_ms(3);
    EXPECT(kill(child, SIGINT) == 0 && wait_for(child) == -SIGINT);
}
