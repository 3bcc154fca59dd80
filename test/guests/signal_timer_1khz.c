/* A 1 kHz timer, whose handler uses the same registers, does not disturb a computation.
 * @count varies */
#include "guest.h"

static volatile double sink;

__attribute__((noinline)) static double series(int terms)
{
    double sum = 0;
    long double product = 1;
    for (int i = 1; i < terms; i++) {
        sum += 1.0 / i;
        product *= 1 + 1e-7L;
    }
    sink = sum;
    return sum + (double)product;
}

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    sink = series(10);
}

int main(void)
{
    double expected = series(100000);
    on_signal(SIGALRM, handler, 0);
    alarm_every(1000);
    while (signals_seen < 20)
        EXPECT(series(100000) == expected);
}
