/* Emits analysis calls, each at the least cost that its routine allows: an addition, the routine's
 * own instructions in place, a call of its copy, or a full switch to the runner's state. */
#include "jit/arguments.h"
#include "jit/counter.h"
#include "jit/fold.h"
#include "jit/routine.h"

#include "base/report.h"

static bool needs_state(const struct call *call)
{
    for (unsigned i = 0; i < call->arg_count; i++)
        if (call->args[i].kind == ARG_STATE || call->args[i].kind == ARG_FLAGS)
            return true;
    return false;
}

static void switch_stack(struct frame *frame)
{
    frame_take(frame, RSP);
    emit_load(frame->code, RSP, mem_at(&STAY->call_sp));
}

/* Leaves out those that the routine does not read. Constants come last, so that the others find
 * more of the program's registers still in place. */
static void pass_arguments(struct frame *frame, const struct site *site, const struct call *call,
                           uint16_t wanted)
{
    for (unsigned i = REGISTER_ARGS; i < call->arg_count && (frame->taken >> RSP & 1); i++) {
        argument_emit(frame, site, call->args[i], R10);
        emit_store(frame->code, mem_base(RSP, 8 * (int64_t)(i - REGISTER_ARGS)), R10);
    }
    for (int constants = 0; constants < 2; constants++)
        for (unsigned i = 0; i < MIN(call->arg_count, REGISTER_ARGS); i++)
            if ((call->args[i].kind == ARG_CONSTANT) == constants &&
                (wanted >> fold_arg_registers[i] & 1))
                argument_emit(frame, site, call->args[i], fold_arg_registers[i]);
}

static void move_xmms(struct code *code, uint16_t xmms, bool saving)
{
    for (; xmms; xmms &= xmms - 1) {
        unsigned index = __builtin_ctz(xmms);
        struct mem slot = mem_at(STAY->vectors + (size_t)16 * index);
        if (saving)
            emit_store_xmm(code, slot, index);
        else
            emit_load_xmm(code, index, slot);
    }
}

static void invoke_copy(struct frame *frame, const struct site *site, const struct call *call)
{
    struct routine *routine = routine_find(call->routine);
    bool in_place = routine_can_inline(routine), stack_arguments = call->arg_count > REGISTER_ARGS;
    if (!in_place && stack_arguments)
        switch_stack(frame);
    pass_arguments(frame, site, call, routine->gprs_read);
    if (routine->writes_flags || call->role == CALL_IF)
        frame_take_flags(frame);
    frame_take_all(frame, routine->gprs_written);
    move_xmms(frame->code, routine->xmms_written, true);
    if (in_place) {
        routine_emit_inline(frame->code, routine);
    } else {
        if (!stack_arguments)
            switch_stack(frame);
        emit_call(frame->code, routine_copy(routine));
    }
    move_xmms(frame->code, routine->xmms_written, false);
}

static void store_rip(struct frame *frame, const struct site *site)
{
    const struct insn *insn = site->insn;
    struct mem rip = mem_at(&STAY->state.regs.rip);
    if (site->point != CALL_TAKEN) {
        emit_store_imm(frame->code, rip, site->point == CALL_BEFORE ? insn->pc : insn_next(insn));
        return;
    }
    argument_emit(frame, site, (struct arg){ARG_BRANCH_TARGET, 0}, R10);
    emit_store(frame->code, rip, R10);
}

static void invoke_with_state(struct frame *frame, const struct site *site, const struct call *call)
{
    switch_stack(frame);
    emit_call_through(frame->code, mem_at(&CONTEXT->save_state));
    frame->saved = frame->taken = UINT16_MAX;
    frame->flags_saved = frame->flags_taken = frame->whole = true;
    store_rip(frame, site);
    pass_arguments(frame, site, call, UINT16_MAX);
    emit_mov_imm(frame->code, RAX, (uint64_t)call->routine);
    emit_call_gpr(frame->code, RAX);
}

/* Leaves the routine's result in rax, and the frame open. */
static struct frame invoke(struct code *code, const struct site *site, const struct call *call,
                           struct dead dead)
{
    struct frame frame = frame_open(code, dead);
    (needs_state(call) ? invoke_with_state : invoke_copy)(&frame, site, call);
    if (call->result) {
        frame_take(&frame, R11);
        emit_mov_imm(code, R11, (uint64_t)call->result);
        emit_store(code, mem_base(R11, 0), RAX);
    }
    return frame;
}

static void finish(const struct frame *frame, struct code *code)
{
    if (!frame->whole) {
        frame_close(frame, code);
        return;
    }
    emit_call_through(code, mem_at(&CONTEXT->load_state));
    emit_load(code, RSP, mem_at(&STAY->state.regs.gpr[RSP]));
}

static void emit_single(struct code *code, const struct site *site, const struct added_call *added,
                        struct dead dead)
{
    uint8_t *skip = added->call.predicated ? argument_skip_unless_executing(code, site) : NULL;
    if (added->folded) {
        counter_emit(code, added->addition, dead);
    } else {
        struct frame frame = invoke(code, site, &added->call, dead);
        finish(&frame, code);
    }
    if (skip)
        emit_patch(skip, code->at);
}

/* With the If call done, and the flags set for `condition`. The Then call is taken to be rare, and
 * goes out of line. */
static void emit_then(const struct frame *frame, enum condition condition, const struct site *site,
                      const struct added_call *then, struct dead dead)
{
    struct code *code = &cache_code.main, *side = &cache_code.side;
    emit_jcc(code, condition, side->at);
    finish(frame, code);
    finish(frame, side);
    emit_single(side, site, then, dead);
    emit_jmp(side, code->at);
}

static void emit_pair(const struct site *site, const struct added_call *pair, struct dead dead)
{
    struct code *code = &cache_code.main;
    uint8_t *skip = pair->call.predicated ? argument_skip_unless_executing(code, site) : NULL;
    struct frame frame = frame_open(code, dead);
    if (pair->folded) {
        counter_emit_test(&frame, pair->addition);
    } else {
        frame = invoke(code, site, &pair->call, dead);
        emit_test(code, RAX);
    }
    emit_then(&frame, pair->folded ? CC_E : CC_NE, site, pair + 1, dead);
    if (skip)
        emit_patch(skip, code->at);
}

static bool is_at(const struct translation *translation, unsigned at, unsigned index,
                  enum call_point point)
{
    return at < translation->call_count && translation->calls[at].index == index &&
           translation->calls[at].call.point == point;
}

static unsigned first_call(const struct translation *translation, unsigned index,
                           enum call_point point)
{
    unsigned at = translation->next_call;
    while (at < translation->call_count && translation->calls[at].index == index &&
           translation->calls[at].call.point != point)
        at++;
    return at;
}

bool calls_exist(const struct translation *translation, unsigned index, enum call_point point)
{
    return is_at(translation, first_call(translation, index, point), index, point);
}

static bool starts_pair(const struct translation *translation, unsigned at)
{
    const struct added_call *added = &translation->calls[at];
    return added->call.role == CALL_IF &&
           is_at(translation, at + 1, added->index, added->call.point) &&
           added[1].call.role == CALL_THEN;
}

void calls_close_entry(struct translation *translation, struct frame *frame)
{
    const struct added_call *first = translation->calls;
    if (!is_at(translation, 0, 0, CALL_BEFORE) || !starts_pair(translation, 0) || !first->folded ||
        first->call.predicated) {
        frame_close(frame, frame->code);
        return;
    }
    const struct site site = {.insn = translation->draft.insns, .point = CALL_BEFORE};
    counter_emit_test(frame, first->addition);
    emit_then(frame, CC_E, &site, first + 1, translation->dead[0]);
    translation->next_call = 2;
}

void calls_emit(struct translation *translation, unsigned index, enum call_point point,
                enum iteration iteration)
{
    const struct site site = {&translation->draft.insns[index], point, iteration,
                              translation->block->key.kind == BLOCK_CONTINUED};
    struct dead dead = translation->dead[index + (point != CALL_BEFORE)];
    for (unsigned at = first_call(translation, index, point); is_at(translation, at, index, point);
         at++) {
        const struct added_call *added = &translation->calls[at];
        if (added->call.role == CALL_THEN)
            fail("the tool inserted a Then call at %#lx that does not follow an If call",
                 site.insn->pc);
        if (starts_pair(translation, at)) {
            emit_pair(&site, added, dead);
            at++;
        } else {
            emit_single(&cache_code.main, &site, added, dead);
        }
    }
}
