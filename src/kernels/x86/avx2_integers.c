/* 8-bit codes: their products, and the way from floats and back. */
#include "kernels/decode.h"
#include "kernels/x86/avx2.h"

enum { BYTE_PRODUCTS_ARE_EXACT = false };

INLINE __m256i add_byte_products(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
    __m256i pairs = _mm256_maddubs_epi16(unsigned_bytes, signed_bytes);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

#include "kernels/x86/avx2_integer_product.h"

static void widen_range(const float *values, size_t count, float range[2]) {
    enum { VECTORS = 2, STEP = VECTORS * LANES };
    __m256 lowest[VECTORS], highest[VECTORS];
    size_t done = 0;
    lowest[0] = lowest[1] = _mm256_set1_ps(range[0]);
    highest[0] = highest[1] = _mm256_set1_ps(range[1]);
    for (; done + STEP <= count; done += STEP) {
        UNROLL for (size_t v = 0; v < VECTORS; v++) {
            __m256 x = _mm256_loadu_ps(values + done + v * LANES);
            lowest[v] = _mm256_min_ps(x, lowest[v]);
            highest[v] = _mm256_max_ps(x, highest[v]);
        }
    }
    float ends[STEP], low = range[0], high = range[1];
    _mm256_storeu_ps(ends, _mm256_min_ps(lowest[0], lowest[1]));
    _mm256_storeu_ps(ends + LANES, _mm256_max_ps(highest[0], highest[1]));
    for (size_t i = 0; i < LANES; i++) {
        low = HX_MIN(ends[i], low);
        high = HX_MAX(ends[LANES + i], high);
    }
    for (; done < count; done++) {
        low = HX_MIN(values[done], low);
        high = HX_MAX(values[done], high);
    }
    range[0] = low;
    range[1] = high;
}

/* Packing saturates, so only what would overflow an integer is held back before. */
INLINE __m256i codes_of(__m256 values, hx_coding coding) {
    __m256 centred = _mm256_min_ps(_mm256_set1_ps(UINT8_MAX), _mm256_div_ps(values, _mm256_set1_ps(coding.scale)));
    return _mm256_add_epi32(_mm256_cvtps_epi32(centred), _mm256_set1_epi32(coding.zero));
}

INLINE __m128i packed_codes(const float *values, size_t left, hx_coding coding) {
    __m256i first = codes_of(load_part(values, left), coding);
    __m256i second = left > LANES ? codes_of(load_part(values + LANES, left - LANES), coding) : first;
    __m256i halves = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), 0xD8);
    return _mm_packus_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

static void round_to_codes(const float *values, size_t count, hx_coding coding, uint8_t *codes) {
    enum { STEP = 2 * LANES };
    size_t done = 0;
    for (; done + STEP <= count; done += STEP)
        _mm_storeu_si128((__m128i *)(codes + done), packed_codes(values + done, STEP, coding));
    if (done < count) {
        __m128i last = packed_codes(values + done, count - done, coding);
        memcpy(codes + done, &last, count - done);
    }
}

void hx_install_avx2_integers(hx_kernels *kernels) {
    kernels->multiply_integers = multiply_integers;
    kernels->widen_range = widen_range;
    kernels->round_to_codes = round_to_codes;
    kernels->decode = decode;
}
