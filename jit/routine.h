/* Analysis routines, as read from their machine code.
 *
 * We run a copy of as much of a routine as needs only general and xmm registers, so a call saves
 * just the registers that the copy writes. Where it comes to anything else (a call into libc,
 * floating point, TLS) it escapes: the rest of the state is switched, and the original goes on from
 * that very instruction. A short routine that uses no stack is copied to the call's place. */
#ifndef JIT_ROUTINE_H
#define JIT_ROUTINE_H

#include "jit/emit.h"
#include "jit/insn.h"

struct step {
    struct insn insn;
    bool escapes;
    struct routine *callee;
    uint8_t *copy, *patch, *onward; /* while it is being copied */
};

struct routine {
    uint64_t address;
    struct step *steps; /* the entry first */
    unsigned count;
    uint16_t gprs_read, gprs_written, xmms_written;
    bool writes_flags, escapes, uses_stack;
    bool ready;

    uint8_t *copy;
    unsigned copy_generation;
    struct routine *next;
};

struct routine *routine_find(void (*function)(void));

bool routine_can_inline(const struct routine *routine);
void routine_emit_inline(struct code *code, struct routine *routine);

/* The copy that can be called, on the runner's stack. */
const uint8_t *routine_copy(struct routine *routine);

#endif
