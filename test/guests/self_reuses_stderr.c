/* The program closes stderr and opens a file in its place, which must not get the count. */
#include "guest.h"

int main(void)
{
    EXPECT(fclose(stderr) == 0 && create_file("file", 0) == STDERR_FILENO);
    work();
    work();
    EXPECT(lseek(STDERR_FILENO, 0, SEEK_END) == 0);
}
