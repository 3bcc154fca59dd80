/* Memory that a live child writes. Both processes run a fixed number of instructions, so the counts
 * show that going serial is exact.
 * @reports 2
 * @serial always */
#include "guest.h"

int main(void)
{
    long *total = (long *)map(PAGE, READ_WRITE, MAP_SHARED, -1), seen = 0;
    work();
    work();
    pid_t child = fork();
    for (int i = 0; i < 200000; i++)
        seen += __atomic_add_fetch(total, 1, __ATOMIC_RELAXED);
    if (child != 0)
        EXPECT(wait_for(child) == 0 && *total == 400000 && seen > 0);
}
