/* The decoder builder from inside: each block takes the hidden state of the layer being built, and gives its result. */
#ifndef HX_MODELS_BLOCKS_H
#define HX_MODELS_BLOCKS_H

#include "graph/decoder.h"
#include "models/weight_reader.h"

typedef struct hx_builder {
    const hx_decoder_config *config;
    hx_graph *graph;
    hx_weight_reader weights; /* which knows the layer */
    hx_type quantised;
    hx_value_id inputs[HX_DECODER_INPUT_COUNT];
    hx_value_id angles, local_angles;
    size_t state_floats; /* that the recurrent blocks so far keep for each sequence */
} hx_builder;

static inline const hx_layer_config *hx_layer_of(const hx_builder *b) {
    return &b->config->layer[b->weights.layer];
}

hx_value_id hx_build_attention(hx_builder *b, hx_value_id x);
hx_value_id hx_build_convolution(hx_builder *b, hx_value_id x);
hx_value_id hx_build_delta(hx_builder *b, hx_value_id x);
/* Takes the state before the feed-forward's norm. */
hx_value_id hx_build_feed_forward(hx_builder *b, hx_value_id x);

/* ---- Steps that the blocks share ---- */

/* The values are in the graph's arena. NULL gives HX_NO_VALUE. */
hx_value_id hx_build_constant(hx_builder *b, const char *name, hx_shape shape, void *floats);
/* The family's. */
hx_value_id hx_build_activation(hx_builder *b, hx_value_id x);
hx_value_id hx_build_add(hx_builder *b, hx_value_id first, hx_value_id second);
/* activation(gate) * x */
hx_value_id hx_build_gate(hx_builder *b, hx_activation activation, hx_value_id gate, hx_value_id x);
/* A factor of 0 stands for none. */
hx_value_id hx_build_scale(hx_builder *b, double factor, hx_value_id x);
hx_value_id hx_build_columns(hx_builder *b, hx_column_runs runs, hx_value_id x);
/* Of the hidden state. */
hx_value_id hx_build_norm(hx_builder *b, hx_role role, hx_value_id x);
/* Of each run of columns as long as `scale`. */
hx_value_id hx_build_head_norm(hx_builder *b, hx_value_id scale, hx_value_id x);
hx_value_id hx_build_linear(hx_builder *b, hx_role role, hx_row_range rows, size_t columns, hx_value_id x);
/* A projection of the hidden state that is its own matrix in some files, and `rows` of a fused one in others. */
hx_value_id hx_build_part(hx_builder *b, hx_role own, hx_role fused, hx_row_range rows, hx_value_id x);

#endif
