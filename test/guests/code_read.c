/* Code that a system call writes. */
#include "guest.h"

int main(void)
{
    char *code = map(PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1), next[FUNCTION_SIZE];
    int ends[2];
    EXPECT(pipe(ends) == 0);
    for (int i = 0; i < 6; i++) {
        write_function(next, i);
        EXPECT(write(ends[1], next, sizeof next) == sizeof next);
        EXPECT(read(ends[0], code, sizeof next) == sizeof next && call(code) == i);
        work();
    }
}
