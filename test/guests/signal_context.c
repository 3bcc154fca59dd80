/* A handler sees the program's own address and registers, and its changes take effect. */
#include "guest.h"

extern const char faulting[], resumed[];

static void handler(int number, siginfo_t *info, void *context)
{
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    EXPECT(number == SIGSEGV && info->si_code == SEGV_MAPERR && info->si_addr == (void *)24);
    EXPECT(machine->gregs[REG_RIP] == (greg_t)faulting && machine->gregs[REG_RAX] == 24);
    EXPECT(machine->gregs[REG_TRAPNO] == 14 && machine->fpregs->_xmm[3].element[0] == 24);
    work();
    machine->gregs[REG_RIP] = (greg_t)resumed;
    machine->gregs[REG_RAX] = 7;
    machine->gregs[REG_EFL] |= 1;
    machine->fpregs->_xmm[3].element[0] = 9;
}

int main(void)
{
    long rax = 24, xmm3;
    bool carry;
    on_signal(SIGSEGV, handler, 0);
    work();
    __asm__ volatile("movq %%rax, %%xmm3; clc\n"
                     "faulting: mov (%%rax), %%rax; ud2\n"
                     "resumed: movq %%xmm3, %1"
                     : "+a"(rax), "=r"(xmm3), "=@ccc"(carry)
                     :
                     : "xmm3");
    EXPECT(rax == 7 && xmm3 == 9 && carry);
}
