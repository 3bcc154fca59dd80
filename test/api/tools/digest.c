/* Hashes the arguments of every instruction in order: by routines that can be inlined, by routines
 * that cannot, through the slow wrapper, or through a trace buffer. */
#include "expect.h"

enum { INLINED, CALLED, SLOW, BUFFERED };

struct record {
    ADDRINT pc, value;
    UINT32 size;
    BOOL flag;
};

static UINT32 way;
static UINT64 digest, records;
static BUFFER_ID buffer;

static void inlined(ADDRINT pc, ADDRINT value, UINT32 size, BOOL flag)
{
    digest = (digest ^ pc) * 0x100000001b3 + value + 2 * size + flag;
    records++;
}

static void called(ADDRINT pc, ADDRINT value, UINT32 size, BOOL flag)
{
    static void (*volatile hidden)(ADDRINT, ADDRINT, UINT32, BOOL) = inlined;
    static __thread volatile double clobbered;
    char text[32];
    clobbered = clobbered / 3 + snprintf(text, sizeof(text), "%u", size);
    hidden(pc, value, size, flag);
}

static VOID *drain(BUFFER_ID id, THREADID thread, const CONTEXT *context, VOID *full, UINT64 count,
                   VOID *v)
{
    for (const struct record *at = full; count--; at++)
        inlined(at->pc, at->value, at->size, at->flag);
    PIN_DeallocateBuffer(id, full);
    return PIN_AllocateBuffer(id);
}

#define AT(field) offsetof(struct record, field)
#define UNPACK(...) __VA_ARGS__
#define RECORD(Predicated, VALUE, SIZE, FLAG)                                                      \
    do {                                                                                           \
        if (way == BUFFERED)                                                                       \
            INS_InsertFillBuffer##Predicated(ins, IPOINT_BEFORE, buffer, IARG_INST_PTR, AT(pc),    \
                                             UNPACK VALUE, AT(value), UNPACK SIZE, AT(size), FLAG, \
                                             AT(flag), IARG_END);                                  \
        else                                                                                       \
            INS_Insert##Predicated##Call(                                                          \
                ins, IPOINT_BEFORE, way == CALLED ? (AFUNPTR)called : (AFUNPTR)inlined,            \
                IARG_INST_PTR, UNPACK VALUE, UNPACK SIZE, FLAG,                                    \
                way == SLOW ? IARG_REG_VALUE : IARG_END, REG_AH, IARG_END);                        \
    } while (0)

static VOID instrument(INS ins, VOID *v)
{
    for (UINT32 i = 0; i < INS_MemoryOperandCount(ins); i++)
        RECORD(Predicated, (IARG_MEMORYOP_EA, i), (IARG_MEMORYOP_SIZE, i),
               IARG_FIRST_REP_ITERATION);
    if (INS_IsControlFlow(ins))
        RECORD(, (IARG_BRANCH_TARGET_ADDR), (IARG_THREAD_ID), IARG_BRANCH_TAKEN);
    else if (IMG_IsMainExecutable(IMG_FindByAddress(INS_Address(ins)))) /* libc handles the tid */
        RECORD(, (IARG_REG_VALUE, REG_GR_BASE + INS_Address(ins) % 16), (IARG_UINT32, 1),
               IARG_EXECUTING);
}

static VOID report(INT32 code, VOID *v)
{
    printf("digest %" PRIu64 " %" PRIx64 "\n", records, digest);
}

int main(int argc, char **argv)
{
    SP_OptionChoice("way", "inlined|called|slow|buffered", &way, "");
    PIN_Init(argc, argv);
    EXPECT(PIN_DefineTraceBuffer(5000, 1, drain, NULL) == BUFFER_ID_INVALID);
    buffer = PIN_DefineTraceBuffer(sizeof(struct record), 1, drain, NULL);
    INS_AddInstrumentFunction(instrument, NULL);
    PIN_AddFiniFunction(report, NULL);
    PIN_StartProgram();
}
