/* Read-only mappings show later writes to their file, but a slice must not see them early. */
#include "guest.h"

int main(void)
{
    int fd = create_file("file", PAGE);
    char *private = map(PAGE, PROT_READ, MAP_PRIVATE, fd);
    char *shared = map(PAGE, PROT_READ, MAP_SHARED, fd);
    int again = open("file", O_WRONLY);
    for (char i = 1; i < 8; i++) {
        work();
        EXPECT(peek(private) == i - 1 && peek(shared) == i - 1);
        EXPECT(pwrite(i % 2 ? fd : again, &i, 1, 0) == 1 && peek(private) == i);
    }
}
