/* Keeps activations in codes from one quantised operator to the next. */
#include "base/memory.h"
#include "passes/match.h"

typedef struct unsigner {
    hx_graph *graph;
    const hx_use *uses;
    struct {
        hx_value_id codes, zero; /* 0 until they are made */
    } * twins;                   /* by the value of signed codes */
} unsigner;

static hx_type code_type(const hx_graph *graph, const hx_node *node) {
    return graph->values[node->inputs[HX_QUANTISED_ZERO]].tensor.type;
}

hx_coding hx_unsigned_coding(const hx_graph *graph, const hx_node *node) {
    hx_coding coding = hx_fixed_coding(graph, node);
    return node && coding.scale != 0 && code_type(graph, node) == HX_U8 ? coding : (hx_coding){0};
}

static void read_unsigned(void *context, hx_node *node) {
    const unsigner *u = context;
    if (node->op != HX_OP_DEQUANTISE)
        return;
    const hx_node *source = hx_made_by(u->uses, node->inputs[0], HX_OP_QUANTISE);
    hx_coding made = hx_fixed_coding(u->graph, source), read = hx_fixed_coding(u->graph, node);
    if (!source || made.scale == 0 || read.scale == 0 || made.zero != read.zero ||
        code_type(u->graph, source) != HX_I8 || code_type(u->graph, node) != HX_I8)
        return;
    hx_value_id *codes = &u->twins[node->inputs[0]].codes, *zero = &u->twins[node->inputs[0]].zero;
    if (!*codes) {
        *zero = hx_add_constant(u->graph, (hx_tensor){HX_U8, .data = &(uint8_t){(uint8_t)made.zero}});
        *codes =
            hx_graph_apply(u->graph, HX_OP_QUANTISE,
                           HX_INPUTS(source->inputs[0], source->inputs[HX_QUANTISED_SCALE], *zero), source->attributes);
        if (u->graph->failed)
            return;
        u->graph->values[*codes].tensor.type = HX_U8;
    }
    hx_rewrite_node(u->graph, node, HX_OP_DEQUANTISE, HX_INPUTS(*codes, node->inputs[HX_QUANTISED_SCALE], *zero),
                    node->attributes);
}

void hx_prefer_unsigned_codes(hx_graph *graph, hx_use *uses) {
    unsigner u = {graph, uses, hx_alloc(graph->value_count, sizeof *u.twins)};
    graph->failed |= !u.twins;
    hx_rebuild(graph, read_unsigned, &u);
    hx_free(u.twins);
}

void hx_skip_recoding(hx_graph *graph, const hx_use *uses, hx_node *node) {
    if (node->op != HX_OP_DEQUANTISE && node->op != HX_OP_CHANNELS_LAST)
        return;
    const hx_node *again = hx_made_by(uses, node->inputs[0], HX_OP_QUANTISE);
    const hx_node *back = again ? hx_made_by(uses, again->inputs[0], HX_OP_DEQUANTISE) : NULL;
    hx_coding before = hx_unsigned_coding(graph, back), after = hx_unsigned_coding(graph, again);
    if (back && before.scale != 0 && before.scale == after.scale && before.zero == after.zero)
        node->inputs[0] = back->inputs[0];
}

void hx_fuse_coded_sum(hx_graph *graph, const hx_use *uses, hx_node *node) {
    const hx_node *sum = node->op == HX_OP_QUANTISE ? hx_maker(uses, node->inputs[0]) : NULL;
    if (!hx_is_binary(sum, HX_ADD))
        return;
    hx_attributes attributes = {.quantised.coding = hx_unsigned_coding(graph, node)};
    hx_value_id codes[2];
    for (size_t side = 0; side < 2; side++) {
        const hx_node *addend = hx_made_by(uses, sum->inputs[side], HX_OP_DEQUANTISE);
        attributes.quantised.addends[side] = hx_unsigned_coding(graph, addend);
        if (!addend || attributes.quantised.addends[side].scale == 0)
            return;
        codes[side] = addend->inputs[0];
    }
    if (attributes.quantised.coding.scale != 0)
        hx_rewrite_node(graph, node, HX_OP_ADD_CODES, codes, HX_COUNT(codes), attributes);
}
