/* Read-only code that is patched through /proc/self/mem. */
#include "guest.h"

int main(void)
{
    char *code = map(PAGE, READ_EXEC, MAP_PRIVATE, -1), next[FUNCTION_SIZE];
    int fd = open("/proc/self/mem", O_RDWR);
    for (int i = 0; i < 4; i++) {
        write_function(next, i);
        if (pwrite(fd, next, sizeof next, (off_t)code) != sizeof next)
            unsupported("/proc/self/mem does not write to read-only pages");
        EXPECT(call(code) == i);
        work();
    }
}
