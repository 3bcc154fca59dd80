#include "slicer/log.h"

#include "base/report.h"
#include "guest/access.h"

struct event log_event_of(const struct thread *thread, enum stop stop)
{
    const struct regs *regs = &thread->cpu.regs;
    struct event event = {.stop = stop, .pc = regs->rip};
    if (stop == STOP_SYSCALL)
        event.detail = (int)regs->gpr[RAX];
    else if (stop == STOP_FAULT)
        event.detail = (int)thread->fault.trap_number;
    for (int i = 0; i < GPRS; i++)
        event.digest = mix64(event.digest + regs->gpr[i] + 1);
    return event;
}

static uint64_t footprint(size_t size)
{
    return align_up(sizeof(struct record) + size, sizeof(uint64_t));
}

void *log_append(struct slice *slice, enum record_kind kind, size_t size)
{
    struct record *record = (struct record *)(slice->log + slice->head.log_size);
    slice->head.log_size += footprint(size);
    CHECK(slice->head.log_size <= LOG_CAPACITY);
    *record = (struct record){kind, (uint32_t)size};
    return record->data;
}

void log_append_write(struct slice *slice, uint64_t address, uint64_t size)
{
    struct record *record = (struct record *)(slice->log + slice->head.log_size);
    struct write_record *write = log_append(slice, RECORD_WRITE, sizeof *write + size);
    write->address = address;
    /* A call's outputs may be said to reach further than there is memory. */
    size_t copied = sizeof *write + access_copy(write->bytes, as_pointer(address), size);
    slice->head.log_size -= footprint(record->size) - footprint(copied);
    record->size = (uint32_t)copied;
}

const struct record *log_next(const struct slice *slice, uint64_t *offset)
{
    if (*offset == slice->head.log_size)
        return NULL;
    const struct record *record = (const struct record *)(slice->log + *offset);
    *offset += footprint(record->size);
    return record;
}
