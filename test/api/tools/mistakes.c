/* Makes the mistake that is named by the program's last argument. */
#include "expect.h"

#define MAKES(name) SAME(mistake, name)

static void nothing(void)
{
}

static const char *mistake;
static INS kept;
static SP_COUNTERS counters;

static void analyse(void)
{
    static PIN_LOCK lock;
    if (MAKES("deadlock"))
        PIN_GetLock(&lock, 1);
    if (MAKES("stale handle"))
        INS_Address(kept);
    if (MAKES("total in a slice"))
        SP_TotalAt(counters, 1);
    if (MAKES("clock"))
        SP_Clock();
    if (MAKES("detach when sliced"))
        PIN_Detach();
    if (MAKES("exit when sliced"))
        exit(0);
}

static VOID instrument(INS ins, VOID *v)
{
    kept = ins;
    if (MAKES("late setup"))
        INS_AddInstrumentFunction(instrument, NULL);
    if (MAKES("no memory"))
        INS_InsertCall(ins, IPOINT_BEFORE, nothing, IARG_MEMORYREAD_EA, IARG_END);
    if (MAKES("address after") && INS_IsMemoryRead(ins) && INS_HasFallThrough(ins))
        INS_InsertCall(ins, IPOINT_AFTER, nothing, IARG_MEMORYREAD_EA, IARG_END);
    if (MAKES("no fall through"))
        INS_InsertCall(ins, IPOINT_AFTER, nothing, IARG_END);
    if (MAKES("missing kind"))
        INS_InsertCall(ins, IPOINT_BEFORE, nothing, 5, IARG_END);
    if (MAKES("wide register"))
        INS_InsertCall(ins, IPOINT_BEFORE, nothing, IARG_REG_VALUE, REG_XMM0, IARG_END);
    if (MAKES("lone if"))
        INS_InsertIfCall(ins, IPOINT_BEFORE, nothing, IARG_END);
    if (MAKES("lone then"))
        INS_InsertThenCall(ins, IPOINT_BEFORE, nothing, IARG_END);
    if (MAKES("closed routine"))
        RTN_InsHead(INS_Rtn(ins));
    if (MAKES("invalid routine"))
        RTN_Name(RTN_Invalid());
    if (MAKES("late routine call"))
        RTN_InsertCall(INS_Rtn(ins), IPOINT_BEFORE, nothing, IARG_END);
    INS_InsertCall(ins, IPOINT_BEFORE, analyse, IARG_END);
}

int main(int argc, char **argv)
{
    static UINT32 narrow;
    mistake = argv[argc - 1];
    if (!MAKES("no init"))
        PIN_Init(argc, argv);
    if (MAKES("late option"))
        SP_OptionCount("late", &(UINT64){0}, "");
    if (MAKES("narrow merge"))
        SP_CreateSharedArea(&narrow, sizeof(narrow), SP_MERGE_ADD);
    if (MAKES("same output"))
        SP_OpenStream("out"), SP_OpenOutput("out");
    if (strstr(mistake, "when sliced"))
        SP_Init(NULL);
    counters = SP_CreateCounters(1);
    INS_AddInstrumentFunction(instrument, NULL);
    PIN_StartProgram();
}
