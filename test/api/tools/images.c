/* Prints images, sections, routines and symbols, and the call stack at the routine `probe`. */
#include "expect.h"

static UINT64 probe_offset;
static ADDRINT probe;
static UINT32 routines_walked, routines_announced;

static void print_routines(SEC sec, ADDRINT bias)
{
    RTN previous = RTN_Invalid();
    for (RTN rtn = SEC_RtnHead(sec); RTN_Valid(rtn); previous = rtn, rtn = RTN_Next(rtn)) {
        ADDRINT start = RTN_Address(rtn);
        EXPECT(RTN_Prev(rtn) == previous && RTN_Sec(rtn) == sec);
        EXPECT(RTN_FindByAddress(start) == rtn &&
               RTN_FindByAddress(start + RTN_Size(rtn) - 1) == rtn);
        EXPECT(!previous || RTN_Id(previous) < RTN_Id(rtn));
        EXPECT(RTN_IsArtificial(rtn) ? !SYM_Valid(RTN_Sym(rtn))
                                     : SYM_Address(RTN_Sym(rtn)) == start);
        if (IMG_IsMainExecutable(SEC_Img(sec)))
            printf("routine %s %" PRIu64 " %zu\n", RTN_Name(rtn), start - bias, RTN_Size(rtn));
        routines_walked++;
    }
    EXPECT(SEC_RtnTail(sec) == previous);
}

static void print_sections(IMG img)
{
    ADDRINT bias = IMG_LoadOffset(img);
    SEC previous = SEC_Invalid();
    for (SEC sec = IMG_SecHead(img); SEC_Valid(sec); previous = sec, sec = SEC_Next(sec)) {
        EXPECT(SEC_Prev(sec) == previous && SEC_Img(sec) == img);
        if (IMG_IsMainExecutable(img))
            printf("section %s %" PRIu64 " %zu %s%s%s %d\n", SEC_Name(sec),
                   SEC_Mapped(sec) ? SEC_Address(sec) - bias : 0, SEC_Size(sec),
                   SEC_IsWriteable(sec) ? "W" : "", SEC_IsReadable(sec) ? "A" : "",
                   SEC_IsExecutable(sec) ? "X" : "", SEC_Type(sec));
        print_routines(sec, bias);
    }
    EXPECT(IMG_SecTail(img) == previous);
}

static void on_strlen(const char *text)
{
    if (SAME(text, "measure me"))
        printf("strlen %s\n", text);
}

static void on_strlen_result(ADDRINT result, ADDRINT caller)
{
    if (IMG_IsMainExecutable(IMG_FindByAddress(caller)))
        printf("strlen %" PRIu64 "\n", result);
}

static VOID on_load(IMG img, VOID *v)
{
    ADDRINT bias = IMG_LoadOffset(img);
    printf("load %s %u %d %d\n", basename(IMG_Name(img)), IMG_Id(img), IMG_Type(img),
           IMG_IsInterpreter(img));
    EXPECT(IMG_FindImgById(IMG_Id(img)) == img && !IMG_IsVDSO(img));
    EXPECT(IMG_FindByAddress(IMG_HighAddress(img)) == img);
    EXPECT(memcmp((void *)IMG_LowAddress(img), "\177ELF", 4) == 0);
    print_sections(img);

    RTN length = RTN_FindByName(img, "strlen");
    if (RTN_Valid(length) && SYM_IFuncResolver(RTN_Sym(length))) {
        RTN_InsertCall(length, IPOINT_BEFORE, (AFUNPTR)on_strlen, IARG_FUNCARG_ENTRYPOINT_VALUE, 0,
                       IARG_END);
        RTN_InsertCall(length, IPOINT_AFTER, (AFUNPTR)on_strlen_result,
                       IARG_FUNCRET_EXITPOINT_VALUE, IARG_RETURN_IP, IARG_END);
        /* libc also has an old memcpy, which is not an IFUNC. */
        EXPECT(SYM_IFuncResolver(RTN_Sym(RTN_FindByName(img, "memcpy"))));
    }
    if (!IMG_IsMainExecutable(img))
        return;
    probe = bias + probe_offset;
    printf("entry %" PRIu64 "\n", IMG_EntryAddress(img) - bias);
    for (UINT32 i = 0; i < IMG_NumRegions(img); i++)
        printf("region %" PRIu64 " %" PRIu64 "\n", IMG_RegionLowAddress(img, i) - bias,
               IMG_RegionHighAddress(img, i) + 1 - IMG_RegionLowAddress(img, i));
    for (SYM sym = IMG_RegsymHead(img); SYM_Valid(sym); sym = SYM_Next(sym))
        printf("symbol %s %" PRIu64 "\n", SYM_Name(sym),
               SYM_Value(sym) + IMG_LowAddress(img) - bias);
    EXPECT(RTN_FindByName(img, "__probe_alias") == RTN_FindByName(img, "probe"));
    EXPECT(!RTN_Valid(RTN_FindByName(img, "no such routine")));
}

static VOID on_unload(IMG img, VOID *v)
{
    printf("unload %s\n", basename(IMG_Name(img)));
}

static VOID on_routine(RTN rtn, VOID *v)
{
    routines_announced++;
}

static void at_probe(const CONTEXT *context)
{
    VOID *stack[32];
    EXPECT(PIN_Backtrace(context, stack, 2) == 2 && (ADDRINT)stack[0] == probe);
    INT32 depth = PIN_Backtrace(context, stack, 32);
    printf("stack");
    for (INT32 i = 0; i < depth; i++) {
        SP_LOCATION where = SP_Locate((ADDRINT)stack[i] - (i > 0));
        printf(" %s:%s", basename(where.module), where.symbol ? where.symbol : "?");
    }
    const char *file;
    INT32 line, column;
    PIN_GetSourceLocation(probe, &column, &line, &file);
    printf("\nsource %s:%d\n", basename(file), line);
    SP_LOCATION where = SP_Locate(probe);
    EXPECT(where.routine_offset == 0);
    EXPECT(where.module_offset == probe - IMG_LowAddress(APP_ImgHead()));
}

static void in_vdso(const CONTEXT *context)
{
    VOID *stack[3];
    EXPECT(PIN_Backtrace(context, stack, 3) == 3);
    printf("vdso %s %s\n", RTN_FindNameByAddress((ADDRINT)stack[1]),
           RTN_FindNameByAddress((ADDRINT)stack[2]));
}

static VOID instrument(INS ins, VOID *v)
{
    if (INS_IsSyscall(ins) && !IMG_Valid(IMG_FindByAddress(INS_Address(ins))))
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)in_vdso, IARG_CONST_CONTEXT, IARG_END);
    if (INS_Address(ins) == probe)
        INS_InsertCall(ins, IPOINT_BEFORE, (AFUNPTR)at_probe, IARG_CONST_CONTEXT, IARG_END);
}

static VOID fini(INT32 code, VOID *v)
{
    for (IMG img = APP_ImgHead(); IMG_Valid(img); img = IMG_Next(img))
        printf("left %s\n", basename(IMG_Name(img)));
    EXPECT(routines_walked == routines_announced);
    EXPECT(IMG_FindByAddress(16) == IMG_Invalid() && !*RTN_FindNameByAddress(16));
    EXPECT(!SP_Locate(16).module && SP_Locate(16).module_offset == 16);
}

static void check_demangling(const char *name, const char *complete, const char *name_only)
{
    EXPECT(SAME(PIN_UndecorateSymbolName(name, UNDECORATION_COMPLETE), complete));
    EXPECT(SAME(PIN_UndecorateSymbolName(name, UNDECORATION_NAME_ONLY), name_only));
}

int main(int argc, char **argv)
{
    SP_OptionCount("probe", &probe_offset, "");
    PIN_InitSymbols();
    EXPECT(PIN_InitSymbolsAlt(DEBUG_OR_EXPORT_SYMBOLS | IFUNC_SYMBOLS));
    PIN_Init(argc, argv);
    check_demangling("i", "i", "i");
    check_demangling("_Znwm@plt", "operator new(unsigned long)@plt", "operator new@plt");
    check_demangling("_ZNK1AclEPFviE", "A::operator()(void (*)(int)) const", "A::operator()");
    check_demangling("_Z1fIjET_S0_", "unsigned int f<unsigned int>(unsigned int)",
                     "f<unsigned int>");
    IMG_AddInstrumentFunction(on_load, NULL);
    IMG_AddUnloadFunction(on_unload, NULL);
    RTN_AddInstrumentFunction(on_routine, NULL);
    INS_AddInstrumentFunction(instrument, NULL);
    PIN_AddFiniFunction(fini, NULL);
    PIN_StartProgram();
}
