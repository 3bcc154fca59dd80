/* ChampSim ignores is_branch, and tells the kinds of branch apart by their registers:
 *
 *                     writes        reads
 *     jump            rip
 *     indirect jump   rip           another
 *     conditional     rip           rip, and the flags or another
 *     call            rip, rsp      rip, rsp
 *     indirect call   rip, rsp      rip, rsp, another
 *     return          rip, rsp      rsp
 *
 * What an instruction really reads can mislead it, as with `jmp *8(%rsp)` or a jump through the
 * GOT. So a branch gets rip and rsp from this table alone. */
#include "record.h"

struct slots {
    UINT8 *regs;
    int size;
};

/* Duplicates, and registers for which there is no room, are dropped. */
static void add(struct slots slots, REG reg)
{
    for (int i = 0; i < slots.size; i++)
        if (slots.regs[i] == 0 || slots.regs[i] == reg) {
            slots.regs[i] = reg;
            return;
        }
}

static BOOL is_other(UINT8 reg)
{
    return reg != 0 && reg != REG_RIP && reg != REG_RSP && reg != REG_RFLAGS;
}

/* Whole registers, so that a write of eax feeds a read of rax. The stack pointer and the flags go
 * first, and so never overflow. */
static void add_actual(struct slots slots, INS ins, UINT32 count, REG (*reg_at)(INS, UINT32))
{
    for (int others = 0; others < 2; others++)
        for (UINT32 i = 0; i < count; i++) {
            REG reg = REG_FullRegName(reg_at(ins, i));
            BOOL from_table = reg == REG_RIP || (reg == REG_RSP && INS_IsControlFlow(ins));
            if (!from_table && is_other(reg) == others)
                add(slots, reg);
        }
}

union operation record_operation(INS ins)
{
    union operation operation = {.word = 0};
    struct slots written = {operation.destinations, DESTINATIONS};
    struct slots read = {operation.sources, SOURCES};
    BOOL conditional = INS_IsBranch(ins) && INS_HasFallThrough(ins);

    if (INS_IsControlFlow(ins)) {
        operation.is_branch = 1;
        operation.branch_taken = !conditional;
        add(written, REG_RIP);
    }
    if (conditional || INS_IsCall(ins))
        add(read, REG_RIP);
    if (INS_IsCall(ins) || INS_IsRet(ins)) {
        add(written, REG_RSP);
        add(read, REG_RSP);
    }
    add_actual(written, ins, INS_MaxNumWRegs(ins), INS_RegW);
    add_actual(read, ins, INS_MaxNumRRegs(ins), INS_RegR);

    BOOL reads_other = FALSE;
    for (int i = 0; i < SOURCES; i++)
        reads_other |= is_other(operation.sources[i]);
    /* Nothing writes ds, so it stands for "another" without adding a dependence. */
    if (INS_IsIndirectControlFlow(ins) && !INS_IsRet(ins) && !reads_other)
        add(read, REG_SEG_DS);
    return operation;
}
