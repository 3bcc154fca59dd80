/* An exception thrown by a handler unwinds through the signal frame.
 * @link -fnon-call-exceptions */
#include "guest.h"

static int *volatile nowhere;

static void handler(int number, siginfo_t *, void *)
{
    throw number;
}

int main()
{
    int caught = 0;
    on_signal(SIGSEGV, handler, SA_NODEFER);
    for (int i = 0; i < 3; i++) {
        work();
        try {
            *nowhere = 1;
        } catch (int number) {
            caught += number == SIGSEGV;
        }
    }
    EXPECT(caught == 3);
}
