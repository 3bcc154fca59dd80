/* The JVM flips the alignment-check flag to tell CPUs apart. Our own code must not run under it. */
#include "guest.h"

int main(void)
{
    static const unsigned char code[] = {
        0x9c,                                     /* pushf */
        0x81, 0x0c, 0x24, 0x00, 0x00, 0x04, 0x00, /* or dword [rsp], AC */
        0x9d,                                     /* popf */
        0xb8, 0x27, 0x00, 0x00, 0x00,             /* mov eax, SYS_getpid */
        0x0f, 0x05,                               /* syscall */
        0x9c,                                     /* pushf */
        0x8b, 0x04, 0x24,                         /* mov eax, [rsp] */
        0x81, 0x34, 0x24, 0x00, 0x00, 0x04, 0x00, /* xor dword [rsp], AC */
        0x9d,                                     /* popf */
        0xc3,                                     /* ret */
    };
    char *page = map(PAGE, READ_WRITE | PROT_EXEC, MAP_PRIVATE, -1);
    memcpy(page, code, sizeof code);
    EXPECT(((int (*)(void))page)() & 0x40000);
}
