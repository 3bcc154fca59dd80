/* Code that is rewritten between two mprotect calls. */
#include "guest.h"

int main(void)
{
    char *code = map(PAGE, PROT_NONE, MAP_PRIVATE, -1);
    for (int i = 0; i < 6; i++) {
        EXPECT(mprotect(code, PAGE, READ_WRITE) == 0);
        write_function(code, i);
        EXPECT(mprotect(code, PAGE, READ_EXEC) == 0 && call(code) == i);
        work();
        EXPECT(call(code) == i);
    }
}
