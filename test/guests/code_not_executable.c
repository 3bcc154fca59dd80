/* Code that has run before faults once it may no longer be executed. */
#include "guest.h"

static char *code;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    EXPECT(info->si_code == SEGV_ACCERR && info->si_addr == code);
    EXPECT(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == (greg_t)code);
    EXPECT(mprotect(code, PAGE, READ_EXEC) == 0);
}

int main(void)
{
    code = map(PAGE, READ_WRITE, MAP_PRIVATE, -1);
    write_function(code, 8);
    on_signal(SIGSEGV, handler, 0);
    for (int i = 1; i <= 4; i++) {
        EXPECT(call(code) == 8 && signals_seen == i);
        work();
        EXPECT(mprotect(code, PAGE, i % 2 ? PROT_READ : PROT_NONE) == 0);
    }
}
