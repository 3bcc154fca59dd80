/* A child that outlives its parent still reports.
 * @count varies
 * @reports 2 */
#include "guest.h"

int main(void)
{
    int ends[2];
    char byte;
    EXPECT(pipe(ends) == 0);
    work();
    if (fork() != 0)
        return 0;
    EXPECT(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    work();
    puts("alone");
}
