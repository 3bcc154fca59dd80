/* Masks, gathers, scatters and compressing stores.
 * @needs avx512f
 * @link -mavx512f */
#include "guest.h"

#include <immintrin.h>

int table[256], kept[16];

int main(void)
{
    __m512i sum = _mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int i = 0; i < 200000; i++) {
        __m512i index = _mm512_and_epi32(sum, _mm512_set1_epi32(255));
        __m512i found = _mm512_i32gather_epi32(index, table, 4);
        __mmask16 larger = _mm512_cmpgt_epi32_mask(sum, found);
        sum = _mm512_add_epi32(_mm512_rol_epi32(sum, 5), _mm512_set1_epi32(i));
        _mm512_mask_i32scatter_epi32(table, larger, index, sum, 4);
        _mm512_mask_compressstoreu_epi32(kept, larger, found);
    }
    printf("%d %d %d\n", _mm512_reduce_or_epi32(sum), table[7], kept[0]);
}
