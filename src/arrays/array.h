/* A lazy array is data, weights, or one step from other arrays. Arrays are counted references, without cycles. */
#ifndef HX_ARRAYS_ARRAY_H
#define HX_ARRAYS_ARRAY_H

#include <stdatomic.h>

#include "arrays/step.h"
#include "arrays/table.h"
#include "hearth_array.h"

/* What plans know of an array of weights. They hold on to this, so that its address stays unique, but not to the
 * array, whose memory then goes as soon as its user has done with it. */
typedef struct hx_array_weights {
    atomic_size_t references;
    atomic_bool is_gone;
    hx_type type;
    hx_stored_matrix stored; /* without its pointers: the operands are the data, and any scales and offsets */
    void *packed;            /* optional pages with the provider's form. Once they are there, the operands go */
    size_t packed_size;
} hx_array_weights;

struct hearth_array {
    atomic_size_t references;
    hearth_array_context *context; /* NULL in the failed arrays that are static */
    hearth_error *error;

    hx_tensor tensor; /* the data is NULL until it is known */
    hearth_tensor view;
    int64_t view_shape[HX_MAX_RANK];
    hearth_release_callback *release;
    void *release_user;

    hx_array_weights *weights;
    hx_table table;
    hx_step step;

    uint64_t walk; /* the last one that met it */
    size_t place;  /* in that walk */
    hearth_array *next_dead;
    size_t operand_count;
    hearth_array *operands[]; /* an optional one may be NULL */
};

/* Failed arrays that need no memory and no context. */
extern hearth_array hx_array_without_memory, hx_array_without_context, hx_array_without_operand;

static inline bool hx_array_has_failed(const hearth_array *array) {
    return !array->context || array->error;
}

/* A lent array that holds on to these operands, or else a failed one. */
hearth_array *hx_array_create(hearth_array_context *context, hearth_array *const *operands, size_t count);
/* Gives the array back as a result, which outlasts the caller's own reference. */
hearth_array *hx_array_lend(hearth_array *array);
/* Takes `error` over. */
hearth_array *hx_array_fail(hearth_array_context *context, hearth_error *error);
void hx_array_drop_operands(hearth_array *array);
/* Takes over `data`, from hx_alloc, and lets go of the operands. */
void hx_array_settle(hearth_array *array, void *data);

void hx_array_weights_release(hx_array_weights *weights);

#endif
