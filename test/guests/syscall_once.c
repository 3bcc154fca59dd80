/* Side effects happen once, and in order. */
#include "guest.h"

#include <sys/stat.h>

int main(void)
{
    int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (int i = 0; i < 8; i++) {
        EXPECT(dprintf(STDOUT_FILENO, "line %d\n", i) == 7 && write(log, "x", 1) == 1);
        EXPECT(mkdir("made", 0700) == 0 && rename("made", "moved") == 0);
        work();
        EXPECT(rmdir("moved") == 0);
    }
    struct stat status;
    EXPECT(fstat(log, &status) == 0 && status.st_size == 8);
}
