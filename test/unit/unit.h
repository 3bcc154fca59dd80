/* cmocka, after the headers that it needs. */
#ifndef TEST_UNIT_H
#define TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* cmocka's name for this is also that of the engine's function. */
#undef fail
#define expect_that(condition, ...)   \
    do {                              \
        if (!(condition)) {           \
            print_error(__VA_ARGS__); \
            print_error("\n");        \
            assert_true(!#condition); \
        }                             \
    } while (0)

#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
