/* Checks inside a test tool. */
#ifndef EXPECT_H
#define EXPECT_H

#include "pin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define EXPECT(condition) ((condition) ? (void)0 : SP_Fail("line %d: %s", __LINE__, #condition))
#define SAME(a, b) (strcmp(a, b) == 0)

static inline VOID call_at_mark(IMG img, VOID *routine)
{
    if (IMG_IsMainExecutable(img))
        RTN_InsertCall(RTN_FindByName(img, "mark"), IPOINT_BEFORE, (AFUNPTR)routine,
                       IARG_FUNCARG_ENTRYPOINT_VALUE, 0, IARG_END);
}

/* Passes on the argument of each call of the program's `mark`. */
static inline void watch_marks(void (*routine)(ADDRINT value))
{
    IMG_AddInstrumentFunction(call_at_mark, (VOID *)routine);
}

#endif
