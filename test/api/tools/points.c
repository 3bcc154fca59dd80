/* Logs where and when calls fire in the routine `shapes` of programs/subjects.c. */
#include "expect.h"

static void say(const char *tag, ADDRINT value)
{
    printf("%s %" PRIu64 "\n", tag, value);
}
#define SAY(tag) (AFUNPTR) say, IARG_PTR, tag

static ADDRINT is_odd(ADDRINT value)
{
    return value & 1;
}
#define IF_RCX_IS_ODD (AFUNPTR) is_odd, IARG_REG_VALUE, REG_RCX, IARG_END

/* The same as a compiler may write it for a BOOL, with junk above al; and then behind a call. */
BOOL is_odd_bool(ADDRINT value), is_odd_wrapped(ADDRINT value);
__asm__(".text; .hidden is_odd_bool, is_odd_wrapped\n"
        "is_odd_bool: mov $-1, %rax; test $1, %dil; setnz %al; ret\n"
        "is_odd_wrapped: push %rax; call is_odd_bool; pop %rdx; ret");

static ADDRINT odd_in_high_bits(ADDRINT value)
{
    return value << 63;
}

static void instrument_branch(INS ins)
{
    INS_InsertCall(ins, IPOINT_BEFORE, SAY("will"), IARG_BRANCH_TAKEN, IARG_END);
    INS_InsertCall(ins, IPOINT_TAKEN_BRANCH, SAY("taken"), IARG_REG_VALUE, REG_RCX, IARG_END);
    INS_InsertCall(ins, IPOINT_AFTER, SAY("fell"), IARG_REG_VALUE, REG_RCX, IARG_END);
    const AFUNPTR tests[] = {(AFUNPTR)is_odd, (AFUNPTR)is_odd_bool, (AFUNPTR)is_odd_wrapped,
                             (AFUNPTR)odd_in_high_bits};
    for (UINT32 i = 0; i < sizeof(tests) / sizeof(tests[0]); i++) {
        INS_InsertIfCall(ins, IPOINT_BEFORE, tests[i], IARG_REG_VALUE, REG_RCX, IARG_END);
        INS_InsertThenCall(ins, IPOINT_BEFORE, SAY("odd"), IARG_UINT32, i, IARG_END);
    }
}

static void instrument_ins(INS ins)
{
    if (INS_IsBranch(ins))
        instrument_branch(ins);
    if (INS_Opcode(ins) == XED_ICLASS_DEC)
        INS_InsertCall(ins, IPOINT_AFTER, SAY("after"), IARG_REG_VALUE, REG_RCX, IARG_END);
    if (INS_IsPredicated(ins)) {
        INS_InsertCall(ins, IPOINT_BEFORE, SAY("executing"), IARG_EXECUTING, IARG_END);
        INS_InsertPredicatedCall(ins, IPOINT_BEFORE, SAY("predicated"), IARG_REG_VALUE, REG_RCX,
                                 IARG_END);
        INS_InsertIfPredicatedCall(ins, IPOINT_BEFORE, IF_RCX_IS_ODD);
        INS_InsertThenCall(ins, IPOINT_BEFORE, SAY("if-predicated"), IARG_REG_VALUE, REG_RCX,
                           IARG_END);
        INS_InsertIfCall(ins, IPOINT_BEFORE, (AFUNPTR)is_odd, IARG_UINT32, 1, IARG_END);
        INS_InsertThenPredicatedCall(ins, IPOINT_BEFORE, SAY("then-predicated"), IARG_REG_VALUE,
                                     REG_RCX, IARG_END);
    }
    if (INS_HasRealRep(ins))
        INS_InsertCall(ins, IPOINT_BEFORE, SAY("first"), IARG_FIRST_REP_ITERATION, IARG_END);
    if (INS_IsSyscall(ins)) {
        INS_InsertCall(ins, IPOINT_BEFORE, SAY("syscall"), IARG_SYSCALL_NUMBER, IARG_END);
        INS_InsertCall(ins, IPOINT_BEFORE, SAY("syscall"), IARG_SYSARG_VALUE, 3, IARG_END);
    }
}

static VOID instrument(TRACE trace, VOID *v)
{
    RTN rtn = TRACE_Rtn(trace);
    if (!RTN_Valid(rtn) || !SAME(RTN_Name(rtn), "shapes"))
        return;
    BBL bbl = TRACE_BblHead(trace);
    INS tail = BBL_InsTail(bbl);
    EXPECT(TRACE_NumBbl(trace) == 1 && TRACE_BblTail(trace) == bbl && BBL_Valid(bbl));
    EXPECT(!BBL_Valid(BBL_Next(bbl)) && !BBL_Valid(BBL_Prev(bbl)) && !INS_Valid(INS_Next(tail)));
    EXPECT(TRACE_Address(trace) == INS_Address(BBL_InsHead(bbl)));
    EXPECT(BBL_Address(bbl) + BBL_Size(bbl) == INS_NextAddress(tail));
    EXPECT(TRACE_Size(trace) == BBL_Size(bbl) && TRACE_NumIns(trace) == BBL_NumIns(bbl));
    EXPECT(BBL_HasFallThrough(bbl) == !(INS_IsRet(tail) || INS_IsSyscall(tail)));
    EXPECT(TRACE_HasFallThrough(trace) == BBL_HasFallThrough(bbl));

    BBL_InsertCall(bbl, IPOINT_ANYWHERE, SAY("block"), IARG_UINT32, BBL_NumIns(bbl), IARG_END);
    TRACE_InsertCall(trace, IPOINT_BEFORE, SAY("trace"), IARG_UINT32, BBL_NumIns(bbl), IARG_END);
    if (INS_IsBranch(tail)) {
        BBL_InsertIfCall(bbl, IPOINT_TAKEN_BRANCH, IF_RCX_IS_ODD);
        BBL_InsertThenCall(bbl, IPOINT_TAKEN_BRANCH, SAY("block-then"), IARG_REG_VALUE, REG_RCX,
                           IARG_END);
        TRACE_InsertIfCall(trace, IPOINT_AFTER, (AFUNPTR)is_odd, IARG_UINT32, 1, IARG_END);
        TRACE_InsertThenCall(trace, IPOINT_AFTER, SAY("trace-then"), IARG_REG_VALUE, REG_RCX,
                             IARG_END);
    }
    for (INS ins = BBL_InsHead(bbl); INS_Valid(ins); ins = INS_Next(ins))
        instrument_ins(ins);
}

int main(int argc, char **argv)
{
    BOOL once = FALSE;
    SP_OptionFlag("once", &once, "");
    PIN_Init(argc, argv);
    if (once)
        SP_CountRepOnce();
    TRACE_AddInstrumentFunction(instrument, NULL);
    PIN_StartProgram();
}
