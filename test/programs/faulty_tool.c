/* A tool with the mistake that a -D option names. */
#include "pin.h"

VOID PIN_NoSuchFunction(void);

static int *volatile nowhere;
static UINT32 slice_number;

static VOID reset(UINT32 slice)
{
    slice_number = slice;
}

static VOID crash_in_second_slice(void)
{
    if (slice_number == 1)
        *nowhere = 1;
}

static VOID instrument(INS ins, VOID *v)
{
    (void)v;
#if defined(THEN_WITHOUT_IF)
    INS_InsertThenCall(ins, IPOINT_BEFORE, (AFUNPTR)crash_in_second_slice, IARG_END);
#elif defined(LATE_INIT)
    SP_Init(reset);
#endif
    INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)crash_in_second_slice, IARG_END);
}

static VOID report(INT32 code, VOID *v)
{
    (void)code, (void)v;
    fputs("Count: 1\n", stderr);
}

int main(int argc, char **argv)
{
#if defined(MISSING_SYMBOL)
    PIN_NoSuchFunction();
#elif defined(START_BEFORE_INIT)
    PIN_StartProgram();
#endif
    PIN_Init(argc, argv);
#ifndef LATE_INIT
    SP_Init(reset);
#endif
    INS_AddInstrumentFunction(instrument, NULL);
    PIN_AddFiniFunction(report, NULL);
#ifndef NEVER_STARTS
    PIN_StartProgram();
#endif
    return 0;
}
