/* clone3, with the child's id and a pidfd written back.
 * @reports 2 */
#include "guest.h"

#include <linux/sched.h>

int main(void)
{
    int pidfd = -1, id = 0, own_id = 0;
    struct clone_args arguments = {
        .flags = CLONE_PIDFD | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID,
        .pidfd = (uintptr_t)&pidfd,
        .parent_tid = (uintptr_t)&id,
        .child_tid = (uintptr_t)&own_id,
        .exit_signal = SIGCHLD,
    };
    work();
    long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child < 0 && errno == ENOSYS)
        unsupported("no clone3");
    work();
    if (child == 0)
        _exit(own_id == getpid() ? 4 : 5);
    siginfo_t info;
    EXPECT(id == child && pidfd == 3);
    EXPECT(waitid(P_PIDFD, pidfd, &info, WEXITED) == 0 && info.si_status == 4);
}
