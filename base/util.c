#include "base/util.h"

#include "base/report.h"
#include "base/sys.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void *allocated(void *pointer)
{
    if (!pointer)
        fail("out of memory");
    return pointer;
}

char *format_text(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return allocated(length < 0 ? NULL : text);
}

static void *reserve(size_t size, int sharing)
{
    long address =
        sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (sys_failed(address))
        fail("cannot reserve %zu MiB of address space: %s", (size_t)(size / MIB),
             strerror((int)-address));
    /* A core dump of the program would otherwise touch all of it. */
    sys(SYS_madvise, address, size, MADV_DONTDUMP);
    return as_pointer(address);
}

void *reserve_private(size_t size)
{
    return reserve(size, MAP_PRIVATE);
}

void *reserve_shared(size_t size)
{
    return reserve(size, MAP_SHARED);
}
