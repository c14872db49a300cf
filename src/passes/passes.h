/* Rewrites that make a graph cheaper, done once for every provider. Only the fusion of decomposed norms,
 * activations and attention changes a result, by rounding. */
#ifndef HX_PASSES_PASSES_H
#define HX_PASSES_PASSES_H

#include "graph/graph.h"

/* Computes constants for folding. */
typedef struct hx_evaluator {
    /* Runs one node, which is no control node and reads only constants. `tensors` is indexed by value: it holds the
     * inputs and gets the outputs. Their data, and the bytes of new strings, are put in `arena`, or are an input's.
     * It fails rather than allocate more than `most_bytes`. After any failure the node is left to run with the rest. */
    hearth_error *(*evaluate)(void *context, const hx_node *node, hx_tensor *tensors, hx_arena *arena,
                              size_t most_bytes);
    void *context;
} hx_evaluator;

/* After a failure of any of these the graph can only be freed. Its inputs and outputs keep their order. */

/* Makes integer products with constant weights linear nodes, which must come before their codes are folded to floats.
 * Then folds constants, inlines each If whose condition is constant, and removes dead nodes. */
hearth_error *hx_fold(hx_graph *graph, const hx_evaluator *evaluator);
/* Fuses, and removes dead nodes. Then every weight and constant among the values is one that a node names. */
hearth_error *hx_fuse(hx_graph *graph);

/* What the passes are made of. */

typedef struct hx_use {
    size_t count; /* of node inputs and graph outputs that name the value */
    hx_node *maker;
} hx_use;

/* A pass gets each value's use. It empties a node to remove it, and marks the graph failed when memory runs out. */
typedef void hx_pass(hx_graph *graph, hx_use *uses);
/* Likewise, for each node in turn, in bodies too. The nodes that it leaves without a reader are removed afterwards. */
typedef void hx_node_pass(hx_graph *graph, const hx_use *uses, hx_node *node);

/* Runs a pass over the whole graph, and removes the nodes that it leaves without a reader. */
void hx_run_pass(hx_graph *graph, hx_pass *pass);
/* For a pass that adds nodes. It gets a copy of each node outside bodies to change, and what it appends to the graph
 * meanwhile comes before that. The uses go on describing the graph as it was. */
void hx_rebuild(hx_graph *graph, void (*change)(void *context, hx_node *node), void *context);
/* Outside bodies. */
bool hx_graph_has(const hx_graph *graph, hx_operator op);

/* Copies the data. */
hx_value_id hx_add_constant(hx_graph *graph, hx_tensor tensor);
/* Makes the node another of the same output. */
void hx_rewrite_node(hx_graph *graph, hx_node *node, hx_operator op, const hx_value_id *inputs, size_t input_count,
                     hx_attributes attributes);

/* Each replaces the last node of a decomposed function with the function. */
hx_node_pass hx_fuse_norm, hx_fuse_activation;
/* Removes reshapes and transpositions that undo each other, and makes shapes constant where it can. */
hx_pass hx_simplify_views;
/* Takes the shape of a transposed value from the value itself, which then need not be transposed for that alone. */
hx_pass hx_transpose_shapes;
/* Recognises attention that is spelled out in products and a softmax. */
hx_pass hx_fuse_attention;
/* Recognises dynamic quantisation, and products of dequantised values. */
hx_pass hx_fuse_integers;
/* Makes a constant vector that is added to a linear node or a layer norm its bias. */
hx_node_pass hx_fuse_bias;
/* Makes sums and gated products plain ones where both sides have one shape, so that nothing is broadcast. */
hx_pass hx_find_equal_shapes;
/* Moves a selection of rows above the row-wise nodes that lead to it, so that they compute only those rows. */
hx_pass hx_select_rows_early;
/* Makes activations, gates and residual sums part of the linear nodes before them. */
hx_node_pass hx_fuse_into_linear;
/* Joins linear nodes that share their input, such as Q, K and V. */
hx_pass hx_join_linears;
/* Makes a computed constant a convolution's packed weight, and zeros added around its input its own padding. */
hx_node_pass hx_prepare_conv;
/* Makes I8 codes that are only dequantised again U8, which the integer kernels take. */
hx_pass hx_prefer_unsigned_codes;
/* Reads the codes that were dequantised and quantised again to the same. */
hx_node_pass hx_skip_recoding;
/* Makes a quantised sum of dequantised codes one node. */
hx_node_pass hx_fuse_coded_sum;
/* Makes a convolution of dequantised bytes one of the bytes. It comes before folding. */
hx_pass hx_convolve_codes;
/* Drops the moves between channels-first and channels-last, where the nodes between them can do without. */
hx_pass hx_keep_channels_last;
/* Makes scales, biases, residual sums, limits, activations and quantisation part of the convolutions before them. */
hx_node_pass hx_fuse_into_conv;

#endif
