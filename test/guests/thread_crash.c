/* A fault in one thread kills the process, after its count.
 * @count varies
 * @status -11 */
#include "guest.h"

static void *crash(void *page)
{
    work();
    peek(page);
    return NULL;
}

int main(void)
{
    join(start_thread(crash, map(PAGE, PROT_NONE, MAP_PRIVATE, -1)));
}
