// Spends known numbers of instructions under known stacks: 2 million a unit.

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL() asm volatile("")

// A call gives it a frame of its own even where leaf functions get none.
static KEEP void nothing()
{
    NO_TAIL_CALL();
}

extern "C" KEEP void spin(long units)
{
    long turns = units * 1000000;
    nothing();
    asm volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

namespace shapes
{
template <typename T> struct Box {
    static KEEP void fill()
    {
        spin(3);
        NO_TAIL_CALL();
    }
};
} // namespace shapes

extern "C" KEEP void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        spin(2);
    NO_TAIL_CALL();
}

// The test gives this one a name that needs escaping.
extern "C" KEEP void odd()
{
    spin(1);
    NO_TAIL_CALL();
}

int main()
{
    shapes::Box<int>::fill();
    recurse(2);
    odd();
    return 0;
}
