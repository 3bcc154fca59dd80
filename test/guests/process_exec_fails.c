/* An exec that fails leaves the program running, with one count at its end. */
#include "guest.h"

static void expect_failure(const char *path, int error)
{
    work();
    EXPECT(execl(path, path, NULL) == -1 && errno == error);
}

int main(void)
{
    int junk = create_file("junk", 100), script = create_file("script", 0);
    EXPECT(dprintf(script, "#!/missing/interpreter\n") > 0 && !close(script) && !close(junk));
    EXPECT(close(open("plain", O_CREAT | O_WRONLY, 0600)) == 0);
    expect_failure("missing", ENOENT);
    expect_failure(".", EACCES);
    expect_failure("plain", EACCES);
    expect_failure("junk", ENOEXEC);
    expect_failure("script", ENOENT);
    EXPECT(syscall(SYS_execve, "/bin/true", 8, NULL) == -1 && errno == EFAULT);
    work();
}
