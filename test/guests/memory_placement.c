/* Hints, MAP_32BIT, MAP_FIXED_NOREPLACE and arguments that are wrong. */
#include "guest.h"

static void *try_map(void *address, size_t size, int flags)
{
    work();
    return mmap(address, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

int main(void)
{
    char *hint = (char *)0x2000000000;
    EXPECT(try_map(hint, PAGE, 0) == hint);
    char *elsewhere = try_map(hint, PAGE, MAP_POPULATE);
    EXPECT(elsewhere != hint && elsewhere != MAP_FAILED);
    EXPECT(try_map(hint, PAGE, MAP_FIXED_NOREPLACE) == MAP_FAILED && errno == EEXIST);
    EXPECT((uintptr_t)try_map(NULL, PAGE, MAP_32BIT) < 1UL << 31);
    EXPECT(try_map(NULL, 0, 0) == MAP_FAILED && errno == EINVAL);
    EXPECT(try_map(NULL, 1UL << 60, 0) == MAP_FAILED && errno == ENOMEM);
    EXPECT(try_map(hint + 1, PAGE, MAP_FIXED) == MAP_FAILED && errno == EINVAL);
    EXPECT(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, 99, 0) == MAP_FAILED && errno == EBADF);
    EXPECT(munmap(hint + 1, PAGE) == -1 && errno == EINVAL);
}
