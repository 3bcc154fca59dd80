/* Calls on files that write to the program's memory. The proof checks that slices got each byte. */
#include "guest.h"

#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

static char first[3], second[5], link_text[16], folder[PAGE], entries[PAGE], large[300 * PAGE];
static struct stat status[3];
static struct statx extended;
static struct statfs volume;

int main(void)
{
    int fd = create_file("file", sizeof large), copy = create_file("copy", 0), available;
    struct iovec parts[] = {{first, sizeof first}, {second, sizeof second}};
    memset(large, 1, sizeof large);
    EXPECT(pwrite(fd, "abcdefgh", 8, 0) == 8 && symlink("file", "link") == 0);
    EXPECT(readv(fd, parts, 2) == 8 && second[4] == 'h');
    EXPECT(preadv(fd, parts, 2, 1) == 8 && first[0] == 'b');
    EXPECT(pread(fd, large, sizeof large, 0) == sizeof large && large[sizeof large - 1] == 0);
    work();
    EXPECT(!fstat(fd, &status[0]) && !stat("link", &status[1]) && !lstat("link", &status[2]));
    EXPECT(statx(fd, "", AT_EMPTY_PATH, STATX_ALL, &extended) == 0 && fstatfs(fd, &volume) == 0);
    EXPECT(extended.stx_size == sizeof large && status[1].st_ino == status[0].st_ino);
    EXPECT(readlink("link", link_text, sizeof link_text) == 4);
    EXPECT(syscall(SYS_getcwd, folder, sizeof folder) > 1);
    EXPECT(syscall(SYS_getdents64, open(".", O_RDONLY), entries, sizeof entries) > 0);
    work();
    off_t from = 1, to = 0;
    struct flock lock = {.l_type = F_WRLCK};
    EXPECT(sendfile(copy, fd, &from, 2) == 2 && from == 3);
    EXPECT(copy_file_range(fd, &from, copy, &to, 2, 0) == 2 && from == 5 && to == 2);
    EXPECT(fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK);
    EXPECT(ioctl(fd, FIONREAD, &available) == 0 && available == sizeof large - 8);
}
