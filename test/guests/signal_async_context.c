/* A timer interrupts an endless loop at one of its own addresses, and the handler ends it.
 * @count varies */
#include "guest.h"

extern const char loop_start[], loop_end[];

static void handler(int number, siginfo_t *info, void *context)
{
    greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (regs[REG_RBX] != 0x5eed5eed)
        return;
    EXPECT(regs[REG_RIP] >= (greg_t)loop_start && regs[REG_RIP] < (greg_t)loop_end);
    EXPECT(regs[REG_RAX] == regs[REG_RCX] || regs[REG_RAX] == regs[REG_RCX] + 1);
    count_signal(number, info, context);
    if (signals_seen == 5) {
        regs[REG_RIP] = (greg_t)loop_end;
        regs[REG_RBX] = 0;
    }
}

int main(void)
{
    long rax = 0, rcx = 0;
    on_signal(SIGALRM, handler, 0);
    alarm_every(2000);
    __asm__ volatile("mov $0x5eed5eed, %%ebx\n"
                     "loop_start: inc %0; inc %1; jmp loop_start\n"
                     "loop_end:"
                     : "+a"(rax), "+c"(rcx)
                     :
                     : "rbx");
    EXPECT(signals_seen == 5 && rax > 0);
}
