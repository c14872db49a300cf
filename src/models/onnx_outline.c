#include "models/onnx_outline.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

/* ---- Ports ---- */

static const char *keep_name(hx_graph *graph, hx_string name) {
    const char *kept = hx_arena_strndup(&graph->arena, name.data, name.size);
    graph->failed |= !kept;
    return kept;
}

static hearth_error *declare(hx_graph *graph, const hx_onnx_value_info *info, hx_port *port) {
    if (info->kind != HX_ONNX_TENSOR_VALUE || !hx_onnx_type(info->element_type) || info->rank > HX_MAX_RANK)
        return hx_error(HEARTH_UNSUPPORTED,
                        "\"%.*s\" is no plain tensor, and Hearth exchanges nothing else with ONNX Runtime",
                        HX_QUOTE(info->name));
    *port =
        (hx_port){keep_name(graph, info->name), hx_onnx_type(info->element_type), info->has_shape, .rank = info->rank};
    for (size_t i = 0; i < info->rank; i++) {
        port->sizes[i] = info->dimensions[i].size;
        if (port->sizes[i] < 0 && info->dimensions[i].name.size)
            port->size_names[i] = keep_name(graph, info->dimensions[i].name);
    }
    return graph->failed ? hx_no_memory() : NULL;
}

static hearth_error *add_ports(const hx_onnx_graph *source, hx_map *initializers, hx_ported_graph *outline) {
    hx_graph *graph = &outline->graph;
    hx_port *input = outline->inputs = hx_graph_alloc(graph, source->input_count, sizeof *input);
    hx_port *output = outline->outputs = hx_graph_alloc(graph, source->output_count, sizeof *output);
    if (!input || !output)
        return hx_no_memory();
    for (size_t i = 0; i < source->initializer_count; i++)
        if (!hx_map_put(initializers, source->initializers[i].name, 0))
            return hx_no_memory();
    for (size_t i = 0; i < source->input_count; i++) {
        if (hx_map_get(initializers, source->inputs[i].name) >= 0)
            continue;
        HX_TRY(declare(graph, &source->inputs[i], input));
        hx_graph_add_input(graph, input->name, input->type);
        input++;
    }
    for (size_t i = 0; i < source->output_count; i++, output++) {
        HX_TRY(declare(graph, &source->outputs[i], output));
        hx_graph_add_output(graph, hx_graph_add_value(graph, (hx_value){.kind = HX_VALUE_COMPUTED}), output->name);
    }
    return graph->failed ? hx_no_memory() : NULL;
}

hearth_error *hx_onnx_outline(const hx_onnx_model *model, hx_ported_graph *outline) {
    hx_map initializers = {0};
    *outline = (hx_ported_graph){0};
    hearth_error *error = add_ports(&model->graph, &initializers, outline);
    hx_map_free(&initializers);
    return error;
}

size_t hx_onnx_count_parameters(const hx_onnx_graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->initializer_count; i++)
        count += graph->initializers[i].size ? hx_shape_count(&graph->initializers[i].shape) : 0;
    return count;
}

/* ---- Nodes ---- */

static bool is(const hx_onnx_node *node, const char *op_type) {
    return node && hx_string_is(node->op_type, op_type);
}

static hx_string input_of(const hx_onnx_node *node, size_t index) {
    return node && index < node->input_count ? node->inputs[index] : hx_string_of("");
}

/* Among the nodes before `end`, so that a chain of look-ups ends even in a graph with a cycle. */
static const hx_onnx_node *maker_of(const hx_onnx_graph *graph, const hx_onnx_node *end, hx_string value) {
    for (size_t n = end ? (size_t)(end - graph->nodes) : graph->node_count; value.size && n--;)
        for (size_t i = 0; i < graph->nodes[n].output_count; i++)
            if (hx_string_equal(graph->nodes[n].outputs[i], value))
                return &graph->nodes[n];
    return NULL;
}

bool hx_onnx_gives_probabilities(const hx_onnx_graph *graph, size_t output) {
    const hx_onnx_node *node = maker_of(graph, NULL, graph->outputs[output].name);
    while (is(node, "Reshape") || is(node, "Flatten") || is(node, "Cast") || is(node, "Identity"))
        node = maker_of(graph, node, input_of(node, 0));
    return is(node, "Softmax") || is(node, "Sigmoid");
}

/* 0 unless the value is one constant int64. */
static int64_t integer_named(const hx_onnx_graph *graph, hx_string value) {
    const hx_onnx_node *node = maker_of(graph, NULL, value);
    const hx_onnx_attribute *given = is(node, "Constant") && node->attribute_count ? node->attributes : NULL;
    const hx_onnx_tensor *tensor = given && given->kind == HX_ONNX_TENSOR ? given->tensor : NULL;
    for (size_t i = 0; i < graph->initializer_count; i++)
        tensor = hx_string_equal(graph->initializers[i].name, value) ? &graph->initializers[i] : tensor;
    int64_t integer = given && given->kind == HX_ONNX_INT && given->count ? given->ints[0] : 0;
    if (tensor && tensor->type == HX_I64 && tensor->size == sizeof integer)
        memcpy(&integer, tensor->data, sizeof integer);
    return integer;
}

void hx_onnx_complete_decoder(const hx_onnx_graph *graph, hx_exported_decoder *decoder) {
    enum { ROTARY_COSINES = 2, GROUP_COSINES = 7, MULTI_HEAD_BIAS = 5 }; /* the standard rotation has its sines at 2 */
    hx_string table = {0};
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_onnx_node *node = &graph->nodes[n];
        if (!table.size && (is(node, "RotaryEmbedding") || is(node, "GroupQueryAttention")))
            table = input_of(node, is(node, "RotaryEmbedding") ? ROTARY_COSINES : GROUP_COSINES);
        decoder->one_token_after_past |= is(node, "MultiHeadAttention") && input_of(node, MULTI_HEAD_BIAS).size;
    }
    const hx_onnx_node *choice = maker_of(graph, NULL, table);
    const hx_onnx_node *test = is(choice, "If") ? maker_of(graph, NULL, input_of(choice, 0)) : NULL;
    int64_t limit = is(test, "Greater") ? integer_named(graph, input_of(test, 1)) : 0;
    if (limit > 0)
        decoder->long_above = (size_t)limit;
}

static bool graph_uses(const hx_onnx_graph *graph, const char *op_type);

static bool attributes_use(const hx_onnx_attribute *attributes, size_t count, const char *op_type) {
    for (size_t i = 0; i < count; i++)
        if (attributes[i].graph && graph_uses(attributes[i].graph, op_type))
            return true;
    return false;
}

static bool graph_uses(const hx_onnx_graph *graph, const char *op_type) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_onnx_node *node = &graph->nodes[n];
        if (is(node, op_type) || attributes_use(node->attributes, node->attribute_count, op_type))
            return true;
    }
    return false;
}

bool hx_onnx_uses(const hx_onnx_model *model, const char *op_type) {
    for (size_t i = 0; i < model->function_count; i++) {
        const hx_onnx_function *function = &model->functions[i];
        if (graph_uses(&function->body, op_type) ||
            attributes_use(function->defaults, function->default_count, op_type))
            return true;
    }
    return graph_uses(&model->graph, op_type);
}
