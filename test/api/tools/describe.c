/* Prints all that the API says of each instruction in the routine `specimens`. */
#include "expect.h"

#include <capstone/capstone.h>

#define FLAG(name)        \
    {                     \
#name, INS_##name \
    }
static const struct {
    const char *name;
    BOOL (*holds)(INS ins);
} flags[] = {
    FLAG(IsBranch),
    FLAG(IsDirectBranch),
    FLAG(IsCall),
    FLAG(IsDirectCall),
    FLAG(IsProcedureCall),
    FLAG(IsRet),
    FLAG(IsSyscall),
    FLAG(IsControlFlow),
    FLAG(IsDirectControlFlow),
    FLAG(IsIndirectControlFlow),
    FLAG(HasFallThrough),
    FLAG(IsNop),
    FLAG(IsMov),
    FLAG(IsLea),
    FLAG(IsPrefetch),
    FLAG(IsAtomicUpdate),
    FLAG(LockPrefix),
    FLAG(HasRealRep),
    FLAG(IsPredicated),
    FLAG(HasMemoryRead2),
    FLAG(IsStackRead),
    FLAG(IsStackWrite),
    FLAG(IsIpRelRead),
    FLAG(IsIpRelWrite),
    FLAG(IsVgather),
    FLAG(IsVscatter),
    FLAG(HasMaskedMemoryAccess),
};

static void print_memory(INS ins)
{
    USIZE read = 0, written = 0;
    for (UINT32 i = 0; i < INS_MemoryOperandCount(ins); i++) {
        USIZE size = INS_MemoryOperandSize(ins, i);
        printf(" %s%s%zu", INS_MemoryOperandIsRead(ins, i) ? "r" : "",
               INS_MemoryOperandIsWritten(ins, i) ? "w" : "", size);
        read = INS_MemoryOperandIsRead(ins, i) ? size : read;
        written = INS_MemoryOperandIsWritten(ins, i) ? size : written;
        EXPECT(INS_OperandIsMemory(ins, INS_MemoryOperandIndexToOperandIndex(ins, i)));
    }
    EXPECT(read == (INS_IsMemoryRead(ins) ? INS_MemoryReadSize(ins) : 0));
    EXPECT(written == (INS_IsMemoryWrite(ins) ? INS_MemoryWriteSize(ins) : 0));
    EXPECT(INS_HasScatteredMemoryAccess(ins) == (INS_IsVgather(ins) || INS_IsVscatter(ins)));
    EXPECT(INS_IsStandardMemop(ins) == !INS_HasScatteredMemoryAccess(ins));
}

static void print_registers(INS ins)
{
    for (UINT32 i = 0; i < INS_MaxNumRRegs(ins); i++) {
        printf(" %s", REG_StringShort(INS_RegR(ins, i)));
        EXPECT(INS_RegRContain(ins, INS_RegR(ins, i)));
    }
    printf("|");
    for (UINT32 i = 0; i < INS_MaxNumWRegs(ins); i++) {
        printf(" %s", REG_StringShort(INS_RegW(ins, i)));
        EXPECT(INS_RegWContain(ins, INS_RegW(ins, i)));
    }
    EXPECT(!INS_RegRContain(ins, REG_R15) && !INS_RegWContain(ins, REG_R15));
    EXPECT(INS_RepCountRegister(ins) == (INS_HasRealRep(ins) ? REG_RCX : REG_INVALID()));
}

static const char *name_or_nothing(REG reg)
{
    return REG_valid(reg) ? REG_StringShort(reg) : "";
}

static void print_operand(INS ins, UINT32 i)
{
    printf(" %s%s%u:", INS_OperandRead(ins, i) ? "r" : "", INS_OperandWritten(ins, i) ? "w" : "",
           INS_OperandWidth(ins, i));
    EXPECT(INS_OperandReadOnly(ins, i) + 2 * INS_OperandWrittenOnly(ins, i) +
               3 * INS_OperandReadAndWritten(ins, i) ==
           INS_OperandRead(ins, i) + 2 * INS_OperandWritten(ins, i));
    if (INS_OperandIsReg(ins, i)) {
        printf("%s", REG_StringShort(INS_OperandReg(ins, i)));
    } else if (INS_OperandIsImmediate(ins, i)) {
        printf("%" PRId64, (INT64)INS_OperandImmediate(ins, i));
    } else if (INS_OperandIsBranchDisplacement(ins, i)) {
        printf(".%+" PRId64, (INT64)(INS_DirectControlFlowTargetAddress(ins) - INS_Address(ins)));
    } else {
        EXPECT(INS_OperandMemorySegmentReg(ins, i) == INS_SegmentRegPrefix(ins));
        printf("%s%s[%s,%s,%u,%" PRId64 "]", INS_OperandIsAddressGenerator(ins, i) ? "&" : "",
               name_or_nothing(INS_OperandMemorySegmentReg(ins, i)),
               name_or_nothing(INS_OperandMemoryBaseReg(ins, i)),
               name_or_nothing(INS_OperandMemoryIndexReg(ins, i)), INS_OperandMemoryScale(ins, i),
               INS_OperandMemoryDisplacement(ins, i));
    }
}

static void describe(INS ins)
{
    printf("%s|%s|", INS_Disassemble(ins), INS_Mnemonic(ins));
    PIN_SetSyntaxATT();
    printf("%s|", INS_Disassemble(ins));
    PIN_SetSyntaxIntel();
    const cs_insn *capstone = INS_Capstone(ins);
    printf("%d|", capstone ? capstone->detail->x86.op_count : -1);
    printf("%s %s %s|", OPCODE_StringShort(INS_Opcode(ins)),
           CATEGORY_StringShort(INS_Category(ins)), EXTENSION_StringShort(INS_Extension(ins)));
    for (size_t i = 0; i < sizeof(flags) / sizeof(flags[0]); i++)
        if (flags[i].holds(ins))
            printf(" %s", flags[i].name);
    printf("|");
    print_memory(ins);
    printf("|");
    print_registers(ins);
    printf("|");
    for (UINT32 i = 0; i < INS_OperandCount(ins); i++)
        if (!INS_OperandIsImplicit(ins, i))
            print_operand(ins, i);
    printf("\n");
}

static void check_registers(void)
{
    EXPECT(REG_RDI == 3 && REG_RSP == 6 && REG_RAX == 10 && REG_R15 == 18 && REG_SEG_GS == 24);
    EXPECT(REG_FullRegName(REG_AH) == REG_RAX && REG_FullRegName(REG_R9D) == REG_R9);
    EXPECT(REG_FullRegName(REG_XMM3) == REG_ZMM3 && REG_FullRegName(REG_EFLAGS) == REG_RFLAGS);
    EXPECT(REG_Size(REG_BP) == 2 && REG_Size(REG_YMM0) == 32 && REG_Size(REG_ST0) == 10);
    BOOL(*const classes[])
    (REG) = {REG_is_gr64, REG_is_gr32, REG_is_gr16, REG_is_gr8, REG_is_seg, REG_is_flags,
             REG_is_mm,   REG_is_st,   REG_is_xmm,  REG_is_ymm, REG_is_zmm, REG_is_k_mask};
    const REG members[] = {REG_R8,  REG_ESI, REG_SP,    REG_DIL,  REG_SEG_FS, REG_RFLAGS,
                           REG_MM1, REG_ST2, REG_XMM31, REG_YMM4, REG_ZMM5,   REG_K6};
    for (size_t i = 0; i < sizeof(members) / sizeof(members[0]); i++) {
        for (size_t j = 0; j < sizeof(members) / sizeof(members[0]); j++)
            EXPECT(classes[i](members[j]) == (i == j));
        EXPECT(REG_is_gr(members[i]) == (i == 0) && REG_is_fr(members[i]) == (i >= 6 && i <= 10));
    }
    for (REG reg = REG_RDI; reg < REG_LAST; reg++)
        EXPECT(REG_Size(reg) > 0 && *REG_StringShort(reg) != '*');
}

static VOID image(IMG img, VOID *v)
{
    RTN rtn = RTN_FindByName(img, "specimens");
    RTN_Open(rtn);
    UINT32 count = 0;
    ADDRINT next = RTN_Address(rtn);
    INS previous = INS_Invalid();
    for (INS ins = RTN_InsHead(rtn); INS_Valid(ins); previous = ins, ins = INS_Next(ins), count++) {
        EXPECT(INS_Address(ins) == next && INS_Prev(ins) == previous && INS_Rtn(ins) == rtn);
        next += INS_Size(ins);
        EXPECT(INS_NextAddress(ins) == next);
        describe(ins);
    }
    EXPECT(previous == RTN_InsTail(rtn) && count == RTN_NumIns(rtn));
    EXPECT(next == RTN_Address(rtn) + RTN_Size(rtn));
    EXPECT(INS_Opcode(previous) == XED_ICLASS_RET_NEAR &&
           INS_Category(previous) == XED_CATEGORY_RET);
    RTN_Close(rtn);
}

int main(int argc, char **argv)
{
    PIN_Init(argc, argv);
    check_registers();
    IMG_AddInstrumentFunction(image, NULL);
    PIN_StartProgram();
}
