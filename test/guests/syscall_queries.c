/* Calls that describe the machine or the process, and one that does not exist. */
#include "guest.h"

#include <sched.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

static struct utsname system_name;
static struct sysinfo machine;
static struct rusage usage;
static struct tms ticks;
static cpu_set_t cores;
static uid_t users[3];
static unsigned char random_bytes[100], resident[1];

int main(void)
{
    EXPECT(uname(&system_name) == 0 && sysinfo(&machine) == 0 && times(&ticks) != -1);
    EXPECT(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss > 0);
    work();
    EXPECT(sched_getaffinity(0, sizeof cores, &cores) == 0);
    EXPECT(getresuid(&users[0], &users[1], &users[2]) == 0 && users[1] == geteuid());
    EXPECT(getrandom(random_bytes, sizeof random_bytes, 0) == sizeof random_bytes);
    EXPECT(mincore(map(PAGE, PROT_READ, MAP_PRIVATE, -1), PAGE, resident) == 0);
    work();
    EXPECT(syscall(9999) == -1 && errno == ENOSYS && syscall(-1) == -1 && errno == ENOSYS);
    printf("%s %lu %d\n", system_name.release, machine.totalram, CPU_COUNT(&cores));
}
