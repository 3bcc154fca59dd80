/* Each kind of fault comes with its own code and address. */
#include "guest.h"

#include <setjmp.h>

static sigjmp_buf recovery;
static siginfo_t seen;

static void handler(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    seen = *info;
    siglongjmp(recovery, 1);
}

static void expect_fault(char *code, const char *bytes, int number, int kind, void *address)
{
    memcpy(code, bytes, strlen(bytes) + 1);
    on_signal(number, handler, 0);
    work();
    if (!sigsetjmp(recovery, 1)) {
        call(code);
        EXPECT(!"a fault");
    }
    EXPECT(seen.si_signo == number && seen.si_code == kind && seen.si_addr == address);
}

int main(void)
{
    char *code = map(PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1);
    /* nop; ud2 */
    expect_fault(code, "\x90\x0f\x0b", SIGILL, ILL_ILLOPN, code + 1);
    /* nop; an opcode that 64-bit mode lacks */
    expect_fault(code + 16, "\x90\x06", SIGILL, ILL_ILLOPN, code + 17);
    /* xor ecx, ecx; div ecx */
    expect_fault(code + 32, "\x31\xc9\xf7\xf1", SIGFPE, FPE_INTDIV, code + 34);
    /* int3 */
    expect_fault(code + 48, "\xcc", SIGTRAP, SI_KERNEL, NULL);
    /* movaps xmm0, [rsp + 1] */
    expect_fault(code + 64, "\x0f\x28\x44\x24\x01", SIGSEGV, SI_KERNEL, NULL);
    /* xor eax, eax; bts rax, 62; mov eax, [rax] */
    expect_fault(code + 80, "\x31\xc0\x48\x0f\xba\xe8\x3e\x8b", SIGSEGV, SI_KERNEL, NULL);
}
