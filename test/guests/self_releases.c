/* A lock or a pipe end is released the moment that the program closes it. */
#include "guest.h"

#include <sys/file.h>

int main(void)
{
    for (int i = 0; i < 6; i++) {
        int ends[2], fd = open("lock", O_RDWR | O_CREAT, 0600);
        struct flock whole = {.l_type = F_WRLCK};
        char byte;
        EXPECT(flock(fd, LOCK_EX | LOCK_NB) == 0 && fcntl(fd, F_OFD_SETLK, &whole) == 0);
        EXPECT(pipe2(ends, O_NONBLOCK) == 0);
        work();
        EXPECT(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
        EXPECT(close(ends[0]) == 0 && close(fd) == 0);
    }
}
