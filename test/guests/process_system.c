/* system: this process, its child, and the shell that the child becomes.
 * @count varies
 * @reports 3 */
#include "guest.h"

int main(void)
{
    work();
    int status = system("echo from the shell; exit 3");
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    work();
}
