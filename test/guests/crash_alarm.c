/* An unhandled timer kills a program in the middle of a loop.
 * @count varies
 * @status -14 */
#include "guest.h"

int main(void)
{
    alarm_every(5000);
    for (;;)
        work();
}
