/* All arithmetic is in integers, so a number is taken exactly or refused. */
#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 wide;

/* Far above any 64-bit value with a sensible fraction, and far enough below overflow. */
static const wide TOO_BIG = (wide)1 << 110;

/* Appends the digits at *text to *value, and returns how many there were, or -1 on overflow. */
static int take_digits(const char **text, wide *value)
{
    int count = 0;
    for (; isdigit((unsigned char)**text); ++*text, count++) {
        *value = *value * 10 + (wide)(**text - '0');
        if (*value >= TOO_BIG)
            return -1;
    }
    return count;
}

static bool multiply(wide *value, unsigned factor, wide times)
{
    for (; times > 0 && *value != 0; times--)
        if ((*value *= factor) >= TOO_BIG)
            return false;
    return true;
}

static bool parse_hex(const char *digits, uint64_t *value)
{
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return false;
    errno = 0;
    *value = strtoull(digits, NULL, 16);
    return errno == 0;
}

static bool parse(const char *text, unsigned kilo, uint64_t *value)
{
    static const char suffixes[] = "KMGT";
    if (strncasecmp(text, "0x", 2) == 0)
        return parse_hex(text + 2, value);

    wide number = 0;
    int decimals = 0;
    if (take_digits(&text, &number) <= 0)
        return false;
    if (*text == '.') {
        text++;
        decimals = take_digits(&text, &number);
        if (decimals <= 0)
            return false;
    }

    const char *suffix = *text ? strchr(suffixes, toupper((unsigned char)*text)) : NULL;
    if (suffix) {
        text++;
        if (!multiply(&number, kilo, (wide)(suffix - suffixes) + 1))
            return false;
        if (kilo == 1024 && (strcmp(text, "B") == 0 || strcmp(text, "iB") == 0))
            text += strlen(text);
    } else if (toupper((unsigned char)*text) == 'E') {
        wide exponent = 0;
        text += text[1] == '+' ? 2 : 1;
        if (take_digits(&text, &exponent) <= 0 || !multiply(&number, 10, exponent))
            return false;
    }

    for (; decimals > 0; decimals--, number /= 10)
        if (number % 10 != 0)
            return false;
    if (*text || number > UINT64_MAX)
        return false;
    *value = (uint64_t)number;
    return true;
}

bool number_parse_count(const char *text, uint64_t *value)
{
    return parse(text, 1000, value);
}

bool number_parse_size(const char *text, uint64_t *value)
{
    return parse(text, 1024, value);
}
