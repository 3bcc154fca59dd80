/* Logs alarms and marks on the global clock; or samples, or warms up. */
#include "expect.h"

static UINT64 period, region_start, region_end, sample;
static BOOL warm_up;
static UINT64 seen, *counted;
static UINT64 marks;
static FILE *log_file;

static void on_mark(ADDRINT value)
{
    marks++;
    if (++seen == sample)
        SP_EndSlice();
    if (region_end)
        fprintf(log_file, "mark %" PRIu64 "\n", value);
}

static VOID on_alarm(UINT64 when, const CONTEXT *context, VOID *name)
{
    EXPECT(SP_Clock() == when);
    fprintf(log_file, "%s %" PRIu64 " %" PRIu64 " %s\n", (const char *)name, when,
            PIN_GetContextReg(context, REG_RBX),
            RTN_FindNameByAddress(PIN_GetContextReg(context, REG_INST_PTR)));
}

static VOID reset(UINT32 slice)
{
    seen = 0;
}

static VOID begin(INT32 slice, VOID *v)
{
    fprintf(log_file, "begin %" PRIu64 " %" PRIu64 "\n", period ? SP_Clock() : 0, seen);
    seen = 0;
}

static VOID end(INT32 slice, VOID *v)
{
    fprintf(log_file, "end %" PRIu64 " %" PRIu64 "\n", period ? SP_Clock() : 0, seen);
}

static VOID on_cut(const SP_CUT *cut, VOID *v)
{
    fprintf(log_file, "cut %s %u %u\n", RTN_FindNameByAddress(cut->block), cut->instructions,
            cut->retired);
}

static VOID fini(INT32 code, VOID *v)
{
    fprintf(log_file, "marks %" PRIu64 "\n", *counted);
    if (period || region_end)
        fprintf(log_file, "clock %" PRIu64 "\n", SP_Clock());
}

int main(int argc, char **argv)
{
    SP_OptionCount("period", &period, "");
    SP_OptionCount("from", &region_start, "");
    SP_OptionCount("to", &region_end, "");
    SP_OptionCount("sample", &sample, "");
    SP_OptionFlag("warm", &warm_up, "");
    PIN_Init(argc, argv);
    log_file = SP_OpenStream("-");
    SP_Init(reset);
    counted = SP_CreateSharedArea(&marks, sizeof(marks), SP_MERGE_ADD);
    if (period) {
        SP_UseClock();
        SP_AddAlarmFunction(3, period, on_alarm, "alarm");
    }
    if (region_end) {
        SP_AddRegion(region_start, region_end);
        SP_AddAlarmFunction(region_start, 0, on_alarm, "edge");
        SP_AddAlarmFunction(region_end, 0, on_alarm, "edge");
    }
    if (warm_up)
        SP_UseWarmUp();
    watch_marks(on_mark);
    SP_AddSliceBeginFunction(begin, NULL);
    SP_AddSliceEndFunction(end, NULL);
    SP_AddBlockCutFunction(on_cut, NULL);
    PIN_AddFiniFunction(fini, NULL);
    PIN_StartProgram();
}
