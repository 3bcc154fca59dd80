/* Names for the program's code. A symbol may hold any bytes, so all of them are escaped here, once:
 * what these functions return is UTF-8 without control characters or semicolons, and so fits a line
 * of a table, a folded stack or XML. The caller frees it. */
#ifndef COMMON_NAMES_H
#define COMMON_NAMES_H

#include "memory.h"

#include <inttypes.h>
#include <string.h>

static inline const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The length of the UTF-8 character at `text`, or 0 if it is malformed or does not print. */
static inline size_t printable_length(const char *text)
{
    static const UINT32 smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    UINT8 lead = *text;
    if (lead < 0xc0 || lead > 0xf4)
        return lead >= ' ' && lead <= '~';

    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    UINT32 code = lead & 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    BOOL reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return code < smallest[length] || code > 0x10ffff || reserved ? 0 : length;
}

static inline char *escape_name(const char *name)
{
    char *escaped = allocated(malloc(4 * strlen(name) + 1));
    char *end = escaped;
    while (*name) {
        size_t length = *name == ';' ? 0 : printable_length(name);
        if (length == 0)
            end += sprintf(end, "\\x%02x", (UINT8)*name++);
        for (; length > 0; length--)
            *end++ = *name++;
    }
    *end = '\0';
    return escaped;
}

static inline char *module_name(SP_LOCATION location)
{
    return escape_name(location.module ? base_name(location.module) : "[generated]");
}

/* A function with no symbol goes by where it starts: "gzip+0x4710". */
static inline char *function_name(SP_LOCATION location)
{
    if (location.symbol)
        return escape_name(location.symbol);
    char *module = module_name(location);
    if (!location.module)
        return module;
    char *name =
        format_text("%s+0x%" PRIx64, module, location.module_offset - location.routine_offset);
    free(module);
    return name;
}

/* One instruction, as "module offset symbol+0x1c" with "-" for no symbol. */
static inline char *place_name(ADDRINT address, char separator)
{
    SP_LOCATION location = SP_Locate(address);
    char *module = module_name(location);
    char *symbol = escape_name(location.symbol ? location.symbol : "-");
    char within[24] = "";
    if (location.symbol)
        sprintf(within, "+0x%" PRIx64, location.routine_offset);
    char *name = format_text("%s%c0x%" PRIx64 "%c%s%s", module, separator, location.module_offset,
                             separator, symbol, within);
    free(module);
    free(symbol);
    return name;
}

#endif
