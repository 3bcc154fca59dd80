/* Clocks agree with each other and with a sleep, through the vDSO or not.
 * @count varies */
#include "guest.h"

#include <time.h>

static int64_t now(clockid_t clock)
{
    struct timespec time;
    EXPECT(clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void)
{
    int64_t start = now(CLOCK_MONOTONIC), used = now(CLOCK_PROCESS_CPUTIME_ID), last = start;
    for (int i = 0; i < 20000; i++) {
        int64_t next = now(CLOCK_MONOTONIC);
        EXPECT(next >= last);
        last = next;
    }
    sleep_ms(5);
    EXPECT(now(CLOCK_MONOTONIC) - last >= 5000000);
    EXPECT(now(CLOCK_PROCESS_CPUTIME_ID) > used);

    struct timeval day;
    struct timespec direct;
    time_t seconds = time(NULL);
    EXPECT(gettimeofday(&day, NULL) == 0 && day.tv_sec >= seconds);
    EXPECT(syscall(SYS_clock_gettime, CLOCK_REALTIME, &direct) == 0 && direct.tv_sec >= day.tv_sec);
    EXPECT(clock_getres(CLOCK_MONOTONIC, &direct) == 0 && direct.tv_sec == 0);
    EXPECT(clock_gettime(12345, &direct) == -1 && errno == EINVAL);
}
