/* The command line: superpin [options] -t TOOL [tool options] -- PROGRAM [args] */
#ifndef RUNNER_OPTIONS_H
#define RUNNER_OPTIONS_H

#include <stdbool.h>

struct options {
    const char *tool;
    int first_tool_option; /* an index into argv */
    char **program;        /* NULL if there is no "--" */
    const char *stats, *trace;
    bool progress;
};

/* Also sets the options of the layers below. Exits after -h or --version, or on a mistake. */
struct options options_parse(int argc, char **argv);

#endif
