/* Ordinary work: sorting, copying, formatting and floating point, for argv[1] rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1000 };

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(int argc, char **argv)
{
    static char words[COUNT][16];
    double sum = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        for (int i = 0; i < COUNT; i++)
            snprintf(words[i], sizeof(words[i]), "%d", (i + round) * 7919 % 10007);
        qsort(words, COUNT, sizeof(words[0]), compare);
        sum += strtod(words[COUNT / 2], NULL) / round;
    }
    printf("sum %g\n", sum);
    return 0;
}
