/* The kernel writes an io_uring's memory behind the log's back.
 * @count varies
 * @serial always */
#include "guest.h"

#include <linux/io_uring.h>

int main(void)
{
    struct io_uring_params layout = {0};
    work();
    work();
    int ring = (int)syscall(SYS_io_uring_setup, 4, &layout);
    if (ring < 0)
        unsupported("no io_uring");
    char *queues = map(PAGE, READ_WRITE, MAP_SHARED, ring);
    struct io_uring_sqe *request = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    EXPECT(request != MAP_FAILED);

    char text[8] = "";
    int fd = create_file("file", 0);
    EXPECT(write(fd, "ring", 4) == 4);
    *request = (struct io_uring_sqe){
        .opcode = IORING_OP_READ, .fd = fd, .addr = (uintptr_t)text, .len = sizeof text};
    *(volatile unsigned *)(queues + layout.sq_off.tail) = 1;
    EXPECT(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
    work();
    EXPECT(((struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res == 4);
    EXPECT(strcmp(text, "ring") == 0);
}
