/* Code that is rewritten with no system call, behind a direct jump and across a page boundary. */
#include "guest.h"

int main(void)
{
    char *code = map(2 * PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1);
    char *target = code + PAGE - 2;
    int32_t distance = target - (code + 5);
    code[0] = (char)0xe9;
    memcpy(code + 1, &distance, sizeof distance);
    for (int i = 0; i < 300; i++) {
        write_function(target, i << 8);
        EXPECT(call(code) == i << 8 && call(target) == i << 8);
        if (i % 60 == 0)
            work();
    }
}
