#include "vectors.h"

#include "../common/bbv_meta.h"

enum { SIMPOINT_LONGEST_LINE = 1024 * 1024 - 2, GROUP_SIZE = 64 };

/* Counts by id. The bits let a line skip the ids that did not run. */
struct group {
    UINT64 ran;
    UINT64 instructions[GROUP_SIZE];
};

struct progress {
    UINT64 last_id;
    UINT64 open_interval, fingerprint;
    UINT64 instructions; /* of the whole run so far */
    struct group *groups;
    size_t group_count;
    BOOL warned_of_long, warned_of_empty;
};

static struct settings settings;
static struct progress *progress;
static SP_COUNTERS ids;

void vectors_start(const struct settings *chosen)
{
    settings = *chosen;
    progress = SP_CreateSharedArea(NULL, sizeof *progress, SP_MERGE_NONE);
    ids = SP_CreateCounters(1);
    if (settings.meta) {
        char *program = meta_program_name();
        fprintf(settings.meta, META_INTERVAL " %" PRIu64 "\n" META_PROGRAM " %s\n",
                settings.interval, program);
        free(program);
    }
}

static UINT64 folded(UINT64 id)
{
    return settings.fold ? (id - 1) % settings.fold + 1 : id;
}

static void make_room_for(UINT64 id)
{
    size_t had = progress->group_count, count = 2 * had + 1;
    if (id / GROUP_SIZE < had)
        return;
    progress->groups = SP_SharedRealloc(progress->groups, count * sizeof(struct group));
    memset(progress->groups + had, 0, (count - had) * sizeof(struct group));
    progress->group_count = count;
}

static UINT64 id_of(const struct block *block)
{
    UINT64 *id = SP_TotalAt(ids, block->key);
    if (*id == 0) {
        *id = ++progress->last_id;
        make_room_for(folded(*id));
        if (settings.map)
            fprintf(settings.map, "%" PRIu64 "\t%s\n", folded(*id), (const char *)block->detail);
    }
    return folded(*id);
}

static char *put_field(char *end, UINT64 value)
{
    char digits[20];
    int count = 0;
    do
        digits[count++] = '0' + value % 10;
    while (value /= 10);
    *end++ = ':';
    while (count > 0)
        *end++ = digits[--count];
    return end;
}

static void put_text(const char *text, size_t size)
{
    if (settings.vectors)
        fwrite(text, 1, size, settings.vectors);
    if (settings.echo)
        fwrite(text, 1, size, settings.echo);
}

/* Writes a group's pairs and clears it. Returns their length. */
static size_t put_group(size_t index)
{
    char text[GROUP_SIZE * sizeof ":18446744073709551615:18446744073709551615"];
    char *end = text;
    for (struct group *group = &progress->groups[index]; group->ran; group->ran &= group->ran - 1) {
        int member = __builtin_ctzll(group->ran);
        if (group->instructions[member] == 0)
            continue;
        end = put_field(put_field(end, index * GROUP_SIZE + member), group->instructions[member]);
        *end++ = ' ';
        group->instructions[member] = 0;
    }
    if (end > text)
        put_text(text, end - text);
    return end - text;
}

static void warn_if_unreadable(size_t pairs_length)
{
    size_t length = pairs_length + strlen("T\n");
    if (length > SIMPOINT_LONGEST_LINE && !progress->warned_of_long) {
        progress->warned_of_long = TRUE;
        SP_Warn("the line of interval %" PRIu64 " has %zu bytes, and SimPoint 3.2 reads at most "
                "%d; -fold 50000 or a shorter interval makes lines fit",
                progress->open_interval, length, SIMPOINT_LONGEST_LINE);
    }
    if (pairs_length == 0 && !progress->warned_of_empty) {
        progress->warned_of_empty = TRUE;
        SP_Warn("no block starts in interval %" PRIu64 ", and SimPoint stops at its empty line; "
                "an interval of %d or more is never empty",
                progress->open_interval, BLOCK_MAX_INSTRUCTIONS);
    }
}

static void close_interval(void)
{
    size_t length = 0;
    put_text("T", 1);
    for (size_t index = 0; index < progress->group_count; index++)
        length += put_group(index);
    put_text("\n", 1);
    warn_if_unreadable(length);

    if (settings.meta)
        fprintf(settings.meta, "%" PRIu64 " %016" PRIx64 "\n", progress->open_interval,
                progress->fingerprint);
    progress->fingerprint = 0;
    progress->open_interval++;

    if (settings.flush_every == 0 || progress->open_interval % settings.flush_every != 0)
        return;
    FILE *files[] = {settings.vectors, settings.echo, settings.meta, settings.map};
    for (size_t i = 0; i < sizeof files / sizeof(FILE *); i++)
        if (files[i])
            fflush(files[i]);
}

/* An interval stays open until a later one has counts, since its last block may yet be cut. */
void vectors_add(const struct tally *tally)
{
    while (progress->open_interval < tally->interval)
        close_interval();
    for (const struct tally_entry *entry = tally->entries; entry < tally->entries + tally->count;
         entry++) {
        UINT64 id = id_of(entry->block);
        struct group *group = &progress->groups[id / GROUP_SIZE];
        group->ran |= (UINT64)1 << id % GROUP_SIZE;
        group->instructions[id % GROUP_SIZE] += entry->instructions;
        progress->instructions += entry->instructions;
        progress->fingerprint += entry->runs * entry->block->key;
    }
}

void vectors_finish(UINT64 instructions)
{
    if (progress->instructions != instructions)
        SP_Fail("the blocks add up to %" PRIu64 " instructions, but the clock says %" PRIu64,
                progress->instructions, instructions);
    while (progress->open_interval < instructions / settings.interval)
        close_interval();

    BOOL leftover = FALSE;
    for (size_t index = 0; index < progress->group_count; index++)
        leftover |= progress->groups[index].ran != 0;
    if (settings.partial && leftover && instructions % settings.interval != 0)
        close_interval();
    if (progress->open_interval == 0 && !SP_IsDescendant())
        SP_Warn("no vectors: the program ran %" PRIu64 " instructions, which is less than one "
                "interval; see -instr_interval and -partial",
                instructions);
}
