/* Attention over one tile, in plain C. */
#include <math.h>

#include "kernels/kernels.h"
#include "tensor/half.h"

static inline float element(hx_type type, const void *tile, size_t index) {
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

static void score_f16(const hx_tile_job *job) {
    score(HX_F16, job);
}

static void score_f32(const hx_tile_job *job) {
    score(HX_F32, job);
}

static void mix_f16(const hx_tile_job *job) {
    mix(HX_F16, job);
}

static void mix_f32(const hx_tile_job *job) {
    mix(HX_F32, job);
}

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
    kernels->cache[HX_F16] = (hx_cache_kernels){store_f16, score_f16, mix_f16};
    kernels->cache[HX_F32] = (hx_cache_kernels){store_f32, score_f32, mix_f32};
    kernels->exponentiate = exponentiate;
}
