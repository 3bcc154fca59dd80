/* Calls on a socket pair, with a descriptor passed through it, and the ways to wait for one. */
#include "guest.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

static int ends[2];

static void wait_in_each_way(void)
{
    struct pollfd wanted = {.fd = ends[1], .events = POLLIN};
    EXPECT(poll(&wanted, 1, -1) == 1 && wanted.revents == POLLIN);
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(ends[0], &readable);
    FD_SET(ends[1], &readable);
    EXPECT(select(ends[1] + 1, &readable, NULL, NULL, &(struct timeval){.tv_sec = 9}) == 1);
    EXPECT(!FD_ISSET(ends[0], &readable));
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = 77}, found[2];
    EXPECT(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[1], &event) == 0);
    EXPECT(epoll_wait(epoll, found, 2, -1) == 1 && found[0].data.u64 == 77);
}

static void pass_descriptor(void)
{
    struct {
        struct cmsghdr header;
        int fd;
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, STDOUT_FILENO};
    char byte = 'x';
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    EXPECT(sendmsg(ends[0], &message, 0) == 1);
    byte = 0;
    EXPECT(recvmsg(ends[1], &message, 0) == 1 && byte == 'x' && control.fd > ends[1]);
    EXPECT(write(control.fd, "passed\n", 7) == 7);
}

int main(void)
{
    char text[4];
    struct sockaddr_un address;
    socklen_t length = sizeof address;
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && send(ends[0], "too long", 8, 0) == 8);
    work();
    wait_in_each_way();
    EXPECT(recvfrom(ends[1], text, 4, MSG_TRUNC, &address, &length) == 8 && text[3] == ' ');
    work();
    pass_descriptor();
    int type;
    length = sizeof address;
    EXPECT(getsockname(ends[0], &address, &length) == 0 && address.sun_family == AF_UNIX);
    length = sizeof type;
    EXPECT(getsockopt(ends[0], SOL_SOCKET, SO_TYPE, &type, &length) == 0 && type == SOCK_DGRAM);
}
