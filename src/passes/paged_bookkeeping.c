/* The nodes that only work out lengths and positions, or pass a value on. None of them is emitted. */
#include "base/memory.h"
#include "passes/paged_rewrite.h"

/* 0 for any other input. */
static int64_t lone_integer(const hx_rewrite *rewrite, const hx_node *node, size_t index) {
    const hx_tensor *integers = hx_rewrite_integers(rewrite, node, index);
    return integers && hx_shape_count(&integers->shape) == 1 ? hx_index_at(integers, 0) : 0;
}

static bool is_second_of_two(const hx_rewrite *rewrite, const hx_node *node) {
    return lone_integer(rewrite, node, 1) == 1 || lone_integer(rewrite, node, 1) == -1;
}

static bool is_number(hx_meaning meaning) {
    return meaning == HX_MEANS_LENGTH || meaning == HX_MEANS_LAST_POSITION || meaning == HX_MEANS_TOKEN_COUNT;
}

/* Casts to narrower floats are only found at the graph's edges. */
static bool keeps_meaning(const hx_rewrite *rewrite, const hx_node *node, hx_meaning meaning) {
    bool is_floats = meaning == HX_MEANS_ROWS || meaning == HX_MEANS_PAST || meaning == HX_MEANS_PRESENT;
    switch (node->op) {
    case HX_OP_IDENTITY:
        return true;
    case HX_OP_CAST: {
        hx_type type = node->attributes.tensor.cast_to;
        if (hx_node_input(node, rewrite->tensors, 1) || meaning == HX_MEANS_FIXED || meaning == HX_MEANS_TABLE_CHOICE)
            return false;
        return is_floats ? hx_type_is_float(type) : type == HX_I32 || type == HX_I64;
    }
    case HX_OP_RESHAPE:
        return is_number(meaning) || ((meaning == HX_MEANS_TOKENS || meaning == HX_MEANS_POSITIONS) &&
                                      hx_rewrite_input(rewrite, node, 1).meaning == HX_MEANS_TOKENS_SHAPE);
    case HX_OP_SQUEEZE:
    case HX_OP_UNSQUEEZE:
        return is_number(meaning);
    default:
        return false;
    }
}

/* All tables must switch at one length. */
static bool sets_long_above(hx_rewrite *rewrite, const hx_node *node) {
    int64_t limit = lone_integer(rewrite, node, 1);
    if (limit < 1 || limit > INT32_MAX || (rewrite->long_above != SIZE_MAX && rewrite->long_above != (size_t)limit))
        return false;
    rewrite->long_above = (size_t)limit;
    return true;
}

static hx_meaning meaning_from_length(hx_rewrite *rewrite, const hx_node *node) {
    hx_binary function = node->attributes.tensor.binary;
    if (function == HX_SUBTRACT && lone_integer(rewrite, node, 1) == 1)
        return HX_MEANS_LAST_POSITION;
    return function == HX_GREATER && sets_long_above(rewrite, node) ? HX_MEANS_IS_LONG : HX_MEANS_UNKNOWN;
}

static hx_meaning meaning_of(hx_rewrite *rewrite, const hx_node *node, hx_meaning first) {
    switch (node->op) {
    case HX_OP_SHAPE:
        if (first == HX_MEANS_TOKENS || first == HX_MEANS_POSITIONS)
            return HX_MEANS_TOKENS_SHAPE;
        return first == HX_MEANS_MASK ? HX_MEANS_MASK_SHAPE : HX_MEANS_UNKNOWN;
    case HX_OP_GATHER:
        if ((first != HX_MEANS_TOKENS_SHAPE && first != HX_MEANS_MASK_SHAPE) || !is_second_of_two(rewrite, node))
            return HX_MEANS_UNKNOWN;
        return first == HX_MEANS_MASK_SHAPE ? HX_MEANS_LENGTH : HX_MEANS_TOKEN_COUNT;
    case HX_OP_CONCAT:
        return node->input_count == 2 && lone_integer(rewrite, node, 0) == -1 &&
                       hx_rewrite_input(rewrite, node, 1).meaning == HX_MEANS_TOKEN_COUNT
                   ? HX_MEANS_TOKENS_SHAPE
                   : HX_MEANS_UNKNOWN;
    case HX_OP_REDUCE:
        return first == HX_MEANS_MASK && node->attributes.tensor.reduce.function == HX_SUM &&
                       is_second_of_two(rewrite, node)
                   ? HX_MEANS_LENGTH
                   : HX_MEANS_UNKNOWN;
    case HX_OP_BINARY:
        return first == HX_MEANS_LENGTH ? meaning_from_length(rewrite, node) : HX_MEANS_UNKNOWN;
    default:
        return HX_MEANS_UNKNOWN;
    }
}

/* A branch hands a constant out through an identity. */
static hx_fact given_by(const hx_rewrite *rewrite, const hx_body *branch, size_t output) {
    hx_value_id value = branch->outputs[output];
    for (size_t n = 0; n < branch->node_count; n++)
        if (branch->nodes[n].op == HX_OP_IDENTITY && branch->nodes[n].outputs[0] == value)
            return rewrite->facts[branch->nodes[n].inputs[0]];
    return rewrite->facts[value];
}

static bool chooses_tables(hx_rewrite *rewrite, const hx_node *node) {
    const hx_control *control = node->attributes.control;
    for (size_t i = 0; i < node->output_count; i++) {
        hx_fact usual = given_by(rewrite, &control->otherwise, i), for_long = given_by(rewrite, &control->body, i);
        if (usual.meaning != HX_MEANS_FIXED || for_long.meaning != HX_MEANS_FIXED)
            return false;
        rewrite->facts[node->outputs[i]] = (hx_fact){HX_MEANS_TABLE_CHOICE, usual.value, .long_value = for_long.value};
    }
    return true;
}

/* A graph may keep only the last token's rows. Each token is the last of some prefix, so the new one keeps all. */
static bool keeps_last_token(const hx_rewrite *rewrite, const hx_node *node, hx_fact *fact) {
    if (node->op == HX_OP_UNSQUEEZE && fact->meaning == HX_MEANS_LAST_TOKEN && lone_integer(rewrite, node, 1) == 1) {
        fact->meaning = HX_MEANS_ROWS;
        return true;
    }
    if (node->op != HX_OP_GATHER || fact->meaning != HX_MEANS_ROWS || node->attributes.tensor.axis != 1 ||
        rewrite->tensors[fact->value].shape.dims[1] != 1 || lone_integer(rewrite, node, 1) != -1)
        return false;
    size_t rank = hx_rewrite_integers(rewrite, node, 1)->shape.rank;
    fact->meaning = rank == 0 ? HX_MEANS_LAST_TOKEN : rank == 1 ? HX_MEANS_ROWS : HX_MEANS_UNKNOWN;
    fact->is_last = true;
    return true;
}

bool hx_rewrite_bookkeeping(hx_rewrite *rewrite, const hx_node *node) {
    hx_fact fact = hx_rewrite_input(rewrite, node, 0);
    if (node->op == HX_OP_IF)
        return fact.meaning == HX_MEANS_IS_LONG && chooses_tables(rewrite, node);
    if (!keeps_meaning(rewrite, node, fact.meaning) && !keeps_last_token(rewrite, node, &fact))
        fact = (hx_fact){.meaning = meaning_of(rewrite, node, fact.meaning)};
    if (fact.meaning == HX_MEANS_UNKNOWN)
        return false;
    rewrite->facts[node->outputs[0]] = fact;
    return true;
}
