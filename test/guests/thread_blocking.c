/* Reads and writes that block until another thread moves, with more than a pipe holds.
 * @count varies */
#include "guest.h"

static int ends[2];
static char sent[100 * PAGE], received[sizeof sent];

static void *receive(void *unused)
{
    for (size_t done = 0; done < sizeof received;) {
        ssize_t length = read(ends[0], received + done, sizeof received - done);
        EXPECT(length > 0);
        done += length;
        work();
    }
    return unused;
}

int main(void)
{
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)(i % 251);
    EXPECT(pipe(ends) == 0);
    pthread_t reader = start_thread(receive, NULL);
    sleep_ms(2);
    work();
    EXPECT(write(ends[1], sent, sizeof sent) == sizeof sent);
    join(reader);
    EXPECT(memcmp(sent, received, sizeof sent) == 0);
}
