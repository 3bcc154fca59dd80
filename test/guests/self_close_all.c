/* The program closes every descriptor, stderr too, and the count still arrives. */
#include "guest.h"

#include <sys/resource.h>

int main(void)
{
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    work();
    for (rlim_t fd = limit.rlim_cur - 100; fd < limit.rlim_cur + 100; fd++)
        EXPECT(close((int)fd) == -1 && errno == EBADF);
    EXPECT(close_range(0, ~0U, 0) == 0);
    work();
    work();
    EXPECT(open("/dev/null", O_RDONLY) == 0);
}
