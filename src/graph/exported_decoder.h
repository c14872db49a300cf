/* A decoder as exporters write it: a graph that takes the past keys and values as inputs, and gives them back longer.
 */
#ifndef HX_GRAPH_EXPORTED_DECODER_H
#define HX_GRAPH_EXPORTED_DECODER_H

#include "tensor/shape.h"

/* A port is an index into the graph's inputs or outputs. */
#define HX_NO_PORT SIZE_MAX

/* The output `present` is the next run's input `past`. */
typedef struct hx_past_pair {
    size_t past, present;
    hx_shape empty;     /* for one sequence */
    size_t batch_axis;  /* 1 in `empty` */
    size_t length_axis; /* 0 in `empty` */
} hx_past_pair;

typedef struct hx_exported_decoder {
    const char *architecture; /* in the graph's arena, as `pasts` is */
    size_t vocabulary, context, layers;
    size_t long_above;         /* as in hx_decoder */
    bool one_token_after_past; /* its causal mask is right only without a past, or for a single token */

    size_t input_ids;        /* [batch, new tokens] */
    size_t attention_mask;   /* optional, [batch, past and new tokens] */
    size_t position_ids;     /* optional, [batch, new tokens] */
    size_t use_cache_branch; /* optional, BOOL [1]: whether there is a past */
    size_t logits_to_keep;   /* optional, a scalar: of how many last tokens the logits are wanted */
    size_t logits;           /* [batch, new tokens, vocabulary], or the last token's alone */
    hx_past_pair *pasts;     /* none in a decoder that reads the whole sequence each time */
    size_t past_count;
} hx_exported_decoder;

#endif
