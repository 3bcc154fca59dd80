/* Calls the vDSO and an IFUNC, and twice loads the library argv[1], which calls back into `probe`.
 * With a second argument it then deletes the library. */
#include <dlfcn.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *volatile text = "measure me";

__attribute__((weak)) void probe(void)
{
}

void __probe_alias(void) __attribute__((alias("probe")));

__attribute__((noinline)) static int visit(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    int (*entry)(void (*)(void)) = dlsym(library, "plugin_entry");
    int result = entry(probe);
    dlclose(library);
    return result;
}

int main(int argc, char **argv)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    size_t length = strlen(text);
    size_t sum = visit(argv[1]) + visit(argv[1]) + length;
    if (argc > 2)
        unlink(argv[1]);
    return sum != 30;
}
