#include "base/output_name.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *start_directory = ".";

void output_name_init(const char *directory)
{
    start_directory = directory;
}

static char *expand(const char *pattern)
{
    char *name = pattern[0] == '/' ? format_text("%s", pattern)
                                   : format_text("%s/%s", start_directory, pattern);
    size_t prefix = strlen(name) - strlen(pattern);
    for (char *mark; (mark = strstr(name + prefix, "%p"));) {
        char *longer = format_text("%.*s%d%s", (int)(mark - name), name, getpid(), mark + 2);
        free(name);
        name = longer;
    }
    return name;
}

bool output_name_is_stream(const char *name)
{
    struct stat status;
    /* /dev/stdout may lead to a regular file, beside which there is no place for another. */
    return strncmp(name, "/dev/std", 8) == 0 || strncmp(name, "/dev/fd/", 8) == 0 ||
           (stat(name, &status) == 0 && !S_ISREG(status.st_mode));
}

char *output_name(const char *pattern, bool descendant)
{
    char *name = expand(pattern);
    if (!descendant || output_name_is_stream(name))
        return name;

    /* Readers such as ChampSim tell a compressed file by the end of its name. */
    const char *suffix = strrchr(pattern, '.');
    if (!suffix || (strcmp(suffix, ".gz") != 0 && strcmp(suffix, ".xz") != 0))
        suffix = "";
    name[strlen(name) - strlen(suffix)] = '\0';

    char *stem =
        strstr(pattern, "%p") ? format_text("%s", name) : format_text("%s.%d", name, getpid());
    free(name);
    name = format_text("%s%s", stem, suffix);
    for (int attempt = 2; access(name, F_OK) == 0; attempt++) {
        free(name);
        name = format_text("%s.%d%s", stem, attempt, suffix);
    }
    free(stem);
    return name;
}
