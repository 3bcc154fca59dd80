#include "base/report.h"

#include "base/sys.h"

#include <stdarg.h>
#include <stdio.h>

enum { LINE_MAX_BYTES = 2048 };

static void (*fail_handler)(const char *message);

static void print_line(const char *message)
{
    char line[LINE_MAX_BYTES + 16];
    int length = snprintf(line, sizeof line, "superpin: %s\n", message);
    /* A path may hold anything, and must not break the line or drive the terminal. */
    for (int i = 0; i < length - 1; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    sys(SYS_write, fileno(stderr), line, length);
}

void report(const char *format, ...)
{
    char message[LINE_MAX_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    print_line(message);
}

void fail(const char *format, ...)
{
    char message[LINE_MAX_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    (fail_handler ? fail_handler : print_line)(message);
    sys_exit(EXIT_OWN_FAILURE);
}

void fail_redirect(void (*handler)(const char *message))
{
    fail_handler = handler;
}
