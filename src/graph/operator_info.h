/* What the engine knows of each operator, whichever provider runs it. */
#ifndef HX_GRAPH_OPERATOR_INFO_H
#define HX_GRAPH_OPERATOR_INFO_H

#include "graph/graph.h"

/* Sets the type and shape of the node's outputs in `tensors`, which is indexed by value, and refuses whatever a
 * provider could not run safely. It may read the data of the inputs that give shapes or axes. */
typedef hearth_error *hx_shape_rule(const hx_node *node, hx_tensor *tensors);

typedef struct hx_operator_info {
    const char *name;
    hx_shape_rule *rule; /* NULL if only running tells the outputs' shapes */
    bool row_wise;       /* each output row needs only the same row of the inputs that vary */
    bool is_view;        /* the output has the first input's bytes */
} hx_operator_info;

const hx_operator_info *hx_operator_info_of(hx_operator op);
/* False if its shape rule has left all of its outputs empty. */
bool hx_node_has_work(const hx_node *node, const hx_tensor *tensors);
/* For a rule: HEARTH_INVALID_INPUT, with the operator's name, its inputs' types and shapes, and `reason`. */
HX_NEVER_NULL hearth_error *hx_node_refuse(const hx_node *node, const hx_tensor *tensors, const char *reason);

/* Each group of operators fills in its own rows. */
extern const hx_operator_info hx_network_operators[HX_OP_COUNT], hx_tensor_operators[HX_OP_COUNT],
    hx_ml_operators[HX_OP_COUNT], hx_exported_operators[HX_OP_COUNT], hx_quantised_operators[HX_OP_COUNT];
extern const hx_operator_info hx_spatial_operators[HX_OP_COUNT];

#endif
