/* A fault kills a program that blocks its signal, whatever the handler.
 * @status -11 */
#include "guest.h"

int main(void)
{
    on_signal(SIGSEGV, count_signal, 0);
    mask_signal(SIG_BLOCK, SIGSEGV);
    work();
    return peek(map(PAGE, PROT_NONE, MAP_PRIVATE, -1));
}
