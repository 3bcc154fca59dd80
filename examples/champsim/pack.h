/* One gz or xz stream, made of pieces that are compressed apart and in any process.
 *
 * Both formats allow it: a deflate block or an LZMA2 chunk need not refer to what came before, and
 * the CRC-32 of a whole follows from those of its parts. ChampSim could not read a stream for each
 * piece, as it stops at the end of the first. */
#ifndef CHAMPSIM_PACK_H
#define CHAMPSIM_PACK_H

#include <pin.h>

enum { PACK_PIECE_LIMIT = 8 << 20, PACK_ROOM = PACK_PIECE_LIMIT + PACK_PIECE_LIMIT / 16 };

/* Of a piece, or of all the pieces of a stream so far. */
struct pack_sums {
    UINT64 size, packed_size;
    UINT32 crc;
};

/* Picks the format by the suffix, as ChampSim does. Fails the run for one that we do not write. */
void pack_choose(const char *file_name, UINT64 level);

/* `packed` has PACK_ROOM bytes. The same input always gives the same output. */
struct pack_sums pack_piece(const void *data, size_t size, UINT8 *packed);

void pack_begin(FILE *file);
void pack_append(FILE *file, struct pack_sums *whole, struct pack_sums piece, const UINT8 *packed);
void pack_end(FILE *file, struct pack_sums whole);

#endif
