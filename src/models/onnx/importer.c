/* The import as a whole: its failures, the model's ports, and the constants that stay. */
#include "base/memory.h"
#include "base/utf8.h"
#include "models/onnx/importer_state.h"

bool hx_import_failed(const hx_import *import) {
    return import->importer->error || import->graph->failed;
}

void hx_import_fail_with(hx_import *import, hearth_error *error) {
    const hx_onnx_node *node = import->node;
    if (!error || hx_import_failed(import)) {
        hearth_error_free(error);
        return;
    }
    if (node) {
        hx_string name = node->name.size || !node->output_count ? node->name : node->outputs[0];
        error = hx_error_context(error, "the %.*s node \"%.*s\"", HX_QUOTE(node->op_type), HX_QUOTE(name));
    }
    import->importer->error = error;
}

void hx_import_fail(hx_import *import, hearth_status status, const char *format, ...) {
    if (hx_import_failed(import))
        return;
    hx_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&message, format, arguments);
    va_end(arguments);
    hx_import_fail_with(import, message.failed ? hx_no_memory() : hx_error(status, "%s", hx_buffer_text(&message)));
    hx_buffer_free(&message);
}

void hx_import_lack(hx_import *import, bool is_used, const char *feature) {
    if (is_used)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth lacks %s; export the model without that", feature);
}

void *hx_import_scratch(hx_import *import, size_t count, size_t size) {
    if (hx_import_failed(import))
        return NULL;
    void *block = hx_arena_alloc(&import->importer->scratch, count, size);
    import->graph->failed |= !block;
    return block;
}

void hx_import_put(hx_import *import, hx_map *map, hx_string key, int32_t index) {
    import->graph->failed |= !hx_map_put(map, key, index);
}

const char *hx_import_text(hx_import *import, hx_string text) {
    const char *copy = hx_arena_strndup(&import->graph->arena, text.data, text.size);
    import->graph->failed |= !copy;
    return copy;
}

/* ---- Ports ---- */

/* Callers are promised UTF-8, and give a port's name back. */
static void check_text(hx_import *import, const char *what, hx_string text) {
    if (!hx_is_utf8(text))
        hx_import_fail(import, HEARTH_DAMAGED, "the %s \"%.*s\" is not UTF-8; export the model again", what,
                       HX_QUOTE(text));
}

static void check_port(hx_import *import, const hx_onnx_value_info *info, bool is_input) {
    const char *side = is_input ? "input" : "output";
    check_text(import, side, info->name);
    if (info->kind == HX_ONNX_OTHER_VALUE)
        hx_import_fail(
            import, HEARTH_UNSUPPORTED,
            "the %s \"%.*s\" is a sequence, an optional or a sparse tensor; export the model with plain tensors", side,
            HX_QUOTE(info->name));
    else if (!hx_onnx_type(info->element_type) && (is_input || info->element_type))
        hx_import_fail(import, HEARTH_UNSUPPORTED,
                       "the %s \"%.*s\" has the element type %s, which Hearth cannot compute with", side,
                       HX_QUOTE(info->name), hx_onnx_type_name(info->element_type));
    else if (info->rank > HX_MAX_RANK)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "the %s \"%.*s\" has %zu dimensions; Hearth takes up to %d", side,
                       HX_QUOTE(info->name), info->rank, HX_MAX_RANK);
}

static hx_port declare_port(hx_import *import, const hx_onnx_value_info *info, bool is_input) {
    check_port(import, info, is_input);
    if (hx_import_failed(import))
        return (hx_port){0};
    hx_port port = {.name = hx_import_text(import, info->name), .type = hx_onnx_type(info->element_type)};
    port.has_shape = info->has_shape || info->kind == HX_ONNX_MAP_VALUE;
    port.rank = info->kind == HX_ONNX_MAP_VALUE ? 2 : info->rank;
    for (size_t i = 0; i < port.rank; i++) {
        hx_onnx_dimension dimension = i < info->rank ? info->dimensions[i] : (hx_onnx_dimension){.size = -1};
        port.sizes[i] = dimension.size;
        if (dimension.size < 0 && dimension.name.size) {
            check_text(import, "dimension", dimension.name);
            port.size_names[i] = hx_import_text(import, dimension.name);
        }
    }
    return port;
}

static void label_port(hx_import *import, hx_value_id value, hx_port *port) {
    const hx_value_note *note = hx_import_note(import, value);
    if (!note || !note->labels)
        return;
    port->labels = *note->labels;
    for (size_t i = 0; port->labels.type == HX_STRING && i < hx_shape_count(&port->labels.shape); i++)
        check_text(import, "label", ((const hx_string *)port->labels.data)[i]);
    if (port->rank == 2 && port->sizes[1] < 0 && !port->size_names[1])
        port->sizes[1] = (int64_t)hx_shape_count(&port->labels.shape);
}

static bool is_half(hx_type type) {
    return type == HX_F16 || type == HX_BF16;
}

static hx_value_id cast(hx_import *import, hx_value_id value, hx_type type) {
    return hx_import_emit_as(import, type, HX_OP_CAST, HX_INPUTS(value), (hx_attributes){.tensor.cast_to = type});
}

static void add_inputs(hx_import *import, const hx_onnx_graph *source, hx_port *ports) {
    for (size_t i = 0; i < source->input_count && !hx_import_failed(import); i++) {
        const hx_onnx_value_info *info = &source->inputs[i];
        if (hx_import_defines(import, info->name))
            continue;
        hx_port port = *ports++ = declare_port(import, info, true);
        hx_value_id value = hx_graph_add_input(import->graph, port.name, port.type);
        hx_import_define(import, info->name, is_half(port.type) ? cast(import, value, HX_F32) : value);
    }
}

static void add_outputs(hx_import *import, const hx_onnx_graph *source, const hx_value_id *values, hx_port *ports) {
    for (size_t i = 0; i < source->output_count; i++) {
        ports[i] = declare_port(import, &source->outputs[i], false);
        label_port(import, values[i], &ports[i]);
        hx_value_id value = is_half(ports[i].type) ? cast(import, values[i], ports[i].type)
                                                   : hx_import_own_output(import, values[i], 0);
        if (!hx_import_failed(import))
            hx_graph_add_output(import->graph, value, ports[i].name);
    }
}

/* ---- The model ---- */

static void import_main_graph(hx_import *import, const hx_onnx_graph *source, hx_ported_graph *result) {
    hx_graph *graph = import->graph;
    hx_scope scope = {0};
    result->inputs = hx_graph_alloc(graph, source->input_count, sizeof *result->inputs);
    result->outputs = hx_graph_alloc(graph, source->output_count, sizeof *result->outputs);
    if (!hx_import_enter(import, &scope, source))
        return;
    add_inputs(import, source, result->inputs);
    const hx_value_id *outputs = hx_import_nodes(import, source);
    if (outputs)
        add_outputs(import, source, outputs, result->outputs);
    for (size_t i = 0; i < graph->input_count; i++)
        label_port(import, graph->inputs[i], &result->inputs[i]);
    hx_import_leave(import, NULL);
}

/* Pruning comes first, so that an initializer which only became a weight is never read. */
static void copy_constants(hx_import *import) {
    hx_graph *graph = import->graph;
    if (!hx_import_failed(import))
        hx_graph_prune(graph);
    for (size_t i = 0; i < graph->value_count && !hx_import_failed(import); i++) {
        hx_tensor constant;
        hx_import_constant(import, (hx_value_id)i, &constant);
        hearth_error **error = &import->importer->error;
        *error = hx_error_context(*error, "the tensor \"%s\"", graph->values[i].name ? graph->values[i].name : "");
    }
}

hearth_error *hx_onnx_import(const hx_onnx_model *model, hx_ported_graph *result) {
    *result = (hx_ported_graph){0};
    hx_importer importer = {.model = model, .graph = &result->graph};
    hx_import import = {.graph = &result->graph, .importer = &importer};
    hx_import_index_operators(&import);
    import_main_graph(&import, &model->graph, result);
    copy_constants(&import);
    hx_free(importer.notes);
    hx_free(importer.definitions);
    hx_map_free(&importer.definition_index);
    hx_map_free(&importer.weights);
    hx_map_free(&importer.weight_names);
    hx_buffer_free(&importer.key);
    hx_arena_free(&importer.scratch);
    return importer.error ? importer.error : hx_graph_verify(&result->graph);
}
