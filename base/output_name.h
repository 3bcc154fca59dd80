/* Names for result files, so that no process of a run overwrites another's. */
#ifndef BASE_OUTPUT_NAME_H
#define BASE_OUTPUT_NAME_H

#include <stdbool.h>

/* Relative names start from `directory`, wherever the program has gone since. */
void output_name_init(const char *directory);

/* An absolute name, to be freed. "%p" in `pattern` is the pid. A descendant adds ".PID" if there is
 * no "%p", and then ".2", ".3"... while the name is taken, ahead of a final .gz or .xz. Devices and
 * pipes keep their names. */
char *output_name(const char *pattern, bool descendant);

/* Whether the name is one of those, which are written in place. */
bool output_name_is_stream(const char *name);

#endif
