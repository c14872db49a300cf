/* The machine-learning operators on the CPU. */
#ifndef HX_PROVIDERS_CPU_ML_ML_H
#define HX_PROVIDERS_CPU_ML_ML_H

#include "base/memory.h"
#include "graph/ml_predictor.h"
#include "providers/cpu/cpu.h"

hx_cpu_operator hx_cpu_tree_ensemble, hx_cpu_linear_model, hx_cpu_support_vectors;
hx_cpu_operator hx_cpu_normalize_rows, hx_cpu_distances, hx_cpu_join_features;
hx_cpu_operator hx_cpu_look_up, hx_cpu_mark_category, hx_cpu_count_ngrams;
hx_cpu_operator hx_cpu_normalize_text, hx_cpu_split_text;

/* Work on the rows of the first input. Its scratch memory is the call's own, so runs in several threads never wait. */
typedef struct hx_row_work {
    void (*run)(const hx_cpu_call *call, size_t first_row, size_t end_row, void *scratch);
    size_t steps_per_row; /* roughly, to judge whether threads pay */
    size_t scratch_size;
} hx_row_work;

hearth_error *hx_cpu_work_on_rows(const hx_cpu_call *call, hx_row_work work);

#define HX_BEST_SCORE SIZE_MAX

/* Writes a predictor's outputs for one row. `scores` has room for all that it gives, and is overwritten. `label` is an
 * index, or HX_BEST_SCORE for the first of the highest scores. */
void hx_cpu_give_prediction(const hx_cpu_call *call, size_t row, double *scores, size_t label);

/* Into an F32 or F64 tensor. */
static inline void hx_set_float(const hx_tensor *tensor, size_t index, double value) {
    if (tensor->type == HX_F32)
        ((float *)tensor->data)[index] = (float)value;
    else
        ((double *)tensor->data)[index] = value;
}

#endif
