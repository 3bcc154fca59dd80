/* A gather and a masked store that each leave elements out. */
    .globl _start
_start:
    lea data(%rip), %rsi
load_indexes:
    vmovdqu indexes(%rip), %xmm1
load_mask:
    vmovdqu mask(%rip), %xmm2
store:
    vmaskmovps %xmm1, %xmm2, (%rsi)
gather:
    vpgatherdd %xmm2, (%rsi, %xmm1, 4), %xmm0
    vmaskmovps %xmm1, %xmm2, (%rsi) /* the gather has cleared the mask */
    mov $60, %eax
    xor %edi, %edi
    syscall

    .data
indexes:
    .long 1, 20, 7, 3
mask:
    .long 0, -1, -1, 0
data:
    .zero 128
    .section .note.GNU-stack, "", @progbits
