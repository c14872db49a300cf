/* Small tests from which the passes recognise patterns. Each takes a NULL node and HX_NO_VALUE, so they chain. */
#ifndef HX_PASSES_MATCH_H
#define HX_PASSES_MATCH_H

#include <math.h>

#include "passes/passes.h"

static inline const hx_node *hx_maker(const hx_use *uses, hx_value_id value) {
    return value == HX_NO_VALUE ? NULL : uses[value].maker;
}

/* NULL unless a node of this kind makes the value. */
static inline const hx_node *hx_made_by(const hx_use *uses, hx_value_id value, hx_operator op) {
    const hx_node *maker = hx_maker(uses, value);
    return maker && maker->op == op ? maker : NULL;
}

static inline hx_value_id hx_optional_input(const hx_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : HX_NO_VALUE;
}

static inline bool hx_is_binary(const hx_node *node, hx_binary function) {
    return node && node->op == HX_OP_BINARY && node->attributes.tensor.binary == function;
}

/* The input of a unary node with this function; HX_NO_VALUE for any other node. */
static inline hx_value_id hx_unary_input(const hx_node *node, hx_unary function) {
    return node && node->op == HX_OP_UNARY && node->attributes.tensor.unary.function == function ? node->inputs[0]
                                                                                                 : HX_NO_VALUE;
}

/* NULL unless it is a constant of this type and rank. */
static inline const hx_tensor *hx_constant_of(const hx_graph *graph, hx_value_id value, hx_type type, size_t rank) {
    const hx_value *found = value == HX_NO_VALUE ? NULL : &graph->values[value];
    return found && found->kind == HX_VALUE_CONSTANT && found->tensor.type == type && found->tensor.shape.rank == rank
               ? &found->tensor
               : NULL;
}

/* Of a node that quantises to bytes or back by one constant scale and zero; else its scale is 0. */
hx_coding hx_fixed_coding(const hx_graph *graph, const hx_node *node);
/* Likewise, of U8 alone. */
hx_coding hx_unsigned_coding(const hx_graph *graph, const hx_node *node);

/* The numbers last as long as the graph. */
static inline hx_value_id hx_add_float_vector(hx_graph *graph, float *numbers, size_t count) {
    return hx_graph_add_value(graph, (hx_value){HX_VALUE_CONSTANT, .tensor = {HX_F32, hx_vector(count), numbers}});
}

/* 0 unless it is a constant F32 vector. */
static inline size_t hx_constant_vector_size(const hx_graph *graph, hx_value_id value) {
    const hx_tensor *vector = hx_constant_of(graph, value, HX_F32, 1);
    return vector ? hx_columns(vector) : 0;
}

/* NaN unless it is a constant F32 of rank 0, which cannot change the shape of what it is combined with. */
static inline float hx_constant_scalar(const hx_graph *graph, hx_value_id value) {
    const hx_tensor *scalar = hx_constant_of(graph, value, HX_F32, 0);
    return scalar ? *(const float *)scalar->data : NAN;
}

/* Of a binary node that combines a value with such a scalar, in either order: that value. Else HX_NO_VALUE. */
static inline hx_value_id hx_beside_scalar(const hx_graph *graph, const hx_node *node, hx_binary function,
                                           float *scalar) {
    for (size_t side = 0; side < 2 && hx_is_binary(node, function); side++)
        if (!isnan(*scalar = hx_constant_scalar(graph, node->inputs[!side])))
            return node->inputs[side];
    return HX_NO_VALUE;
}

/* Of a power with this constant exponent: its base. Else HX_NO_VALUE. */
static inline hx_value_id hx_base_of_power(const hx_graph *graph, const hx_node *node, int exponent) {
    if (!hx_is_binary(node, HX_POWER))
        return HX_NO_VALUE;
    const hx_tensor *whole = hx_constant_of(graph, node->inputs[1], HX_I64, 0);
    bool matches = whole ? *(const int64_t *)whole->data == exponent
                         : hx_constant_scalar(graph, node->inputs[1]) == (float)exponent;
    return matches ? node->inputs[0] : HX_NO_VALUE;
}

#endif
