/* Code that is written through one mapping and run through another. */
#include "guest.h"

int main(void)
{
    int fd = memfd_create("code", 0);
    EXPECT(ftruncate(fd, PAGE) == 0);
    char *writable = map(PAGE, READ_WRITE, MAP_SHARED, fd);
    char *code = map(PAGE, READ_EXEC, MAP_SHARED, fd);
    for (int i = 0; i < 60; i++) {
        write_function(writable, i);
        EXPECT(call(code) == i);
        if (i % 10 == 0)
            work();
    }
}
