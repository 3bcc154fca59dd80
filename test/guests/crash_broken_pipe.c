/* A write to a pipe with no reader fails if SIGPIPE is ignored, and otherwise kills.
 * @status -13 */
#include "guest.h"

int main(void)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    work();
    close(ends[0]);
    signal(SIGPIPE, SIG_IGN);
    EXPECT(write(ends[1], "x", 1) == -1 && errno == EPIPE);
    signal(SIGPIPE, SIG_DFL);
    return (int)write(ends[1], "x", 1);
}
