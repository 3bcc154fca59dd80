/* What the guests share. A guest checks itself, and exits with 0 if all is well. */
#ifndef TEST_GUEST_H
#define TEST_GUEST_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define READ_EXEC (PROT_READ | PROT_EXEC)

#define EXPECT(condition) ((condition) ? (void)0 : failed(#condition, __FILE__, __LINE__))

__attribute__((noreturn)) static inline void failed(const char *what, const char *file, int line)
{
    dprintf(STDOUT_FILENO, "%s:%d: expected %s (errno %d)\n", file, line, what, errno);
    _exit(1);
}

/* For a machine that lacks what the guest tests. */
__attribute__((noreturn)) static inline void unsupported(const char *why)
{
    puts(why);
    exit(77);
}

/* About a millisecond without a system call, so that tiny slices end between a guest's steps. */
static inline void work(void)
{
    uint64_t x = 1;
    for (int i = 0; i < 150000; i++)
        __asm__ volatile("imul %0, %0; imul %0, %0; imul %0, %0; imul %0, %0; imul %0, %0; inc %0"
                         : "+r"(x)
                         :
                         : "memory");
}

static inline void sleep_ms(int milliseconds)
{
    EXPECT(usleep(milliseconds * 1000) == 0);
}

static inline void on_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    EXPECT(sigaction(number, &action, NULL) == 0);
}

/* A handler for guests that only want to know how often it ran. */
static volatile int signals_seen;
static inline void count_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    EXPECT(info->si_signo == number);
    signals_seen = signals_seen + 1;
}

static inline sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void mask_signal(int how, int number)
{
    sigset_t set = only(number);
    EXPECT(pthread_sigmask(how, &set, NULL) == 0);
}

static inline bool is_blocked(int number)
{
    sigset_t set;
    EXPECT(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, number);
}

/* SIGALRM at this period; 0 stops it. */
static inline void alarm_every(long microseconds)
{
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    EXPECT(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

/* Anonymous memory if `fd` is -1. */
static inline char *map(long size, int protection, int flags, int fd)
{
    void *start = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    EXPECT(start != MAP_FAILED);
    return (char *)start;
}

/* A read that the compiler cannot answer from what it saw written. */
static inline char peek(const char *address)
{
    return *(const volatile char *)address;
}

static inline int create_file(const char *name, long size)
{
    int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0700);
    EXPECT(fd >= 0 && ftruncate(fd, size) == 0);
    return fd;
}

/* Returns the length, and ends the text with a zero. */
static inline long read_file(const char *name, char *text, long size)
{
    int fd = open(name, O_RDONLY);
    long length = read(fd, text, size - 1);
    EXPECT(length >= 0 && close(fd) == 0);
    text[length] = 0;
    return length;
}

/* The child's exit status, or minus the signal that killed it. */
static inline int wait_for(pid_t child)
{
    int status;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result;
    EXPECT(pthread_join(thread, &result) == 0);
    return result;
}

enum { FUNCTION_SIZE = 6 };

/* mov eax, value; ret */
static inline void write_function(char *code, int value)
{
    code[0] = (char)0xb8;
    memcpy(code + 1, &value, sizeof value);
    code[5] = (char)0xc3;
    __asm__ volatile("" : : "r"(code) : "memory");
}

static inline int call(const char *code)
{
    return ((int (*)(void))code)();
}

#endif
