// A direct-mapped data cache, made parallel and exact. docs/writing-tools.md derives it.
#include "pin.H"

constexpr size_t SETS = 512, LINE = 64;
constexpr ADDRINT EMPTY = 0, UNKNOWN = ~ADDRINT(0);

static ADDRINT tags[SETS];
static ADDRINT first[SETS]; // the tag that replaced UNKNOWN
static struct {
    UINT64 accesses, misses;
} counts, *totals;

static VOID reset(UINT32)
{
    std::fill_n(tags, SETS, UNKNOWN);
}

static VOID touch(ADDRINT address)
{
    ADDRINT tag = address / LINE + 1; // never EMPTY
    size_t set = address / LINE % SETS;
    counts.accesses++;
    if (tags[set] == UNKNOWN)
        first[set] = tag;
    else if (tags[set] != tag)
        counts.misses++;
    tags[set] = tag;
}

// `state` is the cache as the previous slice left it, and becomes what this one leaves.
static VOID resolve(INT32, VOID *state, VOID *)
{
    auto *true_tags = static_cast<ADDRINT *>(state);
    for (size_t set = 0; set < SETS; set++) {
        if (tags[set] != UNKNOWN) {
            counts.misses += first[set] != true_tags[set];
            true_tags[set] = tags[set];
        }
    }
}

static VOID instrument(INS ins, VOID *)
{
    for (UINT32 memop = 0; memop < INS_MemoryOperandCount(ins); memop++)
        INS_InsertPredicatedCall(ins, IPOINT_BEFORE, (AFUNPTR)touch, IARG_MEMORYOP_EA, memop,
                                 IARG_END);
}

static VOID report(INT32, VOID *)
{
    std::cerr << totals->accesses << " accesses, " << totals->misses << " misses\n";
}

int main(int argc, char **argv)
{
    PIN_Init(argc, argv);
    SP_Init(reset);
    totals =
        static_cast<decltype(totals)>(SP_CreateSharedArea(&counts, sizeof(counts), SP_MERGE_ADD));
    const std::vector<ADDRINT> empty(SETS, EMPTY);
    SP_CreateHandoff(empty.data(), sizeof(tags), resolve, nullptr);
    INS_AddInstrumentFunction(instrument, nullptr);
    PIN_AddFiniFunction(report, nullptr);
    PIN_StartProgram();
}
