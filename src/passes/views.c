/* Simplifies the reshapes and transpositions around attention, so that most of them, and of the nodes that compute
 * their shapes, are left without a reader. */
#include "passes/dimensions.h"
#include "passes/match.h"

static void make_identity(hx_graph *graph, hx_node *node, hx_value_id x) {
    hx_rewrite_node(graph, node, HX_OP_IDENTITY, HX_INPUTS(x), HX_NO_ATTRIBUTES);
}

static void make_transposition(hx_graph *graph, const hx_use *uses, hx_node *node, hx_value_id x, hx_extents order) {
    hx_extents earlier = hx_constant_order(graph, hx_maker(uses, x));
    bool is_identity = true;
    if (earlier.count == order.count)
        x = hx_maker(uses, x)->inputs[0];
    for (size_t i = 0; i < order.count; i++) {
        if (earlier.count == order.count)
            order.items[i] = earlier.items[order.items[i]];
        is_identity &= order.items[i] == (hx_extent)i;
    }
    if (is_identity)
        make_identity(graph, node, x);
    else
        hx_rewrite_node(graph, node, HX_OP_TRANSPOSE, HX_INPUTS(x, hx_add_extents(graph, order)), HX_NO_ATTRIBUTES);
}

/* Of a stack of matrices that is made one long stack, transposed and given its two first dimensions back: the stack. */
static hx_value_id transposed_stack(const hx_graph *graph, const hx_use *uses, const hx_dimensions *all,
                                    const hx_node *node) {
    const hx_node *turn = hx_maker(uses, node->inputs[0]);
    if (!hx_extents_equal(hx_constant_order(graph, turn), (hx_extents){3, {0, 2, 1}}))
        return HX_NO_VALUE;
    const hx_node *merge = hx_made_by(uses, turn->inputs[0], HX_OP_RESHAPE);
    if (!merge || all[merge->inputs[0]].shape.count != 4)
        return HX_NO_VALUE;
    const hx_extent *stack = all[merge->inputs[0]].shape.items, *merged = all[merge->outputs[0]].shape.items;
    hx_extents turned = {4, {stack[0], stack[1], stack[3], stack[2]}};
    return merged[1] == stack[2] && merged[2] == stack[3] && hx_extents_equal(all[node->outputs[0]].shape, turned)
               ? merge->inputs[0]
               : HX_NO_VALUE;
}

/* A size that is the input's own need not be computed: 0 keeps it. */
static void simplify_reshape(hx_graph *graph, const hx_use *uses, const hx_dimensions *all, hx_node *node) {
    hx_value_id x = node->inputs[0], stack = transposed_stack(graph, uses, all, node);
    hx_extents from = all[x].shape, list = all[node->inputs[1]].elements;
    size_t kept = 0, open = 0, fixed = 0;
    for (size_t i = 0; i < list.count; i++) {
        bool is_kept = all[node->outputs[0]].shape.items[i] == from.items[i];
        list.items[i] = is_kept ? 0 : list.items[i];
        kept += is_kept;
        open += list.items[i] == -1;
        fixed += list.items[i] > 0;
    }
    if (stack != HX_NO_VALUE)
        make_transposition(graph, uses, node, stack, (hx_extents){4, {0, 1, 3, 2}});
    else if (list.count && list.count == from.count && open <= 1 && kept + open == list.count)
        make_identity(graph, node, x);
    else if (list.count && kept + open + fixed == list.count && hx_value_varies(&graph->values[node->inputs[1]]))
        hx_rewrite_node(graph, node, HX_OP_RESHAPE, HX_INPUTS(x, hx_add_extents(graph, list)), HX_NO_ATTRIBUTES);
}

void hx_simplify_views(hx_graph *graph, hx_use *uses) {
    hx_dimensions *all = hx_trace_dimensions(graph, uses);
    for (size_t n = 0; n < graph->node_count && !graph->failed; n++) {
        hx_node *node = &graph->nodes[n];
        for (size_t i = 0; i < node->input_count && !hx_is_control(node); i++)
            if (hx_made_by(uses, node->inputs[i], HX_OP_IDENTITY))
                node->inputs[i] = hx_maker(uses, node->inputs[i])->inputs[0];
        if (node->op == HX_OP_RESHAPE)
            simplify_reshape(graph, uses, all, node);
        else if (hx_constant_order(graph, node).count)
            make_transposition(graph, uses, node, node->inputs[0], hx_constant_order(graph, node));
    }
    hx_free(all);
}

typedef struct rewriter {
    hx_graph *graph;
    const hx_use *uses;
} rewriter;

static void measure_untransposed(void *context, hx_node *node) {
    const rewriter *rewrite = context;
    const hx_node *turn = node->op == HX_OP_SHAPE ? hx_maker(rewrite->uses, node->inputs[0]) : NULL;
    if (!turn || !hx_constant_order(rewrite->graph, turn).count)
        return;
    hx_value_id shape = hx_graph_apply(rewrite->graph, HX_OP_SHAPE, HX_INPUTS(turn->inputs[0]), HX_NO_ATTRIBUTES);
    hx_rewrite_node(rewrite->graph, node, HX_OP_GATHER, HX_INPUTS(shape, turn->inputs[1]), HX_NO_ATTRIBUTES);
}

void hx_transpose_shapes(hx_graph *graph, hx_use *uses) {
    hx_rebuild(graph, measure_untransposed, &(rewriter){graph, uses});
}
