/* The one graph that every model becomes: flat arrays of values and nodes, the nodes in running order. */
#ifndef HX_GRAPH_GRAPH_H
#define HX_GRAPH_GRAPH_H

#include "base/arena.h"
#include "base/text.h"
#include "graph/operators.h"
#include "tensor/stored_matrix.h"
#include "tensor/tensor.h"

typedef enum hx_value_kind {
    HX_VALUE_COMPUTED,
    HX_VALUE_INPUT,
    HX_VALUE_CONSTANT, /* aligned data in the graph's arena, or in a file that stays open */
    HX_VALUE_WEIGHT    /* a matrix for embed and linear nodes, readable only until a provider has prepared it */
} hx_value_kind;

typedef struct hx_value {
    hx_value_kind kind;
    const char *name;
    hx_tensor tensor;               /* a weight has no data here, an input only a type, a computed value nothing */
    const hx_stored_matrix *stored; /* of a weight; floats are quantised if the tensor's type says so */
} hx_value;

typedef struct hx_node {
    hx_operator op;
    size_t input_count, output_count;
    hx_value_id *inputs, *outputs; /* an optional input may be HX_NO_VALUE */
    hx_attributes attributes;
} hx_node;

/* A zeroed graph is empty and ready. Building remembers a failed allocation, which hx_graph_verify reports. */
typedef struct hx_graph {
    hx_value *values;
    size_t value_count, value_capacity;
    hx_node *nodes;
    size_t node_count, node_capacity;
    hx_value_id *inputs, *outputs;
    size_t input_count, input_capacity, output_count, output_capacity;
    hx_arena arena;
    bool failed;
} hx_graph;

/* Zeroed memory that lives as long as the graph; NULL marks the graph as failed. */
void *hx_graph_alloc(hx_graph *graph, size_t count, size_t size);
/* Copies the name. */
hx_value_id hx_graph_add_value(hx_graph *graph, hx_value value);
/* `type` is hx_stored_matrix_type's, or one to quantise floats to. The name must tell it from any other weight. */
hx_value_id hx_graph_add_weight(hx_graph *graph, const char *name, hx_type type, hx_shape shape,
                                hx_stored_matrix stored);
hx_value_id hx_graph_add_input(hx_graph *graph, const char *name, hx_type type);
void hx_graph_add_output(hx_graph *graph, hx_value_id value, const char *name);
/* Appends a node, with copies of its input and output lists. */
void hx_graph_add_node(hx_graph *graph, hx_node node);
/* Appends a node with one new output, and returns that. */
hx_value_id hx_graph_apply(hx_graph *graph, hx_operator op, const hx_value_id *inputs, size_t input_count,
                           hx_attributes attributes);
#define HX_INPUTS(...) (const hx_value_id[]){__VA_ARGS__}, sizeof((hx_value_id[]){__VA_ARGS__}) / sizeof(hx_value_id)
#define HX_NO_ATTRIBUTES ((hx_attributes){0})

/* Removes the empty nodes and those that no output needs, in bodies too, and lists anew what each control node
 * captures. Weights and constants that no node names become computed values that nothing makes. */
void hx_graph_prune(hx_graph *graph);
/* Checks that every value is made once and before its use, and that a body reads only what its node lists. */
hearth_error *hx_graph_verify(const hx_graph *graph);
void hx_graph_write_dot(const hx_graph *graph, hx_buffer *dot);
void hx_graph_free(hx_graph *graph);

/* Whether it can differ from run to run. */
static inline bool hx_value_varies(const hx_value *value) {
    return value->kind == HX_VALUE_COMPUTED || value->kind == HX_VALUE_INPUT;
}

static inline bool hx_is_control(const hx_node *node) {
    return node->op == HX_OP_IF || node->op == HX_OP_LOOP || node->op == HX_OP_SCAN;
}

/* The graph's own nodes, inputs and outputs, until it next grows. */
static inline hx_body hx_graph_body(const hx_graph *graph) {
    return (hx_body){graph->nodes,   graph->node_count,  graph->inputs,
                     graph->outputs, graph->input_count, graph->output_count};
}

/* NULL for an absent optional input. */
static inline const hx_tensor *hx_node_input(const hx_node *node, const hx_tensor *tensors, size_t index) {
    return index < node->input_count && node->inputs[index] != HX_NO_VALUE ? &tensors[node->inputs[index]] : NULL;
}

static inline size_t hx_linear_weight_count(const hx_node *node) {
    return (node->input_count - HX_LINEAR_WEIGHT) / 2;
}

#endif
