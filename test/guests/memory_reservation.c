/* A terabyte of address space, of which a few pages are used. */
#include "guest.h"

int main(void)
{
    const long size = 1L << 40, stride = size / 4;
    char *area = map(size, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, -1);
    for (long offset = 0; offset < size; offset += stride) {
        EXPECT(mprotect(area + offset, 1L << 28, READ_WRITE) == 0);
        area[offset + PAGE] = 1;
        work();
    }
    EXPECT(peek(area + stride + PAGE) == 1 && munmap(area, size) == 0);
}
