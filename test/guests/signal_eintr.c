/* Without SA_RESTART a read is interrupted. Sleeps and polls are even with it.
 * @count varies */
#include "guest.h"

#include <poll.h>
#include <time.h>

int main(void)
{
    int ends[2];
    char byte;
    EXPECT(pipe(ends) == 0);
    on_signal(SIGALRM, count_signal, 0);
    alarm_every(3000);
    EXPECT(read(ends[0], &byte, 1) == -1 && errno == EINTR && signals_seen >= 1);

    struct timespec left = {0};
    on_signal(SIGALRM, count_signal, SA_RESTART);
    EXPECT(nanosleep(&(struct timespec){.tv_sec = 1000}, &left) == -1 && errno == EINTR);
    EXPECT(left.tv_sec > 900 && left.tv_sec <= 1000);
    EXPECT(poll(NULL, 0, -1) == -1 && errno == EINTR);
    EXPECT(pause() == -1 && errno == EINTR && signals_seen >= 4);
}
