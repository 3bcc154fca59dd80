/* posix_spawn with a redirection, and of a program that is missing.
 * @reports 4 */
#include "guest.h"

#include <spawn.h>

int main(int argc, char **argv)
{
    work();
    if (argc > 1)
        return printf("%s", argv[1]);
    pid_t child;
    char text[16], *arguments[] = {argv[0], "spawned", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "out", O_WRONLY | O_CREAT, 0600);
    EXPECT(posix_spawn(&child, argv[0], &actions, NULL, arguments, environ) == 0);
    EXPECT(wait_for(child) == 7 && read_file("out", text, sizeof text) == 7);
    EXPECT(posix_spawn(&child, "missing", NULL, NULL, arguments, environ) == ENOENT);
}
