#include "passes/passes.h"

#include "base/memory.h"
#include "graph/operator_info.h"

typedef struct row_need {
    size_t selected_uses; /* the uses that read only the selected rows */
    bool narrowed;        /* it now holds only those rows */
    hx_value_id selection;
} row_need;

/* A broadcasting node is row-wise if it combines one value with scalars and vectors, as in capping logits. */
static bool is_row_wise(const hx_graph *graph, const hx_node *node) {
    if (node->op == HX_OP_LINEAR && hx_type_is_byte(graph->values[node->inputs[HX_LINEAR_WEIGHT]].tensor.type))
        return false; /* only floats can be selected */
    /* Attention that writes no keys needs only its own query. Wanted rows are still neighbours in their sequence. */
    if (node->op == HX_OP_ATTENTION)
        return node->inputs[HX_ATTENTION_KEYS] == HX_NO_VALUE;
    if (node->op == HX_OP_ROPE)
        return true;
    if (node->op != HX_OP_BINARY && node->op != HX_OP_WHERE)
        return hx_operator_info_of(node->op)->row_wise;
    size_t others = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_value *input = &graph->values[node->inputs[i]];
        others += hx_value_varies(input) || input->tensor.shape.rank > 1;
    }
    return others == 1;
}

/* Walks back from the selection, and narrows each row-wise node of which nobody needs other rows. */
static void mark_narrowed(const hx_graph *graph, const hx_use *uses, const hx_node *select, row_need *needs) {
    needs[select->inputs[0]].selected_uses++;
    for (size_t n = (size_t)(select - graph->nodes); n--;) {
        const hx_node *node = &graph->nodes[n];
        hx_value_id output = node->outputs[0];
        if (!is_row_wise(graph, node) || node->output_count != 1 || !uses[output].count ||
            needs[output].selected_uses != uses[output].count)
            continue;
        needs[output].narrowed = true;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != HX_NO_VALUE)
                needs[node->inputs[i]].selected_uses++;
    }
}

/* Makes a narrowed node read selected rows of its other inputs. */
static void select_inputs(hx_graph *graph, hx_node *node, hx_value_id rows, row_need *needs) {
    for (size_t i = 0; i < node->input_count; i++) {
        hx_value_id input = node->inputs[i];
        if (input == HX_NO_VALUE || needs[input].narrowed || !hx_value_varies(&graph->values[input]) ||
            (node->op == HX_OP_ATTENTION && i == HX_ATTENTION_PAGE_TABLE))
            continue;
        if (!needs[input].selection) /* a selection is never value 0, as it is made after its input */
            needs[input].selection = hx_graph_apply(graph, HX_OP_SELECT_ROWS, HX_INPUTS(input, rows), HX_NO_ATTRIBUTES);
        node->inputs[i] = needs[input].selection;
    }
}

void hx_select_rows_early(hx_graph *graph, hx_use *uses) {
    size_t count = graph->node_count;
    hx_node *nodes = graph->nodes, *select = count ? &nodes[count - 1] : NULL;
    if (!select || select->op != HX_OP_SELECT_ROWS || graph->values[select->inputs[1]].kind != HX_VALUE_INPUT)
        return;
    row_need *needs = hx_alloc(graph->value_count, sizeof *needs);
    if (!needs) {
        graph->failed = true;
        return;
    }
    mark_narrowed(graph, uses, select, needs);
    if (needs[select->inputs[0]].narrowed) {
        graph->nodes = NULL;
        graph->node_count = graph->node_capacity = 0;
        for (hx_node *node = nodes; node != select; node++) {
            if (needs[node->outputs[0]].narrowed)
                select_inputs(graph, node, select->inputs[1], needs);
            if (node->outputs[0] == select->inputs[0])
                node->outputs[0] = select->outputs[0];
            hx_graph_add_node(graph, *node);
        }
        hx_free(nodes);
    }
    hx_free(needs);
}
