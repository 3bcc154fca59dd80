/* Observes, and with -change alters, the routines of programs/subjects.c. */
#include "expect.h"

static BOOL change, redirect;
static ADDRINT sum8, same, return_address;
static REG scratch;

static void say(const char *format, ADDRINT a, ADDRINT b, ADDRINT c, ADDRINT d)
{
    printf(format, a, b, c, d);
    printf("\n");
}
#define SAY(format) (AFUNPTR) say, IARG_PTR, format

static void constants(ADDRINT a, void *b, BOOL c, UINT32 d, INT32 e, UINT64 f, THREADID g, UINT32 h,
                      UINT32 i, UINT32 j, UINT32 k, UINT32 l, UINT32 m, UINT32 n, UINT32 o,
                      UINT32 p)
{
    printf("constants %" PRIx64 " %p %d %u %d %" PRIx64 " %u %u%u%u%u%u%u%u%u%u\n", a, b, c, d, e,
           f, g, h, i, j, k, l, m, n, o, p);
}

static void at_call(ADDRINT target, ADDRINT next, ADDRINT first, ADDRINT last, ADDRINT *seventh)
{
    if (target == sum8) {
        return_address = next;
        printf("callsite %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", first, *seventh, last);
    }
}

static void at_entry(ADDRINT return_ip, ADDRINT pc, ADDRINT rip, ADDRINT rsp, ADDRINT flags,
                     const CONTEXT *context)
{
    ADDRINT top = 0;
    EXPECT(PIN_SafeCopy(&top, (void *)rsp, sizeof(top)) == sizeof(top));
    EXPECT(PIN_SafeCopy(&rsp, NULL, sizeof(rsp)) == 0);
    EXPECT(top == return_ip && return_ip == return_address && pc == sum8 && rip == pc);
    EXPECT(PIN_GetContextReg(context, REG_INST_PTR) == pc);
    EXPECT(PIN_GetContextReg(context, REG_STACK_PTR) == rsp);
    EXPECT(PIN_GetContextReg(context, REG_RFLAGS) == flags);
    /* The ABI has a thread's control block start with its own address. */
    ADDRINT base = PIN_GetContextReg(context, REG_SEG_FS_BASE);
    EXPECT(*(ADDRINT *)base == base);
    printf("context %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", PIN_GetContextReg(context, REG_R9),
           PIN_GetContextReg(context, REG_MXCSR), PIN_GetContextReg(context, REG_FPCW));
}

static void see_vector(const PIN_REGISTER *xmm0, const CONTEXT *context)
{
    PIN_REGISTER copy;
    PIN_GetContextRegval(context, REG_XMM0, copy.byte);
    printf("vector %g %g\n", xmm0->dbl[0], copy.dbl[0]);
}

static ADDRINT plus_one(ADDRINT value)
{
    return value + 1;
}

static void change_arguments(ADDRINT *first, ADDRINT *last, ADDRINT *rsi, CONTEXT *context)
{
    *first = *last = *rsi = 9;
    PIN_SetContextReg(context, REG_DL, 0);
}

static void change_vector(PIN_REGISTER *xmm0)
{
    xmm0->dbl[0] = 10;
}

static void add_to_vector(CONTEXT *context)
{
    PIN_REGISTER value;
    PIN_GetContextRegval(context, REG_XMM0, value.byte);
    value.dbl[0] += 0.5;
    PIN_SetContextRegval(context, REG_XMM0, value.byte);
}

static void change_result(ADDRINT *result)
{
    *result &= 0xffff;
}

/* Has `same` of the first argument run in place of sum8. */
static void go_elsewhere(const CONTEXT *context)
{
    CONTEXT copy;
    PIN_SaveContext(context, &copy);
    PIN_SetContextReg(&copy, REG_INST_PTR, same);
    PIN_ExecuteAt(&copy);
}

static void call_program(const CONTEXT *context)
{
    const ADDRINT arguments[] = {8, 7, 6, 5, 4, 3, 2, 1};
    printf("called %" PRIu64 "\n", SP_CallProgram(context, (AFUNPTR)sum8, 8, arguments));
}

static void observe(RTN sum, RTN kept, RTN twice)
{
    RTN_InsertCall(sum, IPOINT_BEFORE, (AFUNPTR)constants, IARG_FAST_ANALYSIS_CALL, IARG_ADDRINT,
                   (ADDRINT)0xfedcba9876543210, IARG_PTR, (void *)0x1234, IARG_BOOL, TRUE,
                   IARG_UINT32, 4000000000U, IARG_INT32, -5, IARG_UINT64, (UINT64)1 << 40,
                   IARG_THREAD_ID, IARG_UINT32, 1, IARG_UINT32, 2, IARG_UINT32, 3, IARG_UINT32, 4,
                   IARG_UINT32, 5, IARG_UINT32, 6, IARG_UINT32, 7, IARG_UINT32, 8, IARG_UINT32, 9,
                   IARG_END);
    RTN_InsertCall(sum, IPOINT_BEFORE, SAY("entry %lu %lu %lu %lu"), IARG_FUNCARG_ENTRYPOINT_VALUE,
                   0, IARG_FUNCARG_ENTRYPOINT_VALUE, 3, IARG_FUNCARG_ENTRYPOINT_VALUE, 6,
                   IARG_FUNCARG_ENTRYPOINT_VALUE, 7, IARG_END);
    RTN_InsertCall(sum, IPOINT_BEFORE, (AFUNPTR)at_entry, IARG_RETURN_IP, IARG_INST_PTR,
                   IARG_REG_VALUE, REG_RIP, IARG_REG_VALUE, REG_RSP, IARG_REG_VALUE, REG_RFLAGS,
                   IARG_CONST_CONTEXT, IARG_END);
    RTN_InsertCall(sum, IPOINT_AFTER, SAY("result %lu"), IARG_FUNCRET_EXITPOINT_VALUE, IARG_END);
    RTN_InsertCall(kept, IPOINT_AFTER, SAY("parts %lx %lx %lx %lx"), IARG_REG_VALUE, REG_AL,
                   IARG_REG_VALUE, REG_AH, IARG_REG_VALUE, REG_AX, IARG_REG_VALUE, REG_EAX,
                   IARG_END);
    RTN_InsertCall(kept, IPOINT_BEFORE, SAY("order last %lx"), IARG_REG_VALUE, scratch,
                   IARG_CALL_ORDER, CALL_ORDER_LAST, IARG_END);
    RTN_InsertCall(kept, IPOINT_BEFORE, (AFUNPTR)plus_one, IARG_REG_VALUE, REG_RDI,
                   IARG_RETURN_REGS, scratch, IARG_END);
    RTN_InsertCall(kept, IPOINT_BEFORE, (AFUNPTR)change_result, IARG_REG_REFERENCE, scratch,
                   IARG_END);
    RTN_InsertCall(kept, IPOINT_BEFORE, SAY("order first %lx"), IARG_REG_VALUE, scratch,
                   IARG_CALL_ORDER, CALL_ORDER_FIRST, IARG_END);
    RTN_InsertCall(twice, IPOINT_BEFORE, (AFUNPTR)see_vector, IARG_REG_CONST_REFERENCE, REG_XMM0,
                   IARG_CONST_CONTEXT, IARG_END);
}

static void alter(RTN sum, RTN kept, RTN twice)
{
    RTN_InsertCall(sum, IPOINT_BEFORE, (AFUNPTR)change_arguments, IARG_FUNCARG_ENTRYPOINT_REFERENCE,
                   0, IARG_FUNCARG_ENTRYPOINT_REFERENCE, 7, IARG_REG_REFERENCE, REG_RSI,
                   IARG_CONTEXT, IARG_END);
    RTN_InsertCall(kept, IPOINT_BEFORE, (AFUNPTR)plus_one, IARG_REG_VALUE, REG_RDI,
                   IARG_RETURN_REGS, REG_RDI, IARG_END);
    RTN_InsertCall(kept, IPOINT_AFTER, (AFUNPTR)change_result, IARG_FUNCRET_EXITPOINT_REFERENCE,
                   IARG_END);
    RTN_InsertCall(twice, IPOINT_BEFORE, (AFUNPTR)change_vector, IARG_REG_REFERENCE, REG_XMM0,
                   IARG_END);
    RTN_InsertCall(twice, IPOINT_AFTER, (AFUNPTR)add_to_vector, IARG_CONTEXT, IARG_END);
    RTN_InsertCall(twice, IPOINT_BEFORE, (AFUNPTR)call_program, IARG_CONST_CONTEXT, IARG_END);
}

static VOID image(IMG img, VOID *v)
{
    if (!IMG_IsMainExecutable(img))
        return;
    RTN sum = RTN_FindByName(img, "sum8"), kept = RTN_FindByName(img, "same");
    RTN twice = RTN_FindByName(img, "twice"), caller = RTN_FindByName(img, "main");
    sum8 = RTN_Address(sum);
    same = (ADDRINT)RTN_Funptr(kept);
    if (redirect)
        RTN_InsertCall(sum, IPOINT_BEFORE, (AFUNPTR)go_elsewhere, IARG_CONST_CONTEXT, IARG_END);
    else
        (change ? alter : observe)(sum, kept, twice);

    RTN_Open(caller);
    for (INS ins = RTN_InsHead(caller); INS_Valid(ins); ins = INS_Next(ins))
        if (INS_IsCall(ins))
            INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)at_call, IARG_BRANCH_TARGET_ADDR,
                           IARG_FALLTHROUGH_ADDR, IARG_FUNCARG_CALLSITE_VALUE, 0,
                           IARG_FUNCARG_CALLSITE_VALUE, 7, IARG_FUNCARG_CALLSITE_REFERENCE, 6,
                           IARG_END);
    RTN_Close(caller);
}

int main(int argc, char **argv)
{
    SP_OptionFlag("change", &change, "");
    SP_OptionFlag("redirect", &redirect, "");
    PIN_Init(argc, argv);
    setlinebuf(stdout);
    scratch = PIN_ClaimToolRegister();
    IMG_AddInstrumentFunction(image, NULL);
    PIN_StartProgram();
}
