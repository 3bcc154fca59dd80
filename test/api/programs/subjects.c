/* Small routines with known arguments, results and blocks. */
#include <stdio.h>

/* The compiler may assume nothing about a weak function. */
#define SUBJECT __attribute__((weak))

SUBJECT long sum8(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + 10 * (b + 10 * (c + 10 * (d + 10 * (e + 10 * (f + 10 * (g + 10 * h))))));
}

SUBJECT long same(long value)
{
    return value;
}

SUBJECT double twice(double value)
{
    return 2 * value;
}

/* Blocks of 3, 2 and 2 instructions as the loop turns three times, then of 5, 1, 1, 2 and 3. */
long shapes(void);
__asm__(".text; .type shapes, @function; shapes:"
        "   mov $3, %ecx\n"
        "1: dec %ecx; jnz 1b\n"
        "   cmovz %ecx, %eax; cmovnz %ecx, %eax; lea -8(%rsp), %rdi; mov $3, %ecx; rep stosb\n"
        "   nop; rep stosb\n"
        "   mov $39, %eax; mov $77, %r10d; syscall\n"
        "   ret; .size shapes, . - shapes");

int main(void)
{
    long sum = sum8(1, 2, 3, 4, 5, 6, 7, 8);
    long kept = same(0x1122334455667788);
    double doubled = twice(1.5);
    shapes();
    printf("program %ld %lx %g\n", sum, kept, doubled);
    return 0;
}
