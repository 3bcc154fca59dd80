#include "base/number.h"
#include "base/util.h"
#include "test/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

TEST(counts_and_sizes)
{
    static const struct {
        const char *text;
        uint64_t count, size;
    } rows[] = {
        {"0", 0, 0},
        {"010", 10, 10},
        {"0x1F", 31, 31},
        {"1e8", 100000000, 100000000},
        {"2.5e6", 2500000, 2500000},
        {"0e999999999999", 0, 0},
        {"1k", 1000, KIB},
        {"100M", 100000000, 100 * MIB},
        {"1.5G", 1500000000, 3 * GIB / 2},
        {"2T", 2000000000000, 2048 * GIB},
        {"9007199254740993", 9007199254740993, 9007199254740993},
        {"18446744073709551615", UINT64_MAX, UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        uint64_t value;
        expect_that(number_parse_count(rows[i].text, &value) && value == rows[i].count, "%s",
                    rows[i].text);
        expect_that(number_parse_size(rows[i].text, &value) && value == rows[i].size, "%s",
                    rows[i].text);
    }
}

TEST(only_sizes_take_a_b)
{
    uint64_t value;
    assert_true(number_parse_size("4KB", &value) && value == 4 * KIB);
    assert_true(number_parse_size("3MiB", &value) && value == 3 * MIB);
    assert_false(number_parse_count("4KB", &value));
}

TEST(refusals)
{
    static const char *const texts[] = {
        "",
        "-1",
        "+1",
        " 1",
        "1 ",
        "1.5",
        "1.",
        ".5",
        "1e",
        "1e-1",
        "1e20",
        "1e999999999999",
        "0x",
        "0xg",
        "0x-1",
        "K",
        "1KK",
        "1X",
        "1.0001K",
        "1,000",
        "\xff",
        "20000000T",
        "18446744073709551616",
        "0x10000000000000000",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        uint64_t value;
        expect_that(!number_parse_count(texts[i], &value) && !number_parse_size(texts[i], &value),
                    "'%s' was accepted", texts[i]);
    }
}

TEST(printed_numbers_read_back)
{
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        uint64_t number = random_next(&seed) >> i % 64, value;
        char text[32];
        snprintf(text, sizeof text, i % 2 ? "%" PRIu64 : "0x%" PRIx64, number);
        expect_that(number_parse_count(text, &value) && value == number, "%s", text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_and_sizes),
        cmocka_unit_test(only_sizes_take_a_b),
        cmocka_unit_test(refusals),
        cmocka_unit_test(printed_numbers_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
