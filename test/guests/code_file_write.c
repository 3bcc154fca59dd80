/* Code that changes because its file is written. */
#include "guest.h"

int main(void)
{
    int fd = memfd_create("code", 0);
    EXPECT(ftruncate(fd, PAGE) == 0);
    char *code = map(PAGE, READ_EXEC, MAP_PRIVATE, fd), next[FUNCTION_SIZE];
    for (int i = 0; i < 6; i++) {
        write_function(next, i);
        EXPECT(pwrite(fd, next, sizeof next, 0) == sizeof next && call(code) == i);
        work();
        EXPECT(call(code) == i);
    }
}
