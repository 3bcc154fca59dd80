/* Gathers the program's marks in every way that slices can merge. */
#include "expect.h"

struct gaps {
    UINT64 last, sum, slices;
};

struct list {
    UINT64 *items;
    size_t count;
};

static UINT64 sum = 1000, least = 500, most, bits, manual, first, last, gaps;
static UINT64 *sums, *leasts, *mosts, *all_bits, *manuals;
static const struct gaps *settled;
static struct list *list;
static SP_COUNTERS counters;
static SP_QUEUE queue;
static FILE *stream, *report, *unwanted;
static UINT64 padding;
static UINT32 stage, current;

static void on_mark(ADDRINT value)
{
    sum += value;
    manual += value;
    least = value + 10 < least ? value + 10 : least;
    most = value > most ? value : most;
    bits |= UINT64_C(1) << value % 40;
    gaps += last ? value - last : 0;
    first = first ? first : value;
    last = value;

    SP_CounterAt(counters, value % 1000 * 255)[0]++;
    SP_Counter(counters, value % 2 ? "odd" : "even", value % 2 ? 3 : 4)[1] += value;
    SP_Counter(counters, "never", 5);
    fprintf(stream, "%" PRIu64 "%*s\n", value, (int)padding, "");

    /* Records of every length, at an odd address. */
    static char record[100000];
    memcpy(record + 1, &value, sizeof(value));
    SP_Enqueue(queue, record + 1, sizeof(value) + (value % 500 ? value % 13 : 90000));
}

static VOID consume(const VOID *record, size_t size, VOID *v)
{
    UINT64 value = *(const UINT64 *)record;
    EXPECT((ADDRINT)record % 8 == 0 && size == sizeof(value) + (value % 500 ? value % 13 : 90000));
    list->items = SP_SharedRealloc(list->items, (list->count + 1) * sizeof(value));
    list->items[list->count++] = value;
    ++*SP_Total(counters, "queued", 6);
}

static VOID reset(UINT32 slice)
{
    manual = first = last = gaps = 0;
    stage = 0;
    current = slice;
}

static VOID check_stage(INT32 slice, VOID *expected)
{
    EXPECT((UINT32)slice == current && ++stage == (ADDRINT)expected);
}

static VOID end(INT32 slice, VOID *v)
{
    *manuals += manual;
    SP_EndSlice();
    SP_SharedFree(memset(SP_SharedAlloc(40), 1, 40));
}

static VOID resolve(INT32 slice, VOID *state, VOID *v)
{
    struct gaps *so_far = state;
    EXPECT(so_far->slices++ == (UINT64)slice);
    if (first) {
        so_far->sum += first - so_far->last + gaps;
        so_far->last = last;
    }
}

static VOID fini(INT32 code, VOID *v)
{
    fprintf(report, "areas %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIx64 " %" PRIu64 "\n", *sums,
            *leasts, *mosts, *all_bits, *manuals);
    fprintf(report, "handoff %" PRIu64 "\n", settled->sum);
    for (size_t i = 0; i < list->count; i++)
        fprintf(report, "queue %" PRIu64 "\n", list->items[i]);
    size_t count;
    SP_TOTAL *totals = SP_ListTotals(counters, &count);
    for (const SP_TOTAL *at = totals; at < totals + count; at++) {
        EXPECT(at->counts == (at->key ? SP_Total(counters, at->key, at->size)
                                      : SP_TotalAt(counters, at->address)));
        fprintf(report, "total %s%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", at->key ? at->key : "",
                at->address, at->counts[0], at->counts[1]);
    }
    free(totals);
    EXPECT(!memchr(SP_SharedAlloc(40), 1, 40));
    fprintf(stream, "end\n");
    fprintf(stderr, "path %s\n", SP_OutputPath(stream));
    fprintf(stderr, "slices %" PRIu64 "\n", settled->slices);
    SP_DiscardOutput(unwanted);
}

int main(int argc, char **argv)
{
    const char *stream_name = "stream", *report_name = "report";
    SP_OptionString("stream", &stream_name, "");
    SP_OptionString("report", &report_name, "");
    SP_OptionSize("padding", &padding, "");
    PIN_Init(argc, argv);
    fprintf(stderr, "slicing %d\n", SP_Init(reset));
    sums = SP_CreateSharedArea(&sum, sizeof(sum), SP_MERGE_ADD);
    leasts = SP_CreateSharedArea(&least, sizeof(least), SP_MERGE_MIN);
    mosts = SP_CreateSharedArea(&most, sizeof(most), SP_MERGE_MAX);
    all_bits = SP_CreateSharedArea(&bits, sizeof(bits), SP_MERGE_OR);
    manuals = SP_CreateSharedArea(&manual, 4, SP_MERGE_NONE);
    list = SP_SharedAlloc(sizeof(*list));
    settled = SP_CreateHandoff(&(struct gaps){.sum = 7}, sizeof(struct gaps), resolve, NULL);
    counters = SP_CreateCounters(2);
    queue = SP_CreateQueue(consume, NULL);
    stream = SP_OpenStream(stream_name);
    report = SP_OpenOutput(report_name);
    unwanted = SP_OpenStream("unwanted");
    fprintf(stream, "begin\n");
    watch_marks(on_mark);
    SP_AddSliceBeginFunction(check_stage, (VOID *)1);
    SP_AddSliceFlushFunction(check_stage, (VOID *)2);
    SP_AddSliceEndFunction(check_stage, (VOID *)3);
    SP_AddSliceEndFunction(end, NULL);
    PIN_AddFiniFunction(fini, NULL);
    PIN_StartProgram();
}
