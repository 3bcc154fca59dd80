/* The file that bbv saves beside its vectors, and that champsim checks a second run against:
 *
 *     interval 100000000
 *     program gzip
 *     0 3f2a9c1e07b4d655
 *     1 ...
 *
 * An interval's fingerprint is the sum of block_key over every run of a block that starts in it. */
#ifndef COMMON_BBV_META_H
#define COMMON_BBV_META_H

#include "names.h"

#define META_SUFFIX ".meta"
#define META_INTERVAL "interval"
#define META_PROGRAM "program"

/* As the file has it. The caller frees it. */
static inline char *meta_program_name(void)
{
    return escape_name(base_name(SP_ProgramName()));
}

#endif
