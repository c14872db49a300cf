/* The results of a task as they are gathered: a row of values for each input, or why it has none. */
#ifndef HX_TASKS_BATCH_H
#define HX_TASKS_BATCH_H

#include "base/arena.h"

/* A zeroed batch may be freed. */
typedef struct hx_batch {
    size_t count, width;
    float *values;             /* [count][width] */
    size_t *tokens;            /* [count] */
    hearth_error **errors;     /* [count] */
    const char *const *labels; /* [width], if the rows are classified */
    bool is_ranked;
    hx_arena arena; /* holds the arrays, and whatever else must last as long */
} hx_batch;

hearth_error *hx_batch_start(hx_batch *batch, size_t count, size_t width);
/* Keeps an error that is the fault of the row's input, and passes any other on. Takes NULL. */
hearth_error *hx_batch_blame(hx_batch *batch, size_t row, hearth_error *error);
/* Copies it all into one block, for hx_free. */
hearth_error *hx_batch_publish(const hx_batch *batch, hearth_rows **rows);
void hx_batch_free(hx_batch *batch);

static inline float *hx_batch_row(const hx_batch *batch, size_t row) {
    return batch->values + row * batch->width;
}

/* Replaces the values with probabilities in proportion to exp(scale * value). */
void hx_softmax(float *values, size_t count, double scale);

#endif
