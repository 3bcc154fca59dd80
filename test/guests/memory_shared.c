/* Shared memory that only this process uses. A slice that wrote to it would add to the counts. */
#include "guest.h"

#include <sys/shm.h>

int main(void)
{
    int id = shmget(IPC_PRIVATE, PAGE, 0600), fd = create_file("file", PAGE);
    char *areas[] = {shmat(id, NULL, 0), map(PAGE, READ_WRITE, MAP_SHARED, -1),
                     map(PAGE, READ_WRITE, MAP_SHARED, fd)};
    EXPECT(shmctl(id, IPC_RMID, NULL) == 0 && areas[0] != (void *)-1);
    for (int i = 0; i < 8; i++) {
        for (int j = 0; j < 3; j++)
            EXPECT((*areas[j])++ == i);
        work();
    }
    char byte;
    EXPECT(msync(areas[2], PAGE, MS_SYNC) == 0 && munmap(areas[2], PAGE) == 0);
    EXPECT(shmdt(areas[0]) == 0 && pread(fd, &byte, 1, 0) == 1 && byte == 8);
}
