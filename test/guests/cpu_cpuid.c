/* cpuid and getcpu name the core, which is not the one that a slice runs on. */
#include "guest.h"

#include <cpuid.h>
#include <sched.h>

unsigned leaves[8][4], cores[8];

int main(void)
{
    unsigned highest, vendor[4] = {0};
    __cpuid(0, highest, vendor[0], vendor[2], vendor[1]);
    printf("%s %u\n", (char *)vendor, highest);
    for (int i = 0; i < 8; i++) {
        __cpuid(1, leaves[i][0], leaves[i][1], leaves[i][2], leaves[i][3]);
        EXPECT(leaves[i][3] & bit_SSE2);
        cores[i] = sched_getcpu();
        EXPECT(cores[i] < CPU_SETSIZE);
        work();
    }
}
