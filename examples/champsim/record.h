/* ChampSim's trace record, and the part of it that an instruction's code settles. */
#ifndef CHAMPSIM_RECORD_H
#define CHAMPSIM_RECORD_H

#include <pin.h>

enum { DESTINATIONS = 2, SOURCES = 4 };

union operation {
    struct {
        UINT8 is_branch, branch_taken;
        UINT8 destinations[DESTINATIONS], sources[SOURCES];
    };
    UINT64 word; /* to pass it as one argument */
};

/* Zero is an empty slot. */
struct record {
    UINT64 ip;
    union operation operation;
    UINT64 stores[DESTINATIONS], loads[SOURCES];
};
_Static_assert(sizeof(struct record) == 64, "ChampSim reads records of 64 bytes");

/* A conditional branch comes back as not taken. */
union operation record_operation(INS ins);

#endif
