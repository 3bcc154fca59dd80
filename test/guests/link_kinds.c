/* One program as PIE, at a fixed address, static, static PIE, and bound at start-up.
 * @link -pie
 * @link -no-pie
 * @link -static
 * @link -static-pie
 * @link -Wl,-z,now,-z,max-page-size=0x200000
 * @status 42 */
#include "guest.h"

static __thread int per_thread = 5;
static char zeroed[3 * PAGE];
static int constructed;

__attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

int main(void)
{
    for (size_t i = 0; i < sizeof zeroed; i++)
        EXPECT(peek(zeroed + i) == 0);
    for (int i = 0; i < 4; i++) {
        work();
        printf("%d %d %.3f\n", constructed, per_thread++, i / 3.0);
    }
    return 42;
}
