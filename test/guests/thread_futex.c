/* Two threads hand a futex back and forth; a wait can also time out or find a changed word.
 * @count varies */
#include "guest.h"

#include <linux/futex.h>

static volatile int turn;

static void *play(void *side)
{
    int own = side != NULL;
    for (int i = 0; i < 20; i++) {
        while (turn != own)
            syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !own, NULL);
        putchar('a' + own);
        turn = !own;
        syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
    }
    return NULL;
}

int main(void)
{
    pthread_t other = start_thread(play, "other");
    play(NULL);
    join(other);
    struct timespec brief = {.tv_nsec = 2000000};
    EXPECT(syscall(SYS_futex, &turn, FUTEX_WAIT, 0, &brief) == -1 && errno == ETIMEDOUT);
    EXPECT(syscall(SYS_futex, &turn, FUTEX_WAIT, 1, NULL) == -1 && errno == EAGAIN);
}
