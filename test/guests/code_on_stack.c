/* Code on an executable stack, like a nested function's trampoline.
 * @link -Wl,-z,execstack */
#include "guest.h"

int main(void)
{
    char code[FUNCTION_SIZE];
    for (int i = 0; i < 4; i++) {
        write_function(code, i);
        EXPECT(call(code) == i);
        work();
    }
}
