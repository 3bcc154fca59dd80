/* A tool that ends the run once the program is loaded: at its first block, or when it has none. */
#include "pin.h"

#include <unistd.h>

static VOID stop(void)
{
    fputs("loaded\n", stderr);
    _exit(0);
}

static VOID instrument(TRACE trace, VOID *v)
{
    (void)trace, (void)v;
    stop();
}

static VOID finish(INT32 code, VOID *v)
{
    (void)code, (void)v;
    stop();
}

int main(int argc, char **argv)
{
    PIN_Init(argc, argv);
    TRACE_AddInstrumentFunction(instrument, NULL);
    PIN_AddFiniFunction(finish, NULL);
    PIN_StartProgram();
}
