/* Switching between stacks. */
#include "guest.h"

#include <ucontext.h>

static ucontext_t caller, coroutine;
static volatile int turns;

static void take_turns(void)
{
    for (;;) {
        turns++;
        work();
        swapcontext(&coroutine, &caller);
    }
}

int main(void)
{
    getcontext(&coroutine);
    coroutine.uc_stack.ss_size = 16 * PAGE;
    coroutine.uc_stack.ss_sp = map(16 * PAGE, READ_WRITE, MAP_PRIVATE, -1);
    makecontext(&coroutine, take_turns, 0);
    for (int i = 1; i <= 5; i++)
        EXPECT(swapcontext(&caller, &coroutine) == 0 && turns == i);
}
