/* A system call with a bad pointer fails, or stops at the end of what is mapped. */
#include "guest.h"

static void expect_fault(long result)
{
    EXPECT(result == -1 && errno == EFAULT);
}

int main(void)
{
    char *area = map(2 * PAGE, READ_WRITE, MAP_PRIVATE, -1), *bad = area + PAGE;
    int fd = create_file("file", 0);
    EXPECT(mprotect(bad, PAGE, PROT_NONE) == 0 && write(fd, "abcdefgh", 8) == 8);
    work();
    expect_fault(pread(fd, bad, 8, 0));
    expect_fault(syscall(SYS_open, bad, O_RDONLY));
    expect_fault(syscall(SYS_uname, bad));
    expect_fault(syscall(SYS_readv, fd, bad, 1));
    expect_fault(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8));
    expect_fault(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, bad, 8));
    expect_fault(syscall(SYS_sigaltstack, bad, NULL));
    expect_fault(syscall(SYS_readlink, "/proc/self/exe", bad, 10));
    work();
    EXPECT(pread(fd, bad - 3, 8, 0) == 3 && peek(bad - 1) == 'c');
}
