/* Runs two versions of generated code at one address: 1000 times, then 2000, then the first again
 * 500 times. Both are two instructions long. */
#include <string.h>
#include <sys/mman.h>

static void run(char *page, const char *code, int times)
{
    memcpy(page, code, strlen(code) + 1);
    for (int i = 0; i < times; i++)
        ((void (*)(void))page)();
}

int main(void)
{
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run(page, "\xf9\xc3", 1000); /* stc; ret */
    run(page, "\xf5\xc3", 2000); /* cmc; ret */
    run(page, "\xf9\xc3", 500);
    return 0;
}
