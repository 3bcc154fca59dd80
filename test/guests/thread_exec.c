/* A thread other than the first execs, and becomes the whole process.
 * @count varies
 * @reports 2 */
#include "guest.h"

static void *exec(void *path)
{
    work();
    execl(path, path, "again", NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        join(start_thread(exec, argv[0]));
    work();
    EXPECT(argc == 2 && gettid() == getpid());
}
