/* /proc/self/exe, cmdline and comm name the program. */
#include "guest.h"

#include <sys/prctl.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    char text[PAGE] = "";
    struct stat named, opened;
    EXPECT(argc == 1 && readlink("/proc/self/exe", text, sizeof text - 1) > 0);
    puts(text);
    EXPECT(readlinkat(open("/proc/thread-self", O_RDONLY), "exe", text, 3) == 3);
    EXPECT(stat(argv[0], &named) == 0 && fstat(open("/proc/self/exe", O_RDONLY), &opened) == 0);
    EXPECT(named.st_ino == opened.st_ino);
    work();
    EXPECT(read_file("/proc/self/cmdline", text, sizeof text) == (long)strlen(argv[0]) + 1);
    EXPECT(strcmp(text, argv[0]) == 0);
    read_file("/proc/self/comm", text, sizeof text);
    EXPECT(strcmp(text, "self_names\n") == 0 && prctl(PR_SET_NAME, "renamed") == 0);
    work();
    read_file("/proc/self/comm", text, sizeof text);
    EXPECT(strcmp(text, "renamed\n") == 0);
    for (char **setting = environ; *setting; setting++)
        puts(*setting);
}
