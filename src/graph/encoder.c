#include "graph/encoder.h"

void hx_add_encoder_inputs(hx_graph *graph, hx_value_id inputs[HX_ENCODER_INPUT_COUNT]) {
    static const char *const names[HX_ENCODER_INPUT_COUNT] = {"input_ids", "positions", "token_type_ids", "offsets",
                                                              "wanted_rows"};
    for (size_t i = 0; i < HX_ENCODER_INPUT_COUNT; i++)
        inputs[i] = hx_graph_add_input(graph, names[i], HX_I32);
}

hearth_error *hx_refuse_encoder_output(const hx_tensor *output) {
    return hx_error(HEARTH_UNSUPPORTED,
                    "the model gave %s %s, which is not what it declares; run it with a session or hearth infer",
                    hx_type_name(output->type), hx_format_shape(&output->shape).text);
}

bool hx_gives_probabilities(const hx_graph *graph, hx_value_id value) {
    for (size_t n = graph->node_count; n--;) {
        const hx_node *node = &graph->nodes[n];
        if (!node->output_count || node->outputs[0] != value)
            continue;
        if (node->op != HX_OP_RESHAPE && node->op != HX_OP_FLATTEN && node->op != HX_OP_CAST &&
            node->op != HX_OP_IDENTITY)
            return node->op == HX_OP_SOFTMAX ||
                   (node->op == HX_OP_ACTIVATE && node->attributes.activation == HX_SIGMOID);
        value = node->inputs[0];
    }
    return false;
}
