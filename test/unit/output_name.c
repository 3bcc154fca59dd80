#include "base/output_name.h"
#include "test/unit/unit.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/superpin-%p-XXXXXX";

/* `format` takes the folder, then the pid. */
static void expect_name(const char *pattern, bool descendant, const char *format)
{
    char expected[PATH_MAX], *name = output_name(pattern, descendant);
    snprintf(expected, sizeof expected, format, folder, getpid(), getpid());
    assert_string_equal(name, expected);
    free(name);
}

TEST(names)
{
    expect_name("out", false, "%s/out");
    expect_name("out", true, "%s/out.%d");
    expect_name("%p/%p.txt", true, "%s/%d/%d.txt");
    expect_name("100%", false, "%s/100%%");
    expect_name("/absolute", false, "/absolute");
    expect_name("/dev/null", true, "/dev/null");
    expect_name("/dev/stdout", true, "/dev/stdout");
}

TEST(a_descendant_avoids_a_name_that_is_taken)
{
    char *taken = output_name("out%p", true);
    assert_int_equal(mknod(taken, S_IFREG | 0600, 0), 0);
    expect_name("out%p", true, "%s/out%d.2");
    expect_name("out%p", false, "%s/out%d");
    unlink(taken);
    free(taken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names),
        cmocka_unit_test(a_descendant_avoids_a_name_that_is_taken),
    };
    if (!mkdtemp(folder))
        return 1;
    output_name_init(folder);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
