/* A parallel tool that counts events of every kind by name. */
#include "expect.h"

#include <sys/syscall.h>

static SP_COUNTERS counters;
static BUFFER_ID buffer;

static void count(const char *name, ADDRINT number)
{
    char key[100];
    ++*SP_Counter(counters, key, snprintf(key, sizeof(key), "%s-%" PRIu64, name, number));
}

static VOID *drain(BUFFER_ID id, THREADID thread, const CONTEXT *context, VOID *full,
                   UINT64 records, VOID *v)
{
    while (records--)
        count("buffered", 1000 * thread + ((UINT64 *)full)[records]);
    return full;
}

static VOID on_load(IMG img, VOID *v)
{
    RTN entry = RTN_FindByName(img, "plugin_entry"), mark = RTN_FindByName(img, "mark");
    if (RTN_Valid(entry)) {
        count("load", IMG_Id(img));
        RTN_InsertCall(entry, IPOINT_AFTER, (AFUNPTR)count, IARG_PTR, "result",
                       IARG_FUNCRET_EXITPOINT_VALUE, IARG_END);
    }
    if (RTN_Valid(mark)) {
        RTN_Open(mark);
        INS_InsertFillBuffer(RTN_InsHead(mark), IPOINT_BEFORE, buffer, IARG_REG_VALUE, REG_RDI, 0,
                             IARG_END);
        RTN_Close(mark);
    }
}

static VOID on_thread(THREADID thread, CONTEXT *context, INT32 flags, VOID *v)
{
    count("thread", thread);
}

static VOID on_syscall(THREADID thread, CONTEXT *context, SYSCALL_STANDARD standard, VOID *v)
{
    if (PIN_GetSyscallNumber(context, standard) == SYS_sched_yield)
        count("yield", thread);
}

static VOID on_change(THREADID thread, CONTEXT_CHANGE_REASON reason, const CONTEXT *from,
                      CONTEXT *to, INT32 info, VOID *v)
{
    if (reason != CONTEXT_CHANGE_REASON_SIGRETURN)
        count("signal", info);
}

static VOID fini(INT32 code, VOID *v)
{
    size_t size;
    SP_TOTAL *totals = SP_ListTotals(counters, &size);
    for (size_t i = 0; i < size; i++)
        printf("total %s=%" PRIu64 "\n", totals[i].key, totals[i].counts[0]);
    free(totals);
}

int main(int argc, char **argv)
{
    PIN_Init(argc, argv);
    SP_Init(NULL);
    counters = SP_CreateCounters(1);
    buffer = PIN_DefineTraceBuffer(sizeof(UINT64), 1, drain, NULL);
    IMG_AddInstrumentFunction(on_load, NULL);
    PIN_AddThreadStartFunction(on_thread, NULL);
    PIN_AddSyscallEntryFunction(on_syscall, NULL);
    PIN_AddContextChangeFunction(on_change, NULL);
    PIN_AddFiniFunction(fini, NULL);
    PIN_StartProgram();
}
