/* Attention over one tile, in plain C. */
#include <math.h>

#include "kernels/kernels.h"
#include "tensor/half.h"

static inline float element(hx_type type, const void *tile, size_t index) {
    if (type == HX_I8)
        return (float)((const int8_t *)tile)[index];
    return type == HX_F16 ? hx_f16_to_float(((const uint16_t *)tile)[index]) : ((const float *)tile)[index];
}

static uint16_t clamped_f16(float value) {
    return hx_float_to_f16(fabsf(value) > HX_F16_MAX ? copysignf(HX_F16_MAX, value) : value);
}

static void store_f16(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                      void *value_tile) {
    for (size_t i = 0; i < head_size; i++) {
        ((uint16_t *)key_tile)[i * HX_TILE_POSITIONS + position] = clamped_f16(key[i]);
        ((uint16_t *)value_tile)[position * head_size + i] = clamped_f16(value[i]);
    }
}

static void store_f32(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                      void *value_tile) {
    for (size_t i = 0; i < head_size; i++)
        ((float *)key_tile)[i * HX_TILE_POSITIONS + position] = key[i];
    memcpy((float *)value_tile + position * head_size, value, head_size * sizeof *value);
}

/* Returns the scale. A NaN or infinity spoils it, and so the result. */
static float round_head(const float *head, size_t head_size, int8_t *codes, size_t stride) {
    float largest = 0;
    for (size_t i = 0; i < head_size; i++)
        largest = fabsf(head[i]) > largest || isnan(head[i]) ? fabsf(head[i]) : largest;
    float scale = largest / INT8_MAX;
    bool has_codes = isnormal(scale);
    for (size_t i = 0; i < head_size; i++)
        codes[i * stride] = (int8_t)(has_codes ? head[i] * (1 / scale) + copysignf(0.5F, head[i]) : 0);
    return scale;
}

static void store_i8(const float *key, const float *value, size_t head_size, size_t position, void *key_tile,
                     void *value_tile) {
    hx_tile_scales(key_tile, head_size)[position] =
        round_head(key, head_size, (int8_t *)key_tile + position, HX_TILE_POSITIONS);
    hx_tile_scales(value_tile, head_size)[position] =
        round_head(value, head_size, (int8_t *)value_tile + position * head_size, 1);
}

/* The Walsh-Hadamard transform, over parts of the largest power of two that divides the head. */
static void spread(float *head, size_t head_size) {
    size_t part = head_size & -head_size;
    for (size_t half = 1; half < part; half *= 2)
        for (float *pairs = head; pairs < head + head_size; pairs += 2 * half)
            for (size_t i = 0; i < half; i++) {
                float first = pairs[i], second = pairs[i + half];
                pairs[i] = first + second;
                pairs[i + half] = first - second;
            }
    float scale = 1 / sqrtf((float)part);
    for (size_t i = 0; i < head_size; i++)
        head[i] *= scale;
}

static void scale_scores(const hx_tile_job *job) {
    const float *scales = hx_tile_scales(job->tile, job->head_size);
    for (size_t row = 0; row < job->rows; row++)
        for (size_t position = 0; position < HX_TILE_POSITIONS; position++)
            job->scores[row * job->score_stride + position] *= scales[position];
}

static inline void score(hx_type type, const hx_tile_job *job) {
    for (size_t row = 0; row < job->rows; row++)
        memset(job->scores + row * job->score_stride, 0, HX_TILE_POSITIONS * sizeof(float));
    for (size_t i = 0; i < job->head_size; i++) {
        float keys[HX_TILE_POSITIONS];
        for (size_t position = 0; position < HX_TILE_POSITIONS; position++)
            keys[position] = element(type, job->tile, i * HX_TILE_POSITIONS + position);
        for (size_t row = 0; row < job->rows; row++) {
            float query = job->heads[row * job->head_size + i], *scores = job->scores + row * job->score_stride;
            for (size_t position = 0; position < HX_TILE_POSITIONS; position++)
                scores[position] += query * keys[position];
        }
    }
}

static inline void mix(hx_type type, const hx_tile_job *job) {
    for (size_t position = job->first; position < job->end; position++)
        for (size_t start = 0; start < job->head_size; start += HX_HEAD_STEP) {
            float values[HX_HEAD_STEP];
            for (size_t i = 0; i < HX_HEAD_STEP; i++)
                values[i] = element(type, job->tile, position * job->head_size + start + i);
            for (size_t row = 0; row < job->rows; row++) {
                float weight = job->scores[row * job->score_stride + position];
                for (size_t i = 0; i < HX_HEAD_STEP; i++)
                    job->heads[row * job->head_size + start + i] += weight * values[i];
            }
        }
}

#include "kernels/tile_products.h"

static float exponentiate(float *scores, size_t count, float *max) {
    float largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        largest = scores[i] > largest ? scores[i] : largest;
    for (size_t i = 0; i < count; i++) {
        scores[i] = expf(scores[i] - largest);
        sum += scores[i];
    }
    *max = largest;
    return sum;
}

void hx_install_c_attention(hx_kernels *kernels) {
    install_tile_products(kernels);
    kernels->cache[HX_F16].store = store_f16;
    kernels->cache[HX_F32].store = store_f32;
    kernels->cache[HX_I8].store = store_i8;
    kernels->cache[HX_I8].spread = spread;
    kernels->exponentiate = exponentiate;
}
