/* Brings a model's tensors into a graph by their role, checking each one's type and shape. The first failure is kept,
 * and later calls give HX_NO_VALUE, so a builder reads as the formula it is. */
#ifndef HX_MODELS_WEIGHT_READER_H
#define HX_MODELS_WEIGHT_READER_H

#include "graph/graph.h"
#include "models/config.h"

typedef struct hx_weight_reader {
    const hx_model_files *files;
    hx_graph *graph;
    const hx_decoder_config *config; /* needed to read by role */
    size_t layer;
    bool *used; /* by tensor */
    size_t parameters;
    bool quantised_any;
    hearth_error *error;
} hx_weight_reader;

/* `count` rows from `first`, of a tensor with `total` rows. */
typedef struct hx_row_range {
    size_t first, count, total;
} hx_row_range;

static inline hx_row_range hx_all_rows(size_t count) {
    return (hx_row_range){0, count, count};
}

hx_weight_reader hx_weight_reader_start(const hx_model_files *files, hx_graph *graph);
/* Float weights become `quantised`, unless that is HX_NO_TYPE or their rows are no whole blocks. */
hx_value_id hx_read_matrix(hx_weight_reader *reader, hx_role role, hx_row_range rows, size_t columns,
                           hx_type quantised);
/* From a matrix of its own, or from a stack of all the layer's experts. */
hx_value_id hx_read_expert(hx_weight_reader *reader, size_t expert, hx_expert_part part, hx_type quantised);
/* A copy in the graph's arena; NULL after a failure. */
float *hx_read_floats(hx_weight_reader *reader, hx_role role, hx_shape shape);
hx_value_id hx_read_vector(hx_weight_reader *reader, hx_role role, size_t size);
/* A norm's weights, with the 1 that some files leave out. */
hx_value_id hx_read_scale(hx_weight_reader *reader, hx_role role, size_t size);
bool hx_has_weight(const hx_weight_reader *reader, hx_role role);
/* For a weight that some files hold, though the model has no use for it. */
void hx_pass_over(hx_weight_reader *reader, hx_role role);
/* HX_NO_VALUE, and no failure, where the model has none. */
hx_value_id hx_read_bias(hx_weight_reader *reader, hx_role role, hx_row_range rows);
/* The same, for a family with names of its own. */
hx_value_id hx_read_named_matrix(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows, size_t columns,
                                 hx_type quantised);
hx_value_id hx_read_named_vector(hx_weight_reader *reader, hx_tensor_name name, hx_row_range rows);
/* Gives the first failure. Tensors left unread mean that the model is not what we took it for: a GGUF is refused, and
 * a folder, which often holds leftovers of training, gets a notice. */
hearth_error *hx_weight_reader_finish(hx_weight_reader *reader, const hearth_options *options);

#endif
