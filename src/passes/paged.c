#include "passes/paged.h"

#include "base/memory.h"
#include "graph/operator_info.h"
#include "passes/paged_rewrite.h"
#include "passes/passes.h"

void hx_rewrite_refuse(hx_rewrite *rewrite, const char *format, ...) {
    if (rewrite->error)
        return;
    hx_buffer reason = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&reason, format, arguments);
    va_end(arguments);
    rewrite->error = reason.failed ? hx_no_memory() : hx_error(HEARTH_UNSUPPORTED, "%s", hx_buffer_text(&reason));
    hx_buffer_free(&reason);
}

bool hx_rewrite_catch_up(hx_rewrite *rewrite) {
    const hx_graph *graph = rewrite->graph;
    if (!rewrite->error &&
        (graph->failed || !HX_RESERVE(rewrite->tensors, rewrite->tensor_capacity, graph->value_count)))
        rewrite->error = hx_no_memory();
    for (; !rewrite->error && rewrite->tensor_count < graph->value_count; rewrite->tensor_count++)
        rewrite->tensors[rewrite->tensor_count] = graph->values[rewrite->tensor_count].tensor;
    return !rewrite->error;
}

void hx_rewrite_emit_many(hx_rewrite *rewrite, hx_node node, hx_fact *outputs) {
    hx_graph *graph = rewrite->graph;
    node.outputs = hx_graph_alloc(graph, node.output_count, sizeof *node.outputs);
    for (size_t i = 0; i < node.output_count; i++) {
        outputs[i] = (hx_fact){HX_MEANS_ROWS, hx_graph_add_value(graph, (hx_value){.kind = HX_VALUE_COMPUTED}),
                               .maker = graph->node_count};
        if (node.outputs)
            node.outputs[i] = outputs[i].value;
    }
    hx_graph_add_node(graph, node);
    if (hx_rewrite_catch_up(rewrite))
        rewrite->error = hx_error_as(hx_operator_info_of(node.op)->rule(&node, rewrite->tensors), HEARTH_UNSUPPORTED);
}

hx_fact hx_rewrite_emit(hx_rewrite *rewrite, hx_operator op, const hx_value_id *inputs, size_t input_count,
                        hx_attributes attributes) {
    hx_fact output;
    hx_rewrite_emit_many(rewrite, (hx_node){op, input_count, 1, (hx_value_id *)inputs, NULL, attributes}, &output);
    return output;
}

hx_fact hx_rewrite_input(const hx_rewrite *rewrite, const hx_node *node, size_t index) {
    return index < node->input_count && node->inputs[index] != HX_NO_VALUE
               ? rewrite->facts[node->inputs[index]]
               : (hx_fact){HX_MEANS_FIXED, .value = HX_NO_VALUE};
}

const hx_tensor *hx_rewrite_integers(const hx_rewrite *rewrite, const hx_node *node, size_t index) {
    hx_fact input = hx_rewrite_input(rewrite, node, index);
    if (input.meaning != HX_MEANS_FIXED || input.value == HX_NO_VALUE)
        return NULL;
    const hx_tensor *tensor = &rewrite->tensors[input.value];
    return hx_holds_indices(tensor) ? tensor : NULL;
}

static void learn_input(hx_rewrite *rewrite, const hx_graph *old, size_t port, hx_fact fact) {
    if (port != HX_NO_PORT)
        rewrite->facts[old->inputs[port]] = fact;
}

static hx_fact as_column(hx_rewrite *rewrite, hx_decoder_input input, hx_meaning meaning) {
    hx_fact column =
        hx_rewrite_emit(rewrite, HX_OP_FLATTEN, HX_INPUTS(rewrite->inputs[input]), (hx_attributes){.tensor.axis = 1});
    column.meaning = meaning;
    return column;
}

static void start(hx_rewrite *rewrite, const hx_graph *old, const hx_exported_decoder *exported) {
    hx_graph *graph = rewrite->graph;
    for (size_t i = 0; i < old->value_count; i++)
        if (!hx_value_varies(&graph->values[i]))
            rewrite->facts[i] = (hx_fact){HX_MEANS_FIXED, (hx_value_id)i, .long_value = HX_NO_VALUE};
    hx_add_decoder_inputs(graph, rewrite->inputs);
    if (!hx_rewrite_catch_up(rewrite))
        return;
    for (size_t i = 0; i < HX_DECODER_INPUT_COUNT; i++)
        rewrite->tensors[rewrite->inputs[i]].shape = i == HX_DECODER_PAGE_TABLE ? hx_matrix(1, 1) : hx_vector(1);
    learn_input(rewrite, old, exported->input_ids, as_column(rewrite, HX_DECODER_TOKENS, HX_MEANS_TOKENS));
    learn_input(rewrite, old, exported->position_ids, as_column(rewrite, HX_DECODER_POSITIONS, HX_MEANS_POSITIONS));
    learn_input(rewrite, old, exported->attention_mask, (hx_fact){.meaning = HX_MEANS_MASK});
    for (size_t i = 0; i < exported->past_count; i++)
        learn_input(rewrite, old, exported->pasts[i].past, (hx_fact){HX_MEANS_PAST, .pair = i});
}

static void finish(hx_rewrite *rewrite, const hx_graph *old, const hx_exported_decoder *exported) {
    for (size_t i = 0; i < exported->past_count; i++) {
        hx_fact present = rewrite->facts[old->outputs[exported->pasts[i].present]];
        if (present.meaning != HX_MEANS_PRESENT || present.pair != i)
            hx_rewrite_refuse(rewrite, "a past of it does not come back from the attention that reads it");
    }
    hx_fact logits = rewrite->facts[old->outputs[exported->logits]];
    if (logits.meaning != HX_MEANS_ROWS ||
        !hx_shape_equal(&rewrite->tensors[logits.value].shape, &(hx_shape){3, {1, 1, exported->vocabulary}}))
        hx_rewrite_refuse(rewrite, "its logits are not [batch, tokens, %zu]", exported->vocabulary);
    hx_value_id wanted = rewrite->inputs[HX_DECODER_WANTED_ROWS];
    logits = hx_rewrite_emit(rewrite, HX_OP_SELECT_ROWS, HX_INPUTS(logits.value, wanted), HX_NO_ATTRIBUTES);
    hx_graph_add_output(rewrite->graph, logits.value, "logits");
    hx_rewrite_catch_up(rewrite);
}

static void translate(hx_rewrite *rewrite, const hx_graph *old, const hx_exported_decoder *exported) {
    start(rewrite, old, exported);
    for (size_t n = 0; n < old->node_count && !rewrite->error; n++) {
        const hx_node *node = &old->nodes[n];
        if (!hx_rewrite_bookkeeping(rewrite, node) && !hx_rewrite_attention(rewrite, node) &&
            !hx_rewrite_row_wise(rewrite, node))
            hx_rewrite_refuse(rewrite, "its %s node may not treat each token by itself",
                              hx_operator_info_of(node->op)->name);
    }
    if (!rewrite->error)
        finish(rewrite, old, exported);
}

hearth_error *hx_page_decoder(hx_graph *graph, const hx_exported_decoder *exported, hx_decoder *decoder) {
    if (!hx_graph_has(graph, HX_OP_GROUP_ATTENTION))
        return hx_error(HEARTH_UNSUPPORTED, "its attention is not GroupQueryAttention");
    /* The new graph borrows the values and the arena, and only adds to them. */
    hx_graph paged = {graph->values, graph->value_count, graph->value_capacity, .arena = graph->arena};
    hx_rewrite rewrite = {
        .graph = &paged,
        .facts = hx_alloc(graph->value_count, sizeof *rewrite.facts),
        .past_is_read = hx_alloc(exported->past_count, sizeof *rewrite.past_is_read),
        .context = exported->context,
        .long_above = SIZE_MAX,
    };
    if (rewrite.facts && rewrite.past_is_read)
        translate(&rewrite, graph, exported);
    else
        rewrite.error = hx_no_memory();
    hx_free(rewrite.facts);
    hx_free(rewrite.tensors);
    hx_free(rewrite.past_is_read);

    graph->values = paged.values;
    graph->value_capacity = paged.value_capacity;
    graph->arena = paged.arena;
    hx_graph *unused = rewrite.error ? &paged : graph;
    unused->values = NULL;
    unused->arena = (hx_arena){0};
    hx_graph_free(unused);
    if (!rewrite.error)
        *decoder = (hx_decoder){paged, exported->vocabulary, rewrite.context, rewrite.long_above};
    return rewrite.error;
}
