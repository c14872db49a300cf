/* Attention over one tile. */
#include "kernels/x86/avx512_vector.h"

enum { MOST_ROWS = 8 };

INLINE vector load_stored(hx_type type, const uint8_t *array, size_t index, size_t width) {
    __mmask16 lanes = first_wide_lanes(width);
    if (type == HX_I8)
        return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(lanes, array + index)));
    if (width >= WIDE_LANES)
        return load_wide_floats(type, array, index);
    return _mm512_zextps256_ps512(load_floats(type, array, index));
}

#include "kernels/vector/attention.h"

void hx_install_avx512_attention(hx_kernels *kernels) {
    install_tile_products(kernels);
}
