/* A child gets a copy of memory, and each process goes its own way.
 * @reports 3 */
#include "guest.h"

static volatile int value = 1;

int main(void)
{
    pid_t parent = getpid();
    work();
    pid_t child = fork();
    if (child == 0) {
        EXPECT(getppid() == parent && value++ == 1);
        work();
        pid_t grandchild = fork();
        work();
        return grandchild == 0 ? value : wait_for(grandchild) + 10;
    }
    value = 50;
    work();
    EXPECT(wait_for(child) == 12 && value == 50);
}
