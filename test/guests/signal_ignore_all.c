/* The program may ignore every signal. */
#include "guest.h"

int main(void)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (signal(number, SIG_IGN) != SIG_ERR)
            EXPECT(raise(number) == 0 && signal(number, SIG_IGN) == SIG_IGN);
        if (number % 16 == 0)
            work();
    }
}
