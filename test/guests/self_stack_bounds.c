/* glibc finds the main thread's stack in /proc/self/maps, as garbage collectors ask it to.
 * @count varies */
#include "guest.h"

int main(void)
{
    pthread_attr_t attributes;
    void *start;
    size_t size;
    work();
    EXPECT(pthread_getattr_np(pthread_self(), &attributes) == 0);
    EXPECT(pthread_attr_getstack(&attributes, &start, &size) == 0);
    EXPECT((uintptr_t)&size - (uintptr_t)start < size && size > 1 << 20);
}
