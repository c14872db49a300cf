/* The arrays that an evaluation needs, each after its operands. An array's `place` is its index here, and its value in
 * the graph. */
#ifndef HX_ARRAYS_WALK_H
#define HX_ARRAYS_WALK_H

#include "arrays/array.h"

typedef struct hx_array_list {
    hearth_array **items;
    size_t count, capacity;
} hx_array_list;

typedef struct hx_array_walk {
    hx_array_list arrays;
    hx_array_list outputs; /* the wanted ones that are still to be computed, each once */
} hx_array_walk;

static inline bool hx_array_is_step(const hearth_array *array) {
    return array->step.op != HX_OP_NONE && !array->tensor.data;
}

/* Whether they are weights made from arrays that are still to be computed. A walk goes on through such weights alone.
 */
bool hx_array_weights_wait(const hearth_array *array);

/* Free the walk after a failure too. */
hearth_error *hx_array_walk_from(hearth_array *const *wanted, size_t count, hx_array_walk *walk);
/* Bytes that two walks share only if they make the same graph. No shape is among them, and no data. */
void hx_array_walk_write_key(const hx_array_walk *walk, hx_buffer *key);
/* All data becomes inputs, even a reshape's sizes, so one graph serves a cache that grows. */
void hx_array_walk_build_graph(const hx_array_walk *walk, hx_graph *graph);
void hx_array_walk_free(hx_array_walk *walk);

#endif
