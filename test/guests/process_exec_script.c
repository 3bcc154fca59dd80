/* fexecve, and then a script whose interpreter is this program.
 * @reports 3 */
#include "guest.h"

int main(int argc, char **argv)
{
    work();
    if (argc == 1) {
        char *arguments[] = {argv[0], "by descriptor", NULL};
        fexecve(open(argv[0], O_RDONLY | O_CLOEXEC), arguments, environ);
    } else if (argc == 2) {
        int script = create_file("script", 0);
        EXPECT(symlink(argv[0], "interpreter") == 0);
        EXPECT(dprintf(script, "#! interpreter one  word \n") > 0 && close(script) == 0);
        execl("./script", "ignored", "last", NULL);
    }
    EXPECT(argc == 4);
    printf("[%s] [%s] [%s] [%s]\n", argv[0], argv[1], argv[2], argv[3]);
}
