/* Code that is mapped over, moved over, or dropped back to its file's. */
#include "guest.h"

static char *new_function(void *address, int flags, int value)
{
    char *code = mmap(address, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    EXPECT(code != MAP_FAILED);
    write_function(code, value);
    EXPECT(mprotect(code, PAGE, READ_EXEC) == 0 && call(code) == value);
    work();
    return code;
}

int main(void)
{
    char *code = new_function(NULL, 0, 1);
    new_function(code, MAP_FIXED, 2);
    EXPECT(munmap(code, PAGE) == 0);
    new_function(code, MAP_FIXED_NOREPLACE, 3);
    EXPECT(mremap(new_function(NULL, 0, 4), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) ==
           code);
    EXPECT(call(code) == 4);

    int fd = memfd_create("code", 0);
    EXPECT(write(fd, code, PAGE) == PAGE);
    code = map(PAGE, READ_WRITE, MAP_PRIVATE, fd);
    write_function(code, 5);
    EXPECT(mprotect(code, PAGE, READ_EXEC) == 0 && call(code) == 5);
    EXPECT(madvise(code, PAGE, MADV_DONTNEED) == 0 && call(code) == 4);
}
