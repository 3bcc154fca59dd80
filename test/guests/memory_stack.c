/* The stack grows to its limit, and the overflow is handled on an alternate one. */
#include "guest.h"

#include <sys/resource.h>

static char *top;
static struct rlimit limit;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    rlim_t depth = top - (char *)info->si_addr;
    EXPECT(depth > limit.rlim_cur - 32 * PAGE && depth < limit.rlim_cur + 32 * PAGE);
    _exit(0);
}

int main(void)
{
    stack_t stack = {.ss_sp = map(16 * PAGE, READ_WRITE, MAP_PRIVATE, -1), .ss_size = 16 * PAGE};
    EXPECT(getrlimit(RLIMIT_STACK, &limit) == 0 && sigaltstack(&stack, NULL) == 0);
    if (limit.rlim_cur == RLIM_INFINITY)
        unsupported("the stack has no limit");
    top = __builtin_frame_address(0);
    on_signal(SIGSEGV, handler, SA_ONSTACK);
    __asm__ volatile("1: sub $4088, %rsp; call 1b");
}
