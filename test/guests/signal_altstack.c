/* The program starts with no alternate stack, and its own is used only with SA_ONSTACK. */
#include "guest.h"

static char area[16 * PAGE];
static volatile bool on_area;

static void handler(int number, siginfo_t *info, void *context)
{
    stack_t stack;
    count_signal(number, info, context);
    work();
    on_area = (uintptr_t)&stack - (uintptr_t)area < sizeof area;
    EXPECT(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == (on_area ? SS_ONSTACK : 0));
    EXPECT(((ucontext_t *)context)->uc_stack.ss_sp == area);
    if (on_area)
        EXPECT(sigaltstack(&stack, NULL) == -1 && errno == EPERM);
}

int main(void)
{
    stack_t stack = {.ss_sp = area, .ss_size = sizeof area}, old;
    EXPECT(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    on_signal(SIGUSR1, handler, SA_ONSTACK);
    raise(SIGUSR1);
    EXPECT(on_area);
    on_signal(SIGUSR1, handler, 0);
    raise(SIGUSR1);
    EXPECT(!on_area);
    stack.ss_size = 16;
    EXPECT(sigaltstack(&stack, NULL) == -1 && errno == ENOMEM);
}
