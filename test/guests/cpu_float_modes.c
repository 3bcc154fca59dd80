/* Rounding modes and sticky exception flags outlast system calls and slices.
 * @link -lm */
#include "guest.h"

#include <fenv.h>

int main(void)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    volatile double one = 1, zero = 0;
    volatile long double three = 3;
    printf("%f\n", one / zero);
    for (int i = 0; i < 4; i++) {
        fesetround(modes[i]);
        work();
        EXPECT(getppid() > 0 && fegetround() == modes[i] && fetestexcept(FE_DIVBYZERO));
        printf("%a %La\n", one / 10, one / three);
    }
}
