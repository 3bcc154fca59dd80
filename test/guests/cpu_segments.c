/* The program may use gs as well as fs, by system call or by instruction.
 * @needs fsgsbase */
#include "guest.h"

#include <asm/prctl.h>

static long words[2] = {11, 22};

static long through_gs(void)
{
    long value;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(value));
    return value;
}

int main(void)
{
    void *base;
    EXPECT(syscall(SYS_arch_prctl, ARCH_SET_GS, &words[0]) == 0);
    work();
    EXPECT(through_gs() == 11);
    __asm__ volatile("wrgsbase %0" : : "r"(&words[1]));
    work();
    EXPECT(through_gs() == 22);
    EXPECT(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == &words[1]);
    __asm__ volatile("rdfsbase %0" : "=r"(base));
    EXPECT(base == (void *)pthread_self());
}
