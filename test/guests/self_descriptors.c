/* Descriptors are numbered and listed as if the program were alone. */
#include "guest.h"

#include <dirent.h>

int main(void)
{
    for (int fd = 3; fd < 8; fd++) {
        work();
        EXPECT(dup(0) == fd);
    }
    EXPECT(dup2(1, 255) == 255 && dup2(1, 1023) == 1023 && close(5) == 0);
    static const char *const folders[] = {"/proc/self/fd", "/dev/fd", "/proc/self/fdinfo"};
    for (int i = 0; i < 3; i++) {
        DIR *folder = opendir(folders[i]);
        EXPECT(folder);
        for (struct dirent *entry; (entry = readdir(folder));)
            puts(entry->d_name);
        closedir(folder);
    }
}
