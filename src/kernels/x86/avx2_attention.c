/* Attention over one tile. Up to three query rows share each read of the keys and values. */
#include <math.h>

#include "kernels/x86/avx2.h"
#include "tensor/half.h"

enum { ROWS = 3, VECTORS = HX_TILE_POSITIONS / LANES };

INLINE size_t element_bytes(hx_type type) {
    return type == HX_I8 ? 1 : type == HX_F16 ? 2 : 4;
}

INLINE __m256 load_stored(hx_type type, const uint8_t *array, size_t index) {
    return type == HX_I8 ? _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)(array + index))))
                         : load_floats(type, array, index);
}

INLINE __m128i clamped_f16(const float *values) {
    __m256 clamped = _mm256_min_ps(_mm256_set1_ps(HX_F16_MAX), _mm256_loadu_ps(values));
    return _mm256_cvtps_ph(_mm256_max_ps(_mm256_set1_ps(-HX_F16_MAX), clamped), _MM_FROUND_TO_NEAREST_INT);
}

static void store_f16(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                      void *value_tile) {
    for (size_t start = 0; start < head_size; start += LANES) {
        uint16_t keys[LANES];
        _mm_storeu_si128((__m128i *)keys, clamped_f16(key + start));
        UNROLL for (size_t i = 0; i < LANES; i++) {
            ((uint16_t *)key_tile)[(start + i) * HX_TILE_POSITIONS + position] = keys[i];
        }
        _mm_storeu_si128((__m128i *)((uint16_t *)value_tile + position * head_size + start),
                         clamped_f16(value + start));
    }
}

/* Both steps are one small matrix product: output[row][0 to 8 * vectors] += factors[row][i] * matrix[i][...]. */
typedef struct small_product {
    const float *factors;
    size_t factor_stride;
    const uint8_t *matrix, *upcoming;
    size_t matrix_stride; /* in bytes */
    size_t first, end;
    float *output;
    size_t output_stride;
} small_product;

INLINE void multiply_rows(hx_type type, const small_product *product, size_t first_row, size_t rows, size_t vectors,
                          bool accumulate) {
    const float *factors = product->factors + first_row * product->factor_stride;
    float *output = product->output + first_row * product->output_stride;
    __m256 sums[ROWS][VECTORS];
    UNROLL for (size_t i = 0; i < rows * vectors; i++) {
        float *sum = output + i / vectors * product->output_stride + i % vectors * LANES;
        sums[i / vectors][i % vectors] = accumulate ? _mm256_loadu_ps(sum) : _mm256_setzero_ps();
    }
    for (size_t i = product->first; i < product->end; i++) {
        __m256 factor[ROWS];
        prefetch(product->upcoming, i * product->matrix_stride, vectors * LANES * element_bytes(type));
        UNROLL for (size_t row = 0; row < rows; row++) {
            factor[row] = _mm256_set1_ps(factors[row * product->factor_stride + i]);
        }
        UNROLL for (size_t v = 0; v < vectors; v++) {
            __m256 stored = load_stored(type, product->matrix + i * product->matrix_stride, v * LANES);
            PIN(stored);
            UNROLL for (size_t row = 0; row < rows; row++) {
                sums[row][v] = _mm256_fmadd_ps(stored, factor[row], sums[row][v]);
            }
        }
    }
    UNROLL for (size_t i = 0; i < rows * vectors; i++) {
        _mm256_storeu_ps(output + i / vectors * product->output_stride + i % vectors * LANES,
                         sums[i / vectors][i % vectors]);
    }
}

INLINE void multiply_all_rows(hx_type type, const small_product *product, size_t rows, size_t vectors,
                              bool accumulate) {
    size_t row = 0;
    for (; rows - row >= ROWS && rows - row != 4; row += ROWS)
        multiply_rows(type, product, row, ROWS, vectors, accumulate);
    for (; rows - row >= 2; row += 2)
        multiply_rows(type, product, row, 2, vectors, accumulate);
    if (row < rows)
        multiply_rows(type, product, row, 1, vectors, accumulate);
}

INLINE void score(hx_type type, const hx_tile_job *job) {
    small_product product = {
        .factors = job->heads,
        .factor_stride = job->head_size,
        .matrix = job->tile,
        .upcoming = job->next_tile,
        .matrix_stride = HX_TILE_POSITIONS * element_bytes(type),
        .end = job->head_size,
        .output = job->scores,
        .output_stride = job->score_stride,
    };
    multiply_all_rows(type, &product, job->rows, VECTORS, false);
}

INLINE void mix(hx_type type, const hx_tile_job *job) {
    for (size_t start = 0; start < job->head_size;) {
        small_product product = {
            .factors = job->scores,
            .factor_stride = job->score_stride,
            .matrix = (const uint8_t *)job->tile + start * element_bytes(type),
            .upcoming = (const uint8_t *)job->next_tile + start * element_bytes(type),
            .matrix_stride = job->head_size * element_bytes(type),
            .first = job->first,
            .end = job->end,
            .output = job->heads + start,
            .output_stride = job->head_size,
        };
        if (job->head_size - start >= (size_t)VECTORS * LANES) {
            multiply_all_rows(type, &product, job->rows, VECTORS, true);
            start += (size_t)VECTORS * LANES;
        } else {
            multiply_all_rows(type, &product, job->rows, 1, true);
            start += LANES;
        }
    }
}

static void score_f16(const hx_tile_job *job) {
    score(HX_F16, job);
}

static void score_f32(const hx_tile_job *job) {
    score(HX_F32, job);
}

INLINE void scale_scores(const hx_tile_job *job) {
    const float *scales = hx_tile_scales(job->tile, job->head_size);
    for (size_t row = 0; row < job->rows; row++) {
        float *scores = job->scores + row * job->score_stride;
        UNROLL for (size_t i = 0; i < HX_TILE_POSITIONS; i += LANES) {
            _mm256_storeu_ps(scores + i, _mm256_mul_ps(_mm256_loadu_ps(scores + i), _mm256_loadu_ps(scales + i)));
        }
    }
    prefetch(job->next_tile, HX_TILE_POSITIONS * job->head_size, HX_TILE_POSITIONS * sizeof *scales);
}

static void score_i8(const hx_tile_job *job) {
    score(HX_I8, job);
    scale_scores(job);
}

static void mix_i8(const hx_tile_job *job) {
    scale_scores(job);
    mix(HX_I8, job);
}

static void spread(float *head, size_t head_size) {
    size_t part = head_size & -head_size;
    __m256 scale = _mm256_set1_ps(1 / sqrtf((float)part));
    for (float *at = head; at < head + head_size; at += LANES) {
        __m256 x = _mm256_mul_ps(_mm256_loadu_ps(at), scale);
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), _mm256_permute_ps(x, 0xB1));
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(x, 0x4E));
        x = _mm256_fmadd_ps(x, _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1), _mm256_permute2f128_ps(x, x, 1));
        _mm256_storeu_ps(at, x);
    }
    for (size_t half = LANES; half < part; half *= 2)
        for (float *pairs = head; pairs < head + head_size; pairs += 2 * half)
            for (float *at = pairs; at < pairs + half; at += LANES) {
                __m256 first = _mm256_loadu_ps(at), second = _mm256_loadu_ps(at + half);
                _mm256_storeu_ps(at, _mm256_add_ps(first, second));
                _mm256_storeu_ps(at + half, _mm256_sub_ps(first, second));
            }
}

static void mix_f16(const hx_tile_job *job) {
    mix(HX_F16, job);
}

static void mix_f32(const hx_tile_job *job) {
    mix(HX_F32, job);
}

static float exponentiate(float *scores, size_t count, float *max) {
    __m256 largest = _mm256_set1_ps(-INFINITY), sums = _mm256_setzero_ps();
    for (size_t i = 0; i < count; i += (size_t)2 * LANES)
        largest =
            _mm256_max_ps(_mm256_max_ps(_mm256_loadu_ps(scores + i), _mm256_loadu_ps(scores + i + LANES)), largest);
    largest = _mm256_max_ps(largest, _mm256_permute2f128_ps(largest, largest, 1));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0x4E));
    largest = _mm256_max_ps(largest, _mm256_permute_ps(largest, 0xB1));
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i += LANES) {
        __m256 weights = exponential(_mm256_sub_ps(_mm256_loadu_ps(scores + i), largest));
        _mm256_storeu_ps(scores + i, weights);
        sums = _mm256_add_ps(sums, weights);
    }
    *max = _mm256_cvtss_f32(largest);
    return sum_of_lanes(sums);
}

void hx_install_avx2_attention(hx_kernels *kernels) {
    kernels->cache[HX_F16] = (hx_cache_kernels){store_f16, score_f16, mix_f16, NULL};
    kernels->cache[HX_F32].score = score_f32;
    kernels->cache[HX_F32].mix = mix_f32;
    kernels->cache[HX_I8].score = score_i8;
    kernels->cache[HX_I8].mix = mix_i8;
    kernels->cache[HX_I8].spread = spread;
    kernels->exponentiate = exponentiate;
}
