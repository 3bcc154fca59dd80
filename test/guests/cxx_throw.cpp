/* Exceptions unwind by the return addresses on the stack, running destructors on the way. */
#include "guest.h"

#include <stdexcept>

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

__attribute__((noinline)) static void descend(int depth)
{
    Guard guard;
    if (depth <= 0)
        throw std::runtime_error("bottom");
    if (depth < 100)
        descend(depth - 1);
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 200; i++) {
        try {
            descend(9);
        } catch (const std::exception &error) {
            caught += strcmp(error.what(), "bottom") == 0;
        }
    }
    EXPECT(caught == 200 && destroyed == 2000);
}
