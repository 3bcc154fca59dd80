/* Allocation that does not come back empty, and pointers from addresses. */
#ifndef COMMON_MEMORY_H
#define COMMON_MEMORY_H

#include <pin.h>
#include <stdarg.h>
#include <stdlib.h>

static inline void *allocated(void *memory)
{
    if (!memory)
        SP_Fail("out of memory");
    return memory;
}

static inline VOID *as_pointer(ADDRINT address)
{
    return (VOID *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Like sprintf, into a string that the caller frees. */
static inline PIN_PRINTF char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = allocated(malloc(size));
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

#endif
