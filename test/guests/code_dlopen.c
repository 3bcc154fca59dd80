/* Two libraries, each built from this file, take turns at one address.
 * @plugin -DVALUE=1
 * @plugin -DVALUE=2 */
#ifdef VALUE
int value(void)
{
    return VALUE;
}
#else
#include "guest.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *previous = NULL;
    int reused = 0;
    EXPECT(argc == 3);
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(argv[1 + i % 2], RTLD_NOW);
        EXPECT(library);
        void *function = dlsym(library, "value");
        work();
        EXPECT(call(function) == 1 + i % 2 && dlclose(library) == 0);
        reused += function == previous;
        previous = function;
    }
    EXPECT(reused > 0);
}
#endif
