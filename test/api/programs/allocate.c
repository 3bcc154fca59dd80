/* Prints what a malloc tracer should log of it. */
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    void *volatile first = malloc(12345);
    void *volatile second = malloc(54321);
    char text[200];
    snprintf(text, sizeof(text), "malloc(12345) = %p\nmalloc(54321) = %p\nfree(%p)\nfree(%p)\n",
             first, second, second, first);
    free(second);
    free(first);
    return fputs(text, stdout) < 0;
}
