/* The rows of a report: a table's totals, from the largest down. */
#ifndef COMMON_RANKING_H
#define COMMON_RANKING_H

#include <pin.h>
#include <stdlib.h>
#include <string.h>

static UINT32 ranking_column;

static inline int ranking_compare(const void *left, const void *right)
{
    const SP_TOTAL *a = left, *b = right;
    if (a->counts[ranking_column] != b->counts[ranking_column])
        return a->counts[ranking_column] > b->counts[ranking_column] ? -1 : 1;
    return strcmp(a->key, b->key);
}

/* For string keys, which also break ties. The caller frees the array. */
static inline SP_TOTAL *rank_totals(SP_COUNTERS counters, UINT32 column, size_t *count)
{
    SP_TOTAL *rows = SP_ListTotals(counters, count);
    ranking_column = column;
    if (*count > 0)
        qsort(rows, *count, sizeof *rows, ranking_compare);
    return rows;
}

static inline UINT64 column_sum(const SP_TOTAL *rows, size_t count, UINT32 column)
{
    UINT64 sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += rows[i].counts[column];
    return sum;
}

/* How many of `count` rows the option -top lets through. */
static inline size_t rows_shown(size_t count, UINT64 top)
{
    return top != 0 && top < count ? top : count;
}

static inline double percent(UINT64 part, UINT64 whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif
