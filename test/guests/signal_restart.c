/* With SA_RESTART, a read goes on through signals until its byte comes.
 * @count varies */
#include "guest.h"

static int ends[2];

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    if (signals_seen == 4)
        EXPECT(write(ends[1], "x", 1) == 1);
}

int main(void)
{
    char byte;
    EXPECT(pipe(ends) == 0);
    on_signal(SIGALRM, handler, SA_RESTART);
    alarm_every(3000);
    EXPECT(read(ends[0], &byte, 1) == 1 && byte == 'x' && signals_seen >= 4);
}
