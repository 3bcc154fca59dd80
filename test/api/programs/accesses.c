/* Runs instructions that touch an arena, each in a routine of its own.
 *
 * With an argument it finds by experiment what each one really touches: a byte is written if it
 * changes, and read if changing it beforehand changes the outcome. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 512, ANY = 0, AVX2 = 1, AVX512 = 2 };

_Alignas(64) uint8_t arena[SIZE];
const int32_t dwords[16] = {0, 9, -4, 3, 20, 7, 30, 12, -9, 15, 2, 26, -1, 18, 5, 33};
const int64_t qwords[8] = {2, -3, 11, 6, 20, -7, 0, 15};
const int32_t signs[8] = {-1, 0, 0, -1, -1, -1, 0, 0};
struct {
    uint64_t rax, flags;
    uint8_t ymm0[32], upper[32];
} outcome;
uint64_t saved_rsp;

/* A case starts with rbx, rsp, rsi and rdi in the arena, fs at its start, and ends at r15. */
#define CASES(X)                                                                             \
    X(plain, ANY, "movzwl 6(%rbx,%rcx,8), %eax")                                             \
    X(modify, ANY, "add %edx, -9(%rbx)")                                                     \
    X(address32, ANY, "mov 4(%ebx), %eax")                                                   \
    X(absolute, ANY, "movabs %al, arena+17")                                                 \
    X(rip_read, ANY, "mov arena+40(%rip), %rax")                                             \
    X(rip_immediate, ANY, "movl $0x7f7f7f7f, arena+44(%rip)")                                \
    X(fs_absolute, ANY, "mov %fs:40, %rax")                                                  \
    X(fs_indexed, ANY, "mov %dx, %fs:8(,%rcx,4)")                                            \
    X(push, ANY, "push %rdx")                                                                \
    X(push16, ANY, "push %dx")                                                               \
    X(push_memory, ANY, "pushq 24(%rsp)")                                                    \
    X(pop, ANY, "pop %rax")                                                                  \
    X(pop_memory, ANY, "popq 24(%rsp)")                                                      \
    X(call, ANY, "call 1f; 1:")                                                              \
    X(leave, ANY, "lea 32(%rbx), %rbp; leave; mov %rbp, %rax")                               \
    X(xlat, ANY, "mov $0xf05, %eax; xlat")                                                   \
    X(bit_test, ANY, "mov $-100, %rdx; btc %rdx, (%rbx)")                                    \
    X(movs, ANY, "movsw")                                                                    \
    X(cmps, ANY, "cmpsl")                                                                    \
    X(lods_fs, ANY, "mov $24, %esi; lodsq %fs:(%rsi), %rax")                                 \
    X(rep_movs, ANY, "rep movsq")                                                            \
    X(rep_backwards, ANY, "mov %rdx, %rax; std; rep stosl; cld")                             \
    X(rep_none, ANY, "xor %ecx, %ecx; rep movsb")                                            \
    X(repe_cmps, ANY, "repe cmpsb")                                                          \
    X(vector, ANY, "movups 3(%rbx), %xmm0")                                                  \
    X(mask_bytes, ANY, "movups signs, %xmm1; pcmpeqb %xmm0, %xmm0; maskmovdqu %xmm1, %xmm0") \
    X(mask_load, AVX2, "vmovups signs, %ymm1; vmaskmovps (%rbx), %ymm1, %ymm0")              \
    X(mask_store, AVX2, "vmovups signs, %ymm1; vpmaskmovq %ymm0, %ymm1, (%rbx)")             \
    X(gather, AVX2,                                                                          \
      "vmovups signs, %ymm1; vmovups dwords, %ymm2;"                                         \
      "vpgatherdd %ymm1, 4(%rbx,%ymm2,4), %ymm0")                                            \
    X(gather_wide, AVX2,                                                                     \
      "vmovups signs, %ymm1; vmovups dwords, %ymm2;"                                         \
      "vgatherdpd %ymm1, (%rbx,%xmm2,8), %ymm0")                                             \
    X(gather_narrow, AVX2,                                                                   \
      "vmovups signs, %ymm1; vmovups qwords, %ymm2;"                                         \
      "vpgatherqd %xmm1, (%rbx,%ymm2,4), %xmm0")                                             \
    X(opmask_load, AVX512, "vmovdqu16 (%rbx), %zmm0{%k1}{z}")                                \
    X(opmask_store, AVX512, "vmovdqu8 %zmm0, 64(%rbx){%k1}")                                 \
    X(opmask_widen, AVX512, "vpmovzxbd (%rbx), %zmm0{%k1}")                                  \
    X(opmask_narrow, AVX512, "vpmovqw %zmm0, (%rbx){%k1}")                                   \
    X(broadcast, AVX512, "vpord 8(%rbx){1to16}, %zmm0, %zmm0{%k1}")                          \
    X(compress, AVX512, "vpcompressd %zmm0, (%rbx){%k1}")                                    \
    X(expand, AVX512, "vpexpandq (%rbx), %zmm0{%k1}")                                        \
    X(gather512, AVX512, "vmovups qwords, %zmm18; vpgatherqq (%rbx,%zmm18,8), %zmm0{%k1}")   \
    X(scatter, AVX512, "vmovups dwords, %zmm2; vpscatterdd %zmm0, (%rbx,%zmm2,4){%k1}")

#define BEFORE_ANY "pxor %xmm0, %xmm0"
#define BEFORE_AVX2 "vzeroall"
#define BEFORE_AVX512 "vzeroall; movabs $0x80000ff0c0016b2d, %r8; kmovq %r8, %k1"
#define AFTER_ANY "movups %xmm0, outcome+16"
#define AFTER_AVX2 "vmovups %ymm0, outcome+16"
#define AFTER_AVX512 "vmovups %zmm0, outcome+16"
#define DEFINE(name, level, code)                                                    \
    void case_##name(void);                                                          \
    __asm__(".text; .type case_" #name ", @function; case_" #name ":" BEFORE_##level \
            ";" code ";" AFTER_##level "; jmp *%r15; .size case_" #name ", . - case_" #name);
CASES(DEFINE)

void enter(void (*routine)(void));
__asm__(".text; .type enter, @function; enter: push %rbx; push %rbp; push %r14; push %r15;"
        "mov %rsp, saved_rsp; rdfsbase %r14; mov %rdi, %r11; mov $1f, %r15d;"
        "mov $arena, %eax; wrfsbase %rax; lea 128(%rax), %rbx; lea 256(%rax), %rsp;"
        "lea 320(%rax), %rsi; lea 400(%rax), %rdi; mov $3, %ecx;"
        "movabs $0x0101010101010101, %rdx; xor %eax, %eax; jmp *%r11;"
        "1: mov saved_rsp, %rsp; wrfsbase %r14; mov %rax, outcome; pushfq; popq outcome+8;"
        "pop %r15; pop %r14; pop %rbp; pop %rbx; ret; .size enter, . - enter");

static void print_set(const char *name, const char *kind, const uint8_t *set)
{
    printf("%s %s", name, kind);
    for (int i = 0; i < SIZE; i++)
        if (set[i])
            printf(" %d", i);
    printf("\n");
}

static void measure(const char *name, void (*routine)(void))
{
    uint8_t written[SIZE] = {0}, read[SIZE] = {0}, usual[SIZE], usual_outcome[sizeof(outcome)];
    for (int seed = 1; seed <= 3; seed++) {
        for (int i = 0; i < SIZE; i++)
            usual[i] = arena[i] = i * (2 * seed + 1) + 37 * seed + i / 256;
        enter(routine);
        for (int i = 0; i < SIZE; i++)
            written[i] |= arena[i] != usual[i];
    }
    for (int flipped = -1; flipped < SIZE; flipped++) {
        memset(arena, 0x22, SIZE);
        if (flipped >= 0)
            arena[flipped] ^= 1;
        enter(routine);
        if (flipped < 0) {
            memcpy(usual, arena, SIZE);
            memcpy(usual_outcome, &outcome, sizeof(outcome));
            continue;
        }
        read[flipped] = memcmp(usual_outcome, &outcome, sizeof(outcome)) != 0;
        for (int i = 0; i < SIZE; i++)
            read[flipped] |= written[i] && arena[i] != usual[i];
    }
    print_set(name, "R", read);
    print_set(name, "W", written);
}

static void run(const char *name, void (*routine)(void), int level, int measuring)
{
    if ((level == AVX2 && !__builtin_cpu_supports("avx2")) ||
        (level == AVX512 && !__builtin_cpu_supports("avx512bw")))
        return;
    memset(arena, 0x22, SIZE);
    if (measuring)
        measure(name, routine);
    else
        enter(routine);
}

int main(int argc, char **argv)
{
    (void)argv;
#define RUN(name, level, code) run("case_" #name, case_##name, level, argc > 1);
    CASES(RUN)
    return 0;
}
