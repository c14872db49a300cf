/* What a GGUF file is to hold: its keys, and where each tensor's values come from. */
#ifndef HX_CONVERT_PLAN_H
#define HX_CONVERT_PLAN_H

#include "formats/gguf_writer.h"
#include "graph/graph.h"
#include "models/config.h"

typedef struct hx_planned_tensor {
    const char *name;
    size_t layer;
    hx_shape shape;
    bool is_matrix; /* of a linear layer or an embedding; others stay F32 */
    hx_type type;

    /* Its rows are those of the parts, which are equally large, one after another. */
    const hx_stored_matrix *parts;
    size_t part_count;
    const size_t *row_order, *column_order; /* which of the source's each one is; NULL for the same */
    enum { HX_VALUES_KEPT, HX_VALUES_SCALED, HX_VALUES_NEGATIVE_EXP } change;
    float addend, factor; /* scaled: (value + addend) * factor */
} hx_planned_tensor;

/* Set the first two members and zero the rest. */
typedef struct hx_gguf_plan {
    const hx_model_files *files;
    const hearth_options *options;
    hx_gguf_writer writer;
    hx_planned_tensor *tensors;
    size_t count, capacity;
    size_t vocabulary, experts;
    size_t width; /* of a folder's hidden states */
    bool is_headless;
    hx_arena arena;
} hx_gguf_plan;

/* Each adds the architecture's keys and the tensors. The first keeps the source's tokenizer keys too, unless the
 * options replace them. */
hearth_error *hx_plan_from_gguf(hx_gguf_plan *plan);
hearth_error *hx_plan_from_folder(hx_gguf_plan *plan);
void hx_gguf_plan_free(hx_gguf_plan *plan);

static inline size_t hx_planned_columns(const hx_planned_tensor *tensor) {
    return tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

/* For the planners. */

/* Copies the name and the parts. NULL without memory; else it lasts until the next is added. */
hx_planned_tensor *hx_plan_add(hx_gguf_plan *plan, const char *name, hx_shape shape, const hx_stored_matrix *parts,
                               size_t part_count);
/* The keys of a decoder, and the tensors that hold settings. */
hearth_error *hx_plan_settings(hx_gguf_plan *plan, const hx_decoder_config *config);

#endif
