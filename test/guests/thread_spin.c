/* Threads that wait for each other without a system call, so that each must be preempted.
 * @count varies */
#include "guest.h"

static volatile int turn;

static void *play(void *side)
{
    for (int next = side != NULL; next < 4; next += 2) {
        while (turn != next)
            if (side)
                __builtin_ia32_pause();
        turn = next + 1;
    }
    return NULL;
}

int main(void)
{
    pthread_t other = start_thread(play, "other");
    play(NULL);
    join(other);
    EXPECT(turn == 4);
}
