/* A program that uses rdrand only if cpuid offers it, as libraries do. */
#include "guest.h"

#include <cpuid.h>
#include <sys/random.h>

uint64_t values[6];

int main(void)
{
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    for (int i = 0; i < 6; i++) {
        if (ecx & bit_RDRND)
            __asm__ volatile("1: rdrand %0; jnc 1b" : "=r"(values[i]));
        else
            EXPECT(getrandom(&values[i], sizeof values[i], 0) == sizeof values[i]);
        EXPECT(i == 0 || values[i] != values[i - 1]);
        work();
    }
}
