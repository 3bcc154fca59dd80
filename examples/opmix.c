/* Executed instructions by mnemonic, category and ISA extension. Blocks are counted as they run,
 * and their counts are spread over their instructions once, at the end of the slice. */
#include "common/block_counts.h"
#include "common/ranking.h"

enum { MNEMONIC, CATEGORY, EXTENSION, GROUPINGS };
static const char *const headings[GROUPINGS] = {"mnemonic", "category", "extension"};

/* A block's detail is an array of these. */
struct instruction {
    UINT64 *counters[GROUPINGS];
};

static SP_COUNTERS groups[GROUPINGS];
static FILE *output;

static VOID instrument(TRACE trace, VOID *v)
{
    (void)v;
    BBL bbl = TRACE_BblHead(trace);
    struct block *block = block_instrument(bbl);
    if (block->detail)
        return;

    struct instruction *next = allocated(calloc(block->instructions, sizeof *next));
    block->detail = next;
    for (INS ins = BBL_InsHead(bbl); INS_Valid(ins); ins = INS_Next(ins), next++) {
        const char *names[GROUPINGS] = {
            [MNEMONIC] = OPCODE_StringShort(INS_Opcode(ins)),
            [CATEGORY] = CATEGORY_StringShort(INS_Category(ins)),
            [EXTENSION] = EXTENSION_StringShort(INS_Extension(ins)),
        };
        for (int by = 0; by < GROUPINGS; by++)
            next->counters[by] = SP_Counter(groups[by], names[by], strlen(names[by]));
    }
}

static void add_runs(const struct block *block, UINT32 from_instruction, INT64 runs)
{
    const struct instruction *instructions = block->detail;
    for (UINT32 i = from_instruction; i < block->instructions; i++)
        for (int by = 0; by < GROUPINGS; by++)
            *instructions[i].counters[by] += runs;
}

static VOID take_back(const SP_CUT *cut, VOID *v)
{
    (void)v;
    add_runs(block_that_was_cut(cut), cut->retired, -1);
}

static VOID reset(UINT32 slice)
{
    (void)slice;
    block_clear_counts();
}

static VOID spread(INT32 slice, VOID *v)
{
    (void)slice, (void)v;
    for (const struct block *block = first_ran; block; block = block->next_ran)
        add_runs(block, 0, block_runs(block));
}

static VOID report(INT32 code, VOID *v)
{
    (void)code, (void)v;
    for (int by = 0; by < GROUPINGS; by++) {
        size_t count;
        SP_TOTAL *rows = rank_totals(groups[by], 0, &count);
        UINT64 total = column_sum(rows, count, 0);
        if (by == 0)
            fprintf(output, "instructions %" PRIu64 "\n", total);
        fprintf(output, "\n%14s %7s  %s\n", "count", "share", headings[by]);
        for (size_t i = 0; i < count; i++)
            fprintf(output, "%14" PRIu64 " %6.2f%%  %s\n", rows[i].counts[0],
                    percent(rows[i].counts[0], total), rows[i].key);
        free(rows);
    }
}

int main(int argc, char **argv)
{
    static const char *output_name;
    SP_Describe("Counts executed instructions by mnemonic, category and ISA extension.\n"
                "A rep instruction counts once.");
    SP_OptionString("o", &output_name, "write the report to this file, not to stderr");
    PIN_Init(argc, argv);

    output = SP_OpenOutput(output_name);
    for (int by = 0; by < GROUPINGS; by++)
        groups[by] = SP_CreateCounters(1);
    SP_Init(reset);
    SP_CountRepOnce();
    TRACE_AddInstrumentFunction(instrument, NULL);
    SP_AddBlockCutFunction(take_back, NULL);
    SP_AddSliceFlushFunction(spread, NULL);
    PIN_AddFiniFunction(report, NULL);
    PIN_StartProgram();
}
