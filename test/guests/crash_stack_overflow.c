/* With no alternate stack there is no room for the handler, and the program dies.
 * @status -11 */
#include "guest.h"

int main(void)
{
    on_signal(SIGSEGV, count_signal, 0);
    __asm__ volatile("1: sub $4088, %rsp; call 1b");
}
