#include "kernels/x86/avx2.h"

enum { STRIP_VECTORS = 4, STRIP = STRIP_VECTORS * LANES };

/* The state's columns are independent. `left` of them remain from `first`. */
INLINE void step_columns(const hx_delta_step *step, size_t first, size_t vectors, size_t left) {
    const size_t stride = step->value_size, keys = step->key_size;
    const float *before = step->before + first, *key = step->key, *query = step->query;
    float *after = step->after + first;
    __m256 decay = _mm256_set1_ps(step->decay), changes[STRIP_VECTORS], answers[STRIP_VECTORS];
    UNROLL for (size_t v = 0; v < vectors; v++) changes[v] = answers[v] = _mm256_setzero_ps();
    for (size_t i = 0; i < keys; i++) {
        UNROLL for (size_t v = 0; v < vectors; v++) changes[v] =
            _mm256_fmadd_ps(load_part(before + i * stride + v * LANES, left), _mm256_set1_ps(key[i]), changes[v]);
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
        __m256 missed = _mm256_fnmadd_ps(changes[v], decay, load_part(step->value + first + v * LANES, left));
        changes[v] = _mm256_mul_ps(missed, _mm256_set1_ps(step->strength));
    }
    for (size_t i = 0; i < keys; i++) {
        __m256 key_part = _mm256_set1_ps(key[i]), query_part = _mm256_set1_ps(query[i]);
        UNROLL for (size_t v = 0; v < vectors; v++) {
            __m256 kept = _mm256_mul_ps(load_part(before + i * stride + v * LANES, left), decay);
            __m256 state = _mm256_fmadd_ps(key_part, changes[v], kept);
            store_part(after + i * stride + v * LANES, left, state);
            answers[v] = _mm256_fmadd_ps(state, query_part, answers[v]);
        }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) store_part(step->answer + first + v * LANES, left, answers[v]);
}

static void delta_step(const hx_delta_step *step) {
    size_t first = 0;
    for (; first + STRIP <= step->value_size; first += STRIP)
        step_columns(step, first, STRIP_VECTORS, STRIP);
    for (; first < step->value_size; first += LANES)
        step_columns(step, first, 1, step->value_size - first);
}

void hx_install_avx2_delta(hx_kernels *kernels) {
    kernels->delta_step = delta_step;
}
