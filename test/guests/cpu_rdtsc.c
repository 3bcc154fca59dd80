/* The time stamp counter goes forward, and slices see the master's readings. */
#include "guest.h"

#include <x86intrin.h>

uint64_t readings[12];

int main(void)
{
    unsigned core;
    for (int i = 0; i < 12; i++) {
        readings[i] = i % 2 ? __rdtsc() : __rdtscp(&core);
        EXPECT(i == 0 || readings[i] > readings[i - 1]);
        work();
    }
}
