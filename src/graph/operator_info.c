#include "graph/operator_info.h"

#include "base/memory.h"

const hx_operator_info *hx_operator_info_of(hx_operator op) {
    static const hx_operator_info *const groups[] = {hx_network_operators,   hx_tensor_operators,
                                                     hx_ml_operators,        hx_exported_operators,
                                                     hx_quantised_operators, hx_spatial_operators};
    size_t group = 0;
    while (group + 1 < HX_COUNT(groups) && !groups[group][op].name)
        group++;
    return &groups[group][op];
}

bool hx_node_has_work(const hx_node *node, const hx_tensor *tensors) {
    if (!hx_operator_info_of(node->op)->rule)
        return true;
    for (size_t i = 0; i < node->output_count; i++)
        if (hx_shape_count(&tensors[node->outputs[i]].shape))
            return true;
    return false;
}

hearth_error *hx_node_refuse(const hx_node *node, const hx_tensor *tensors, const char *reason) {
    hx_buffer inputs = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_tensor *input = hx_node_input(node, tensors, i);
        if (input)
            hx_buffer_format(&inputs, "%s%s %s", inputs.size ? ", " : "", hx_type_name(input->type),
                             hx_format_shape(&input->shape).text);
    }
    hearth_error *error = hx_error(HEARTH_INVALID_INPUT, "%s cannot take %s: %s", hx_operator_info_of(node->op)->name,
                                   hx_buffer_text(&inputs), reason);
    hx_buffer_free(&inputs);
    return error;
}
