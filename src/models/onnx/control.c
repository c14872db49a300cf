/* The importer's own operators: Constant, If, Loop and Scan. Other operators get their bodies here too. */
#include <string.h>

#include "base/memory.h"
#include "models/onnx/importer_state.h"
#include "models/onnx/tensor_steps.h"

static void import_constant(hx_import *import) {
    static const char *const forms[] = {"value",      "value_float",  "value_floats",  "value_int",
                                        "value_ints", "value_string", "value_strings", "sparse_value"};
    for (size_t i = 0; i < HX_COUNT(forms) && import->outputs[0] == HX_NO_VALUE; i++)
        import->outputs[0] = hx_import_attribute(import, forms[i]);
    if (import->outputs[0] == HX_NO_VALUE)
        hx_import_require(import, "value");
}

static void refuse_counts(hx_import *import) {
    hx_import_fail(import, HEARTH_DAMAGED, "its inputs and outputs do not match those of its body" HX_EXPORT_AGAIN);
}

/* Old files list a body's initializers among its inputs. */
static void define_inputs(hx_import *import, const hx_onnx_graph *source, const hx_type *types, hx_body *body) {
    size_t count = 0;
    for (size_t i = 0; i < source->input_count; i++) {
        const hx_onnx_value_info *input = &source->inputs[i];
        if (hx_import_defines(import, input->name))
            continue;
        if (count < body->input_count) {
            body->inputs[count] = hx_import_add_computed(import, types[count] ? types[count] : hx_declared_type(input));
            hx_import_define(import, input->name, body->inputs[count]);
        }
        count++;
    }
    if (count != body->input_count)
        refuse_counts(import);
}

static void move_nodes(hx_graph *graph, size_t first_node, hx_body *body) {
    body->node_count = graph->node_count - first_node;
    body->nodes = hx_graph_alloc(graph, body->node_count, sizeof *body->nodes);
    if (body->nodes && body->node_count)
        memcpy(body->nodes, &graph->nodes[first_node], body->node_count * sizeof *body->nodes);
    graph->node_count = first_node;
}

static hx_scope scope_within(const hx_scope *outer) {
    return (hx_scope){.outer = outer, .function = outer->function, .call = outer->call};
}

/* False on failure. */
static bool import_body(hx_import *import, const char *name, const hx_type *input_types, size_t input_count,
                        hx_body *body) {
    hx_graph *graph = import->graph;
    const hx_onnx_graph *source = hx_import_subgraph(import, name);
    if (!source)
        return false;
    *body = (hx_body){.input_count = input_count, .output_count = source->output_count};
    body->inputs = hx_graph_alloc(graph, body->input_count, sizeof *body->inputs);
    body->outputs = hx_graph_alloc(graph, body->output_count, sizeof *body->outputs);
    hx_scope *outer = import->importer->scope, scope = scope_within(outer);
    if (!hx_import_enter(import, &scope, source))
        return false;
    define_inputs(import, source, input_types, body);
    size_t first_node = graph->node_count, first_value = graph->value_count;
    const hx_value_id *outputs = hx_import_nodes(import, source);
    for (size_t i = 0; outputs && i < body->output_count; i++)
        body->outputs[i] = hx_import_own_output(import, outputs[i], first_value);
    move_nodes(graph, first_node, body);
    hx_import_leave(import, outer);
    return !hx_import_failed(import);
}

/* The node gets the body's outputs from `first_output` on. What it captures is listed when the graph is pruned. */
static void emit_control(hx_import *import, hx_operator op, const hx_value_id *inputs, hx_control *control,
                         size_t first_output) {
    const hx_body *body = &control->body;
    if (body->output_count < first_output + HX_MAX(import->output_count, control->state_count)) {
        refuse_counts(import);
        return;
    }
    size_t count = body->output_count - first_output;
    hx_value_id *outputs = hx_import_scratch(import, count, sizeof *outputs);
    if (!outputs)
        return;
    hx_import_emit_many(import, HX_NO_TYPE, op, inputs, control->own_input_count, (hx_attributes){.control = control},
                        outputs, count);
    for (size_t i = 0; i < count; i++)
        hx_import_set_type(import, outputs[i], hx_import_type(import, body->outputs[first_output + i]));
    memcpy(import->outputs, outputs, import->output_count * sizeof *outputs);
}

static void import_if(hx_import *import) {
    hx_control *control = hx_graph_alloc(import->graph, 1, sizeof *control);
    if (!control || !import_body(import, "then_branch", NULL, 0, &control->body) ||
        !import_body(import, "else_branch", NULL, 0, &control->otherwise))
        return;
    if (control->body.output_count != control->otherwise.output_count)
        refuse_counts(import);
    control->own_input_count = 1;
    emit_control(import, HX_OP_IF, import->inputs, control, 0);
}

static void import_loop(hx_import *import) {
    enum { TRIPS, CONDITION, FIRST_STATE };
    size_t count = HX_MAX(import->input_count, FIRST_STATE);
    hx_control *control = hx_graph_alloc(import->graph, 1, sizeof *control);
    hx_value_id *inputs = hx_import_scratch(import, count, sizeof *inputs);
    hx_type *types = hx_import_scratch(import, count, sizeof *types);
    if (!control || !inputs || !types)
        return;
    for (size_t i = 0; i < count; i++) {
        inputs[i] = hx_import_input(import, i);
        types[i] = i == TRIPS ? HX_I64 : i == CONDITION ? HX_BOOL : hx_import_type(import, inputs[i]);
        if (i >= FIRST_STATE && inputs[i] == HX_NO_VALUE)
            refuse_counts(import);
    }
    control->own_input_count = count;
    control->state_count = count - FIRST_STATE;
    if (import_body(import, "body", types, count, &control->body))
        emit_control(import, HX_OP_LOOP, inputs, control, 1);
}

static hx_scan_axis *read_axes(hx_import *import, const char *axes_name, const char *directions_name, size_t count) {
    size_t axis_count, direction_count;
    const int64_t *axes = hx_import_ints(import, axes_name, &axis_count);
    const int64_t *directions = hx_import_ints(import, directions_name, &direction_count);
    if ((axes && axis_count != count) || (directions && direction_count != count)) {
        hx_import_fail(import, HEARTH_DAMAGED, "%s and %s need %zu entries each" HX_EXPORT_AGAIN, axes_name,
                       directions_name, count);
        return NULL;
    }
    hx_scan_axis *list = hx_graph_alloc(import->graph, count, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] = (hx_scan_axis){axes ? axes[i] : 0, directions && directions[i]};
    return list;
}

static void import_scan(hx_import *import) {
    size_t count = import->input_count;
    int64_t scanned = hx_import_int(import, "num_scan_inputs", 0);
    if (scanned < 1 || (uint64_t)scanned > count)
        hx_import_fail(import, HEARTH_DAMAGED, "num_scan_inputs does not match its inputs" HX_EXPORT_AGAIN);
    hx_control *control = hx_graph_alloc(import->graph, 1, sizeof *control);
    hx_type *types = hx_import_scratch(import, count, sizeof *types);
    if (!control || !types)
        return;
    for (size_t i = 0; i < count; i++)
        types[i] = hx_import_type(import, import->inputs[i]);
    control->own_input_count = count;
    control->state_count = count - (size_t)scanned;
    if (!import_body(import, "body", types, count, &control->body))
        return;
    size_t stacked = control->body.output_count - HX_MIN(control->state_count, control->body.output_count);
    control->input_axes = read_axes(import, "scan_input_axes", "scan_input_directions", (size_t)scanned);
    control->output_axes = read_axes(import, "scan_output_axes", "scan_output_directions", stacked);
    emit_control(import, HX_OP_SCAN, import->inputs, control, 0);
}

static void import_any_scan(hx_import *import) {
    bool has_absent_input = false;
    for (size_t i = 0; i < import->input_count; i++)
        has_absent_input |= import->inputs[i] == HX_NO_VALUE;
    if (import->opset < 9)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth lacks its form of opset 8; export with a later opset");
    else if (has_absent_input)
        refuse_counts(import);
    else
        import_scan(import);
}

void hx_emit_scan(hx_import *import, hx_value_id *values, size_t state_count, size_t count, hx_scan_axis along,
                  hx_step_emitter *step, const void *context) {
    hx_graph *graph = import->graph;
    hx_control *control = hx_graph_alloc(graph, 1, sizeof *control);
    hx_value_id *inner = hx_graph_alloc(graph, 2 * count, sizeof *inner);
    hx_value_id *outer = hx_import_scratch(import, count, sizeof *outer);
    hx_scan_axis *axes = hx_graph_alloc(graph, count, sizeof *axes);
    if (!control || !inner || !outer || !axes)
        return;
    hx_body body = {.inputs = inner, .outputs = inner + count, .input_count = count, .output_count = state_count + 1};
    for (size_t i = 0; i < count; i++) {
        outer[i] = values[i];
        body.inputs[i] = body.outputs[i] = hx_import_add_computed(import, hx_import_type(import, values[i]));
        axes[i] = along;
    }
    size_t first_node = graph->node_count, first_value = graph->value_count;
    step(import, context, body.outputs);
    for (size_t i = 0; i < body.output_count; i++)
        body.outputs[i] = hx_import_own_output(import, body.outputs[i], first_value);
    move_nodes(graph, first_node, &body);
    *control = (hx_control){count, body, .state_count = state_count, .input_axes = axes, .output_axes = axes};
    hx_import_emit_many(import, hx_import_type(import, body.outputs[state_count]), HX_OP_SCAN, outer, count,
                        (hx_attributes){.control = control}, values, body.output_count);
}

hx_value_id hx_emit_subgraph(hx_import *import, const char *name, hx_value_id x) {
    const hx_onnx_graph *source = hx_import_has(import, name) ? hx_import_subgraph(import, name) : NULL;
    if (source && (source->input_count != 1 || source->output_count != 1))
        refuse_counts(import);
    hx_scope *outer = import->importer->scope, scope = scope_within(outer);
    if (!source || !hx_import_enter(import, &scope, source))
        return x;
    hx_import_define(import, source->inputs[0].name, x);
    const hx_value_id *outputs = hx_import_nodes(import, source);
    hx_import_leave(import, outer);
    return outputs ? outputs[0] : HX_NO_VALUE;
}

bool hx_onnx_checks_own_inputs(const hx_onnx_operator *row) {
    return row->import == import_loop || row->import == import_any_scan;
}

const hx_onnx_operator hx_onnx_core_operators[] = {
    {"", "Constant", import_constant, 0, 0, 1, 1, 0},
    {"", "If", import_if, 1, 1, 1, HX_ANY_COUNT, 0},
    {"", "Loop", import_loop, 0, HX_ANY_COUNT, 1, HX_ANY_COUNT, 0},
    {"", "Scan", import_any_scan, 0, HX_ANY_COUNT, 1, HX_ANY_COUNT, 0},
    {0},
};
