#include "jit/routine.h"

#include "guest/access.h"
#include "jit/jit.h"
#include "jit/translation.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS_MAX = 400, INLINE_STEPS_MAX = 24, BUCKETS = 256 };

static const uint16_t CALLER_SAVED = 1U << RAX | 1U << RCX | 1U << RDX | 1U << RSI | 1U << RDI |
                                     1U << R8 | 1U << R9 | 1U << R10 | 1U << R11;

static struct routine *routines[BUCKETS];

/* Moves, shuffles and integer work, which neither read nor write MXCSR. Their legacy encodings
 * leave the upper halves of the vector registers alone. */
static bool is_plain_sse(const struct insn *insn)
{
    const char *name = ZydisMnemonicGetString(insn->decoded.mnemonic);
    return name[0] == 'p' || strncmp(name, "mov", 3) == 0 || strncmp(name, "shuf", 4) == 0 ||
           strncmp(name, "xorp", 4) == 0 || strncmp(name, "unpck", 5) == 0;
}

static bool has_plain_operands(const struct insn *insn, uint16_t *xmms_written)
{
    for (unsigned i = 0; i < insn->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];
        ZydisRegister reg = operand->reg.value;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operand->mem.segment == ZYDIS_REGISTER_FS ||
             operand->mem.segment == ZYDIS_REGISTER_GS))
            return false;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || insn_gpr(reg) >= 0 ||
            reg == ZYDIS_REGISTER_RFLAGS || reg == ZYDIS_REGISTER_RIP)
            continue;
        if (reg < ZYDIS_REGISTER_XMM0 || reg > ZYDIS_REGISTER_XMM15 ||
            insn->decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || !is_plain_sse(insn))
            return false;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            *xmms_written |= 1U << (reg - ZYDIS_REGISTER_XMM0);
    }
    return true;
}

static bool is_light(const struct insn *insn, uint16_t *xmms_written)
{
    switch (insn->decoded.meta.category) {
    case ZYDIS_CATEGORY_STRINGOP: /* depends on the program's DF */
    case ZYDIS_CATEGORY_FLAGOP:
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_MMX:
    case ZYDIS_CATEGORY_AVX:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
    case ZYDIS_CATEGORY_RDWRFSGS:
        return false;
    case ZYDIS_CATEGORY_COND_BR:
        if (insn->decoded.opcode >= 0xe0)
            return false;
        break;
    default:
        break;
    }
    return (insn->flow == FLOW_NEXT || insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH ||
            insn->flow == FLOW_CALL || insn->flow == FLOW_RETURN) &&
           has_plain_operands(insn, xmms_written);
}

static struct step *step_at(const struct routine *routine, uint64_t pc)
{
    for (unsigned i = 0; i < routine->count; i++)
        if (routine->steps[i].insn.pc == pc)
            return &routine->steps[i];
    return NULL;
}

static bool goes_on(const struct step *step)
{
    return !step->escapes && step->insn.flow != FLOW_JUMP && step->insn.flow != FLOW_RETURN;
}

static bool jumps(const struct step *step)
{
    return !step->escapes && (step->insn.flow == FLOW_JUMP || step->insn.flow == FLOW_BRANCH);
}

static void add_effects(struct routine *routine, const struct step *step)
{
    const struct insn *insn = &step->insn;
    if (step->callee) {
        routine->gprs_read |= step->callee->gprs_read;
        routine->gprs_written |= step->callee->gprs_written;
        routine->xmms_written |= step->callee->xmms_written;
        routine->writes_flags |= step->callee->writes_flags;
    }
    if (insn->flow == FLOW_RETURN)
        return;
    routine->gprs_read |= insn->gprs_read;
    routine->gprs_written |= insn->gprs_written & CALLER_SAVED;
    routine->writes_flags |= insn->flags_written != 0;
    routine->uses_stack |= (insn->gprs_read | insn->gprs_written) >> RSP & 1;
}

// NOLINTNEXTLINE(misc-no-recursion): follows the routine's own calls, each once
static void add_step(struct routine *routine, uint64_t pc)
{
    if (step_at(routine, pc))
        return;
    routine->steps =
        allocated(reallocarray(routine->steps, routine->count + 1, sizeof(struct step)));
    struct step *step = memset(&routine->steps[routine->count++], 0, sizeof *step);
    uint8_t bytes[INSN_MAX_LENGTH];
    size_t available = access_copy(bytes, as_pointer(pc), sizeof bytes);
    step->escapes = !jit_options.inline_routines || routine->count > STEPS_MAX ||
                    !insn_decode(&step->insn, pc, bytes, available) ||
                    !is_light(&step->insn, &routine->xmms_written);
    step->insn.pc = pc;
    if (!step->escapes && step->insn.flow == FLOW_CALL) {
        /* An escape inside the callee would return into our copy, where no unwinder can follow. */
        step->callee = routine_find((void (*)(void))as_pointer(step->insn.target));
        step->escapes = !step->callee->ready || step->callee->escapes;
    }
    if (step->escapes)
        routine->escapes = true;
    else
        add_effects(routine, step);
}

/* By address, but from the entry: parts that the compiler moved before it come last. */
static int by_distance(const void *left, const void *right, void *entry)
{
    uint64_t a = ((const struct step *)left)->insn.pc - *(uint64_t *)entry;
    uint64_t b = ((const struct step *)right)->insn.pc - *(uint64_t *)entry;
    return (a > b) - (a < b);
}

// NOLINTNEXTLINE(misc-no-recursion): see add_step
struct routine *routine_find(void (*function)(void))
{
    uint64_t address = (uint64_t)function;
    struct routine **bucket = &routines[address / 16 % BUCKETS], *routine = *bucket;
    while (routine && routine->address != address)
        routine = routine->next;
    if (routine)
        return routine;

    routine = allocated(calloc(1, sizeof *routine));
    routine->address = address;
    routine->next = *bucket;
    *bucket = routine;
    add_step(routine, address);
    for (unsigned i = 0; i < routine->count; i++) {
        if (goes_on(&routine->steps[i]))
            add_step(routine, insn_next(&routine->steps[i].insn));
        if (jumps(&routine->steps[i]))
            add_step(routine, routine->steps[i].insn.target);
    }
    qsort_r(routine->steps, routine->count, sizeof(struct step), by_distance, &address);
    if (routine->escapes) {
        routine->gprs_read = UINT16_MAX;
        routine->gprs_written |= 1U << RAX;
        routine->writes_flags = true;
    }
    routine->ready = true;
    return routine;
}

bool routine_can_inline(const struct routine *routine)
{
    return !routine->escapes && !routine->uses_stack && routine->count <= INLINE_STEPS_MAX;
}

static void emit_escape(struct code *code, uint64_t pc)
{
    emit_store_imm(code, mem_at(&STAY->resume), pc);
    emit_jmp_through(code, mem_at(&CONTEXT->escape));
}

static void emit_step(struct code *code, struct step *step, bool in_place, bool last)
{
    const struct insn *insn = &step->insn;
    int borrowed;
    step->copy = code->at;
    step->patch = NULL;
    if (step->escapes)
        emit_escape(code, insn->pc);
    else if (step->callee)
        emit_call(code, step->callee->copy);
    else if (insn->flow == FLOW_BRANCH)
        step->patch = emit_jcc(code, insn->decoded.opcode & 0xf, NULL);
    else if (insn->flow == FLOW_JUMP || (insn->flow == FLOW_RETURN && in_place && !last))
        step->patch = emit_jmp(code, NULL);
    else if (insn->decoded.mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
             insn->decoded.mnemonic != ZYDIS_MNEMONIC_NOP &&
             !(insn->flow == FLOW_RETURN && in_place))
        relocate(code, insn, &STAY->routine_spill, &borrowed);
}

static void emit_steps(struct code *code, struct routine *routine, bool in_place)
{
    struct step *steps = routine->steps, *end = steps + routine->count;
    for (struct step *step = steps; step < end; step++) {
        emit_step(code, step, in_place, step + 1 == end);
        bool apart = step + 1 == end || step[1].insn.pc != insn_next(&step->insn);
        step->onward = goes_on(step) && apart ? emit_jmp(code, NULL) : NULL;
    }
    for (const struct step *step = steps; step < end; step++) {
        if (step->patch)
            emit_patch(step->patch,
                       jumps(step) ? step_at(routine, step->insn.target)->copy : code->at);
        if (step->onward)
            emit_patch(step->onward, step_at(routine, insn_next(&step->insn))->copy);
    }
}

void routine_emit_inline(struct code *code, struct routine *routine)
{
    emit_steps(code, routine, true);
}

// NOLINTNEXTLINE(misc-no-recursion): callees never lead back here
const uint8_t *routine_copy(struct routine *routine)
{
    if (routine->copy_generation == cache_generation)
        return routine->copy;
    for (unsigned i = 0; i < routine->count; i++)
        if (routine->steps[i].callee && !routine->steps[i].escapes)
            routine_copy(routine->steps[i].callee);
    cache_code.routines.at = as_pointer(align_up((uint64_t)cache_code.routines.at, 64));
    routine->copy = cache_code.routines.at;
    routine->copy_generation = cache_generation;
    emit_steps(&cache_code.routines, routine, false);
    return routine->copy;
}
