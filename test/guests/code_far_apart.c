/* Code at addresses far from each other, which reads data relative to rip. */
#include "guest.h"

int main(void)
{
    /* mov eax, [rip + 1]; ret */
    static const char load[] = "\x8b\x05\x01\0\0\0\xc3";
    static const uintptr_t places[] = {0x10000000, 0xfffff000, 0x110000000, 0x7010000000};
    for (int i = 0; i < 4; i++) {
        char *code = mmap((void *)places[i], PAGE, READ_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        EXPECT(code == (void *)places[i]);
        memcpy(code, load, sizeof load);
        code[7] = (char)i;
        EXPECT(mprotect(code, PAGE, READ_EXEC) == 0);
    }
    for (int i = 0; i < 400000; i++)
        EXPECT(call((char *)places[i % 4]) == i % 4);
}
