/* Prints what differs from run to run: addresses, random bytes and clocks. */
#include "../guests/guest.h"

#include <sys/auxv.h>
#include <sys/random.h>
#include <time.h>
#include <x86intrin.h>

int main(void)
{
    long drawn, from_device;
    struct timespec now;
    EXPECT(getrandom(&drawn, sizeof drawn, 0) == sizeof drawn);
    EXPECT(read(open("/dev/urandom", O_RDONLY), &from_device, sizeof from_device) > 0);
    work();
    EXPECT(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    printf("stack %p\nheap %p\nmap %p\n", (void *)&drawn, sbrk(0),
           (void *)map(PAGE, PROT_READ, MAP_PRIVATE, -1));
    printf("code %p\nlibc %p\n", (void *)main, (void *)puts);
    printf("getrandom %ld\nurandom %ld\nauxv %ld\n", drawn, from_device,
           *(long *)getauxval(AT_RANDOM));
    printf("clock %ld.%09ld\ntime %ld\nrdtsc %llu\n", now.tv_sec, now.tv_nsec, time(NULL),
           __rdtsc());
}
