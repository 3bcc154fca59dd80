/* A hot loop that counts in a word next to its own code. */
#include "guest.h"

int main(void)
{
    /* 1: inc dword [rip + 0x3a]; cmp dword [rip + 0x30], 20000; jne 1b; ret */
    static const char loop[] = "\xff\x05\x3a\0\0\0\x81\x3d\x30\0\0\0\x20\x4e\0\0\x75\xee\xc3";
    char *code = map(PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1);
    memcpy(code, loop, sizeof loop);
    call(code);
    EXPECT(*(int *)(code + 64) == 20000);
}
