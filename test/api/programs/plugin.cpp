// The library that programs/host.c loads.
namespace shapes
{
template <class T> __attribute__((noinline)) T area(T side, void (*report)())
{
    report();
    return side * side;
}
} // namespace shapes

extern "C" int plugin_entry(void (*report)())
{
    return shapes::area(3, report) + 1;
}
