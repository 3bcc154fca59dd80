/* Numbers as people type them in options. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* A whole number: 100000000, 0x10, 1e8, 2.5e6 or 100M. K, M, G and T are powers of 1000. */
bool number_parse_count(const char *text, uint64_t *value);

/* The same for bytes, where K, M, G and T (also KB and KiB...) are powers of 1024. */
bool number_parse_size(const char *text, uint64_t *value);

#endif
