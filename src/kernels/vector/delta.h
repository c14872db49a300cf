/* The delta rule, for vectors of any width. */
#ifndef HX_KERNELS_VECTOR_DELTA_H
#define HX_KERNELS_VECTOR_DELTA_H

enum { STRIP_VECTORS = 4, STRIP = STRIP_VECTORS * VECTOR_LANES };

/* The state's columns are independent. `left` of them remain from `first`. */
INLINE void step_columns(const hx_delta_step *step, size_t first, size_t vectors, size_t left) {
    const size_t stride = step->value_size, keys = step->key_size;
    const float *before = step->before + first, *key = step->key, *query = step->query;
    float *after = step->after + first;
    vector decay = V(set1)(step->decay), changes[STRIP_VECTORS], answers[STRIP_VECTORS];
    UNROLL for (size_t v = 0; v < vectors; v++) changes[v] = answers[v] = V(setzero)();
    for (size_t i = 0; i < keys; i++) {
        UNROLL for (size_t v = 0; v < vectors; v++) changes[v] =
            V(fmadd)(load_vector(before + i * stride + v * VECTOR_LANES, left), V(set1)(key[i]), changes[v]);
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
        vector missed = V(fnmadd)(changes[v], decay, load_vector(step->value + first + v * VECTOR_LANES, left));
        changes[v] = V(mul)(missed, V(set1)(step->strength));
    }
    for (size_t i = 0; i < keys; i++) {
        vector key_part = V(set1)(key[i]), query_part = V(set1)(query[i]);
        UNROLL for (size_t v = 0; v < vectors; v++) {
            vector kept = V(mul)(load_vector(before + i * stride + v * VECTOR_LANES, left), decay);
            vector state = V(fmadd)(key_part, changes[v], kept);
            store_vector(after + i * stride + v * VECTOR_LANES, left, state);
            answers[v] = V(fmadd)(state, query_part, answers[v]);
        }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) store_vector(step->answer + first + v * VECTOR_LANES, left, answers[v]);
}

static void delta_step(const hx_delta_step *step) {
    size_t first = 0;
    for (; first + STRIP <= step->value_size; first += STRIP)
        step_columns(step, first, STRIP_VECTORS, STRIP);
    for (; first < step->value_size; first += VECTOR_LANES)
        step_columns(step, first, 1, step->value_size - first);
}

#endif
