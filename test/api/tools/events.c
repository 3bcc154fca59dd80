/* Logs the events of a process, and at the third mark does what -then names. */
#include "expect.h"

#include <sys/syscall.h>

enum { NOTHING, DETACH, EXIT, EXIT_APPLICATION, EXIT_PROCESS, REMOVE, REMOVE_RANGE };

static UINT32 then;
static ADDRINT mark, number;

static void on_mark(ADDRINT value)
{
    printf("event mark %" PRIu64 "\n", value);
    if (value != 3)
        return;
    if (then == DETACH)
        PIN_Detach();
    if (then == EXIT)
        exit(11);
    if (then == EXIT_APPLICATION)
        PIN_ExitApplication(12);
    if (then == EXIT_PROCESS)
        PIN_ExitProcess(13);
    if (then == REMOVE)
        PIN_RemoveInstrumentation();
    if (then == REMOVE_RANGE)
        PIN_RemoveInstrumentationInRange(mark, mark);
    if (then >= REMOVE)
        mark = 0;
}

static VOID image(IMG img, VOID *v)
{
    if (IMG_IsMainExecutable(img))
        mark = RTN_Address(RTN_FindByName(img, "mark"));
}

static VOID instrument(INS ins, VOID *v)
{
    if (INS_Address(ins) == mark)
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)on_mark, IARG_REG_VALUE, REG_RDI, IARG_END);
}

static VOID say(VOID *text)
{
    printf("event %s\n", (const char *)text);
}

static void at_exit(void)
{
    say("atexit");
}

static VOID fini(INT32 code, VOID *v)
{
    printf("event fini %d\n", code);
}

static VOID on_fork(THREADID thread, const CONTEXT *context, VOID *text)
{
    printf("fork %s %d %d\n", (const char *)text, PIN_GetPid(), SP_IsDescendant());
}

static VOID on_change(THREADID thread, CONTEXT_CHANGE_REASON reason, const CONTEXT *from,
                      CONTEXT *to, INT32 info, VOID *v)
{
    static ADDRINT interrupted;
    ADDRINT pc = to ? PIN_GetContextReg(to, REG_INST_PTR) : 0;
    if (reason == CONTEXT_CHANGE_REASON_SIGNAL) {
        interrupted = PIN_GetContextReg(from, REG_INST_PTR);
        printf("event signal %d %s\n", info, RTN_FindNameByAddress(pc));
    } else if (reason == CONTEXT_CHANGE_REASON_SIGRETURN) {
        printf("event sigreturn %s\n", pc == interrupted ? "back" : "elsewhere");
    } else {
        printf("event fatal %d %p\n", info, (void *)to);
    }
}

static VOID on_entry(THREADID thread, CONTEXT *context, SYSCALL_STANDARD standard, VOID *v)
{
    number = PIN_GetSyscallNumber(context, standard);
    if (number == SYS_getppid)
        PIN_SetSyscallNumber(context, standard, SYS_getpid);
    if (number == SYS_write && PIN_GetSyscallArgument(context, standard, 2) == 20)
        PIN_SetSyscallArgument(context, standard, 2, 14);
    if (number == SYS_close && PIN_GetSyscallArgument(context, standard, 0) != 999)
        number = 0;
}

static VOID on_return(THREADID thread, CONTEXT *context, SYSCALL_STANDARD standard, VOID *v)
{
    if (number == SYS_close || number == SYS_getppid)
        printf("syscall %" PRId64 " %" PRIu64 "\n", (INT64)PIN_GetSyscallReturn(context, standard),
               PIN_GetSyscallErrno(context, standard));
}

int main(int argc, char **argv)
{
    BOOL syscalls = FALSE;
    SP_OptionChoice("then", "nothing|detach|exit|application|process|remove|range", &then, "");
    SP_OptionFlag("syscalls", &syscalls, "");
    PIN_Init(argc, argv);
    printf("main %s %d\n", basename(SP_ProgramName()), SP_IsDescendant());
    atexit(at_exit);
    IMG_AddInstrumentFunction(image, NULL);
    INS_AddInstrumentFunction(instrument, NULL);
    PIN_AddApplicationStartFunction(say, "start");
    PIN_AddPrepareForFiniFunction(say, "prepare");
    PIN_AddDetachFunction(say, "detached");
    PIN_AddFiniFunction(fini, NULL);
    PIN_AddForkFunction(FPOINT_BEFORE, on_fork, "before");
    PIN_AddForkFunction(FPOINT_AFTER_IN_PARENT, on_fork, "parent");
    PIN_AddForkFunction(FPOINT_AFTER_IN_CHILD, on_fork, "child");
    PIN_AddContextChangeFunction(on_change, NULL);
    if (syscalls) {
        PIN_AddSyscallEntryFunction(on_entry, NULL);
        PIN_AddSyscallExitFunction(on_return, NULL);
    }
    PIN_StartProgram();
}
