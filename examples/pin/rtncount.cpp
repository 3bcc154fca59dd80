// Counts the calls and instructions of each routine. Counters by key make it parallel.
#include "pin.H"

#include <cinttypes>

enum { CALLS, INSTRUCTIONS, WIDTH };

static KNOB<std::string> output_name(KNOB_MODE_WRITEONCE, "pintool", "o", "",
                                     "write the table to this file instead of stderr");
static SP_COUNTERS counters;
static FILE *output;

// The key is a name, since a library may be gone from its address by the end.
static UINT64 *counters_at(ADDRINT address)
{
    SP_LOCATION where = SP_Locate(address);
    std::string key = std::string(where.module ? basename(where.module) : "?") + ':' +
                      (where.symbol ? where.symbol : "?");
    return SP_Counter(counters, key.data(), key.size());
}

static VOID add_one(UINT64 *counter)
{
    ++*counter;
}

static VOID instrument(INS ins, VOID *)
{
    UINT64 *counts = counters_at(INS_Address(ins));
    RTN rtn = INS_Rtn(ins);
    if (RTN_Valid(rtn) && RTN_Address(rtn) == INS_Address(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)add_one, IARG_PTR, &counts[CALLS], IARG_END);
    INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)add_one, IARG_PTR, &counts[INSTRUCTIONS], IARG_END);
}

static VOID report(INT32, VOID *)
{
    size_t count;
    SP_TOTAL *totals = SP_ListTotals(counters, &count);
    std::stable_sort(totals, totals + count, [](const SP_TOTAL &a, const SP_TOTAL &b) {
        return a.counts[INSTRUCTIONS] > b.counts[INSTRUCTIONS];
    });
    fprintf(output, "%14s %12s  routine\n", "instructions", "calls");
    for (size_t i = 0; i < count; i++)
        fprintf(output, "%14" PRIu64 " %12" PRIu64 "  %s\n", totals[i].counts[INSTRUCTIONS],
                totals[i].counts[CALLS], totals[i].key);
    free(totals);
}

int main(int argc, char **argv)
{
    PIN_InitSymbols();
    PIN_Init(argc, argv);
    output = SP_OpenOutput(output_name.Value().c_str());
    SP_Init(nullptr);
    SP_CountRepOnce();
    counters = SP_CreateCounters(WIDTH);
    INS_AddInstrumentFunction(instrument, nullptr);
    PIN_AddFiniFunction(report, nullptr);
    PIN_StartProgram();
}
