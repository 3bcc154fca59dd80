/* Messages to the user. Each is one line on the stderr that superpin started with, whatever the
 * program has done to its own since. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

/* Prints "superpin: ..." and returns. */
PRINTF_LIKE(1) void report(const char *format, ...);

/* The user's mistake or the host's failure: reports it and exits with EXIT_OWN_FAILURE. */
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

/* Replaces what `fail` does with its message. A slice hands it to the master instead. */
void fail_redirect(void (*handler)(const char *message));

/* A broken invariant is our bug. These checks stay on in every build. */
#define CHECK(condition)                                                                       \
    do {                                                                                       \
        if (__builtin_expect(!(condition), 0))                                                 \
            fail("internal error: %s does not hold at %s:%d", #condition, __FILE__, __LINE__); \
    } while (0)

#endif
