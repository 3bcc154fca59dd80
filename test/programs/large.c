/* large MIB CALLS: writes twice to each page of a heap of that size, then makes that many calls. */
#include "../guests/guest.h"

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    long size = atol(argv[1]) << 20, calls = atol(argv[2]);
    volatile char *heap = map(size, READ_WRITE, MAP_PRIVATE, -1);
    for (int pass = 0; pass < 2; pass++)
        for (long i = 0; i < size; i += PAGE)
            EXPECT(heap[i]++ == pass);
    int fd = open("/dev/zero", O_RDONLY);
    for (long i = 0, word; i < calls; i++)
        EXPECT(read(fd, &word, sizeof word) == sizeof word && word == 0);
}
