/* A mapped file shrinks: reads before that succeed, and reads after it get SIGBUS. */
#include "guest.h"

static int fd;
static char *data;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    EXPECT(info->si_code == BUS_ADRERR && info->si_addr == data + PAGE);
    EXPECT(pwrite(fd, "y", 1, PAGE) == 1);
}

int main(void)
{
    fd = create_file("file", PAGE);
    EXPECT(pwrite(fd, "x", 1, PAGE) == 1);
    data = map(2 * PAGE, PROT_READ, MAP_PRIVATE, fd);
    on_signal(SIGBUS, handler, 0);
    work();
    work();
    EXPECT(peek(data + PAGE) == 'x' && truncate("file", 0) == 0);
    work();
    EXPECT(peek(data + PAGE) == 'y' && signals_seen == 1);
}
