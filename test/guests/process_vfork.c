/* The parent waits for a vfork child, and sees what it wrote.
 * @reports 2 */
#include "guest.h"

static volatile int value;

int main(void)
{
    work();
    pid_t child = vfork();
    if (child == 0) {
        value = 5; // NOLINT(clang-analyzer-unix.Vfork): posix_spawn depends on this
        _exit(3);
    }
    EXPECT(value == 5);
    work();
    EXPECT(wait_for(child) == 3);
}
