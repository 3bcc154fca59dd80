/* Every memory access, in order. Accesses gather in a buffer, so that only one call in thousands
 * reaches the C library and pays for saving the program's whole state. */
#include "common/accesses.h"
#include "common/memory.h"

/* Also the record of the binary format. */
struct access {
    UINT64 ip;
    UINT64 address;
    UINT32 size;
    UINT32 is_write;
};

enum { TEXT, BINARY };
enum { BATCH = 4096, LONGEST_LINE = sizeof "0x0123456789abcdef: R 0x0123456789abcdef" };

static UINT32 format = TEXT;
static FILE *output;
static struct access batch[BATCH];
static size_t batch_size;

static char *put_hex(char *end, UINT64 value)
{
    *end++ = '0';
    *end++ = 'x';
    for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[value >> shift & 15];
    return end;
}

/* Several times faster than fprintf, which would take most of the run. */
static void write_text(void)
{
    static char text[BATCH * LONGEST_LINE];
    char *end = text;
    for (const struct access *access = batch; access < batch + batch_size; access++) {
        end = put_hex(end, access->ip);
        *end++ = ':';
        *end++ = ' ';
        *end++ = access->is_write ? 'W' : 'R';
        *end++ = ' ';
        end = put_hex(end, access->address);
        *end++ = '\n';
    }
    fwrite(text, 1, end - text, output);
}

static __attribute__((noinline)) void write_batch(void)
{
    if (format == TEXT)
        write_text();
    else
        fwrite(batch, sizeof *batch, batch_size, output);
    batch_size = 0;
}

/* The subject is the instruction's address, doubled, plus 1 for a write. */
static VOID record(VOID *subject, ADDRINT address, UINT32 size)
{
    batch[batch_size] = (struct access){(ADDRINT)subject / 2, address, size, (ADDRINT)subject % 2};
    if (++batch_size == BATCH)
        write_batch();
}

static VOID instrument(INS ins, VOID *v)
{
    (void)v;
    ADDRINT doubled = 2 * INS_Address(ins);
    insert_accesses(ins, record, as_pointer(doubled), as_pointer(doubled + 1));
}

static VOID reset(UINT32 slice)
{
    (void)slice;
    batch_size = 0;
}

static VOID flush(INT32 slice, VOID *v)
{
    (void)slice, (void)v;
    write_batch();
}

static VOID finish(INT32 code, VOID *v)
{
    (void)code, (void)v;
    if (format == TEXT)
        fputs("#eof\n", output);
}

int main(int argc, char **argv)
{
    static const char *output_name = "memtrace.out";
    SP_Describe("Writes every memory access in order: as lines of `0xIP: R 0xADDRESS`, or as\n"
                "24-byte records of u64 ip, u64 address, u32 size and u32 is_write.");
    SP_OptionString("o", &output_name, "write the trace to this file, or to stdout for -");
    SP_OptionChoice("format", "text|binary", &format, "the form of the trace");
    PIN_Init(argc, argv);

    output = SP_OpenStream(output_name);
    SP_Init(reset);
    INS_AddInstrumentFunction(instrument, NULL);
    SP_AddSliceFlushFunction(flush, NULL);
    PIN_AddFiniFunction(finish, NULL);
    PIN_StartProgram();
}
