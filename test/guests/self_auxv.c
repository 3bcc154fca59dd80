/* The auxiliary vector describes the program, on its stack and in /proc. */
#include "guest.h"

#include <link.h>
#include <sys/auxv.h>

extern const Elf64_Ehdr __ehdr_start;
extern const char _start[];

int main(int argc, char **argv)
{
    EXPECT(getauxval(AT_PHDR) == (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff);
    EXPECT(getauxval(AT_PHNUM) == __ehdr_start.e_phnum && getauxval(AT_ENTRY) == (uintptr_t)_start);
    EXPECT(getauxval(AT_BASE) == _r_debug.r_ldbase && getauxval(AT_RANDOM) > (uintptr_t)argv);
    EXPECT(argc == 1 && strcmp((char *)getauxval(AT_EXECFN), argv[0]) == 0);
    printf("%s %lu %lu %lu %lu\n", (char *)getauxval(AT_PLATFORM), getauxval(AT_PAGESZ),
           getauxval(AT_UID), getauxval(AT_SECURE), getauxval(AT_CLKTCK));

    Elf64_auxv_t entries[64], *entry = entries;
    read_file("/proc/self/auxv", (char *)entries, sizeof entries);
    while (entry->a_type != AT_ENTRY && entry->a_type != AT_NULL)
        entry++;
    EXPECT(entry->a_un.a_val == (uintptr_t)_start);
}
