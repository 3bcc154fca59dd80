/* One thread exits the process while another is blocked and a third runs.
 * @count varies
 * @status 9 */
#include "guest.h"

static void *run(void *leave)
{
    for (;;) {
        work();
        if (leave)
            exit(9);
    }
}

int main(void)
{
    start_thread(run, NULL);
    start_thread(run, "leave");
    pause();
}
