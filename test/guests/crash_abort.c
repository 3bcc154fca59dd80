/* A program that aborts gets its count, then dies of SIGABRT.
 * @status -6 */
#include "guest.h"

int main(void)
{
    work();
    work();
    abort();
}
