/* Each thread has its own TLS, id, signal mask and rounding mode.
 * @count varies
 * @link -lm */
#include "guest.h"

#include <fenv.h>

static __thread volatile long own = -1;
static pthread_barrier_t barrier;

static void *check(void *argument)
{
    long index = (long)argument;
    int rounding = index ? FE_UPWARD : FE_DOWNWARD;
    pid_t id = gettid();
    EXPECT(own == -1 && id != getpid());
    own = index;
    fesetround(rounding);
    mask_signal(SIG_BLOCK, SIGRTMIN + index);
    for (int i = 0; i < 3; i++) {
        pthread_barrier_wait(&barrier);
        work();
        EXPECT(own == index && gettid() == id && fegetround() == rounding);
        EXPECT(is_blocked(SIGRTMIN + index) && !is_blocked(SIGRTMIN + !index));
    }
    return argument;
}

int main(void)
{
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t first = start_thread(check, (void *)0), second = start_thread(check, (void *)1);
    EXPECT(join(first) == (void *)0 && join(second) == (void *)1 && own == -1);
}
