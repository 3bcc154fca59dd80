/* For guests without a libc, whose instructions can be counted by hand. N is the number of loops. */
#include <sys/syscall.h>

#define SIGILL 4
#define SIGTRAP 5
#define SIGFPE 8
#define SIGUSR1 10
#define SIGSEGV 11

/* Places in the ucontext, which a handler gets in rdx. */
#define UC_RBX 128
#define UC_RCX 152
#define UC_RSP 160
#define UC_RIP 168
#define UC_RFLAGS 176
/* The faulting address in the siginfo, which it gets in rsi. */
#define SI_ADDR 16

/* 3 instructions */
.macro exit status
    mov $SYS_exit_group, %eax
    mov $\status, %edi
    syscall
.endm

/* 13 instructions, and 2 more each time the handler returns */
.macro on_signal number, handler
    push $0
    lea restorer(%rip), %rax
    push %rax
    push $0x44000004 /* SA_NODEFER, SA_RESTORER, SA_SIGINFO */
    lea \handler(%rip), %rax
    push %rax
    mov $\number, %edi
    mov %rsp, %rsi
    xor %edx, %edx
    mov $8, %r10d
    mov $SYS_rt_sigaction, %eax
    syscall
    add $32, %rsp
.endm

/* 5 instructions */
.macro protect page, protection
    lea \page(%rip), %rdi
    mov $4096, %esi
    mov $\protection, %edx
    mov $SYS_mprotect, %eax
    syscall
.endm

    .section .note.GNU-stack, "", @progbits
    .text
    .globl _start
restorer:
    mov $SYS_rt_sigreturn, %eax
    syscall
fail:
    exit 1
