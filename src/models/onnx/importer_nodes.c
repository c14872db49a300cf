/* Walks a graph's nodes: resolves their names, expands function calls, and hands the rest to their operators. */
#include "base/memory.h"
#include "models/onnx/importer_state.h"

enum { MOST_EXPANDED = 1 << 22, BYTES_PER_WORK = 256 };

/* ---- Scopes ---- */

bool hx_import_enter(hx_import *import, hx_scope *scope, const hx_onnx_graph *graph) {
    hx_importer *importer = import->importer;
    if (importer->depth == HX_DEEPEST_IMPORT)
        hx_import_fail(import, HEARTH_UNSUPPORTED,
                       "functions and subgraphs nest more than %d deep, or a function calls itself" HX_EXPORT_AGAIN,
                       HX_DEEPEST_IMPORT);
    if (hx_import_failed(import))
        return false;
    importer->depth++;
    importer->scope = scope;
    for (size_t i = 0; i < graph->initializer_count; i++) {
        const hx_onnx_tensor *stored = &graph->initializers[i];
        hx_import_put(import, &scope->values, stored->name, hx_import_add_stored(import, stored->name, stored) + 1);
    }
    return true;
}

void hx_import_leave(hx_import *import, hx_scope *outer) {
    hx_map_free(&import->importer->scope->values);
    import->importer->scope = outer;
    import->importer->depth--;
}

bool hx_import_defines(const hx_import *import, hx_string name) {
    return hx_map_get(&import->importer->scope->values, name) >= 0;
}

void hx_import_define(hx_import *import, hx_string name, hx_value_id value) {
    if (hx_import_defines(import, name))
        hx_import_fail(import, HEARTH_DAMAGED, "two values are named \"%.*s\"" HX_EXPORT_AGAIN, HX_QUOTE(name));
    hx_import_put(import, &import->importer->scope->values, name, value + 1);
}

static hx_value_id look_up(hx_import *import, hx_string name) {
    if (!name.size)
        return HX_NO_VALUE;
    for (const hx_scope *scope = import->importer->scope; scope; scope = scope->outer) {
        int32_t found = hx_map_get(&scope->values, name);
        if (found >= 0)
            return found - 1;
    }
    hx_import_fail(import, HEARTH_DAMAGED, "nothing makes \"%.*s\" before it is read" HX_EXPORT_AGAIN, HX_QUOTE(name));
    return HX_NO_VALUE;
}

/* ---- Functions ---- */

void hx_import_count_expansion(hx_import *import, size_t work) {
    hx_importer *importer = import->importer;
    if (importer->scope->function && (importer->expanded += work) > MOST_EXPANDED)
        hx_import_fail(import, HEARTH_UNSUPPORTED,
                       "the model's functions expand to too many nodes; export a simpler one");
}

static size_t strings_bytes(const hx_string *strings, size_t count) {
    size_t bytes = count * sizeof *strings;
    for (size_t i = 0; i < count; i++)
        bytes += strings[i].size;
    return bytes;
}

static size_t tensor_bytes(const hx_onnx_tensor *tensor) {
    return tensor->name.size + (tensor->type == HX_STRING && tensor->data
                                    ? strings_bytes((const hx_string *)tensor->data, hx_shape_count(&tensor->shape))
                                    : tensor->size);
}

static size_t node_work(const hx_onnx_node *node) {
    size_t bytes = node->op_type.size + node->domain.size + node->overload.size +
                   strings_bytes(node->inputs, node->input_count) + strings_bytes(node->outputs, node->output_count);
    for (size_t i = 0; i < node->attribute_count; i++) {
        const hx_onnx_attribute *attribute = &node->attributes[i];
        bytes += attribute->tensor    ? tensor_bytes(attribute->tensor)
                 : attribute->strings ? strings_bytes(attribute->strings, attribute->count)
                                      : attribute->count * sizeof(int64_t);
    }
    return 1 + node->input_count + node->output_count + bytes / BYTES_PER_WORK;
}

static size_t declarations_work(const hx_onnx_value_info *infos, size_t count) {
    size_t work = count;
    for (size_t i = 0; i < count; i++)
        work += infos[i].name.size / BYTES_PER_WORK;
    return work;
}

/* But for its nodes. */
static size_t graph_work(const hx_onnx_graph *graph) {
    size_t work = declarations_work(graph->inputs, graph->input_count) +
                  declarations_work(graph->outputs, graph->output_count) +
                  declarations_work(graph->value_infos, graph->value_info_count);
    for (size_t i = 0; i < graph->initializer_count; i++)
        work += 1 + tensor_bytes(&graph->initializers[i]) / BYTES_PER_WORK;
    return work;
}

/* Puts the caller's attributes, or the function's defaults, in the place of references to them. */
static void resolve_references(hx_import *import, hx_onnx_node *node) {
    const hx_scope *scope = import->importer->scope;
    bool has_references = false;
    for (size_t i = 0; i < node->attribute_count; i++)
        has_references |= node->attributes[i].reference.size > 0;
    hx_onnx_attribute *resolved =
        has_references ? hx_import_scratch(import, node->attribute_count, sizeof *resolved) : NULL;
    if (!resolved)
        return;
    size_t count = 0;
    for (size_t i = 0; i < node->attribute_count; i++) {
        hx_string reference = node->attributes[i].reference;
        const hx_onnx_attribute *source = reference.size ? NULL : &node->attributes[i];
        if (!source && scope->function)
            source = hx_find_attribute(scope->call->attributes, scope->call->attribute_count, reference);
        if (!source && scope->function)
            source = hx_find_attribute(scope->function->defaults, scope->function->default_count, reference);
        if (source && !source->reference.size) {
            resolved[count] = *source;
            resolved[count++].name = node->attributes[i].name;
        }
    }
    node->attributes = resolved;
    node->attribute_count = count;
}

static void expand_call(hx_import *import, const hx_onnx_function *function) {
    const hx_onnx_graph *body = &function->body;
    hx_scope *caller = import->importer->scope, scope = {.function = function, .call = import->node};
    if (import->input_count > body->input_count || import->output_count > body->output_count)
        hx_import_fail(import, HEARTH_DAMAGED, "it has more inputs or outputs than its function" HX_EXPORT_AGAIN);
    if (!hx_import_enter(import, &scope, body))
        return;
    for (size_t i = 0; i < body->input_count; i++)
        hx_import_define(import, body->inputs[i].name, hx_import_input(import, i));
    const hx_value_id *outputs = hx_import_nodes(import, body);
    for (size_t i = 0; outputs && i < import->output_count; i++)
        import->outputs[i] = outputs[i];
    hx_import_leave(import, caller);
}

/* ---- Operators ---- */

static int64_t version_in(const hx_onnx_opset *opsets, size_t count, hx_string domain) {
    int64_t version = 0;
    for (size_t i = 0; i < count; i++)
        if (hx_string_equal(opsets[i].domain, domain))
            version = HX_MAX(version, opsets[i].version);
    return version;
}

static int64_t find_opset(hx_import *import) {
    const hx_onnx_model *model = import->importer->model;
    const hx_onnx_function *function = import->importer->scope->function;
    int64_t version = function ? version_in(function->opsets, function->opset_count, import->node->domain) : 0;
    if (!version)
        version = version_in(model->opsets, model->opset_count, import->node->domain);
    if (!version)
        hx_import_fail(import, HEARTH_DAMAGED, "the model declares no opset for its domain" HX_EXPORT_AGAIN);
    return version;
}

static void check_count(hx_import *import, const char *what, size_t count, size_t least, size_t most) {
    if (count < least || count > most)
        hx_import_fail(import, count < least ? HEARTH_DAMAGED : HEARTH_UNSUPPORTED,
                       "the number of its %s is %zu, and must be at %s %zu" HX_EXPORT_AGAIN, what, count,
                       count < least ? "least" : "most", count < least ? least : most);
}

static void call_operator(hx_import *import, const hx_onnx_operator *row) {
    while (import->output_count > row->most_outputs && !hx_import_wants(import, import->output_count - 1))
        import->output_count--;
    check_count(import, "inputs", import->input_count, row->least_inputs, row->most_inputs);
    check_count(import, "outputs", import->output_count, HX_MAX(row->least_outputs, 1), row->most_outputs);
    bool is_list = row->most_inputs == HX_ANY_COUNT && !hx_onnx_checks_own_inputs(row);
    for (size_t i = 0; i < import->input_count; i++)
        if (import->inputs[i] == HX_NO_VALUE && (is_list || i < row->least_inputs))
            hx_import_fail(import, HEARTH_DAMAGED, "its input %zu is absent" HX_EXPORT_AGAIN, i);
    import->opset = find_opset(import);
    import->variant = row->variant;
    if (!hx_import_failed(import))
        row->import(import);
}

/* ---- Nodes ---- */

static void define_outputs(hx_import *import, const hx_map *declared_types) {
    for (size_t i = 0; i < import->output_count; i++) {
        if (!hx_import_wants(import, i))
            continue;
        hx_string name = import->node->outputs[i];
        hx_value_id value = import->outputs[i];
        int32_t declared = hx_map_get(declared_types, name);
        if (value == HX_NO_VALUE)
            hx_import_fail(import, HEARTH_UNSUPPORTED,
                           "Hearth cannot compute its output %zu; export the model without it", i);
        if (declared > 0 && !hx_import_type(import, value))
            hx_import_set_type(import, value, (hx_type)declared);
        hx_import_define(import, name, value);
    }
}

static void import_node(hx_importer *importer, hx_onnx_node node, const hx_map *declared_types) {
    hx_import import = {
        .graph = importer->graph, .node = &node, .output_count = node.output_count, .importer = importer};
    hx_import_count_expansion(&import, node.attribute_count);
    resolve_references(&import, &node);
    hx_import_count_expansion(&import, node_work(&node));
    const hx_definition *definition = hx_import_definition(&import, &node);
    import.inputs = hx_import_scratch(&import, node.input_count, sizeof *import.inputs);
    import.outputs = hx_import_scratch(&import, node.output_count, sizeof *import.outputs);
    if (!import.inputs || !import.outputs)
        return;
    for (size_t i = 0; i < node.input_count; i++)
        if ((import.inputs[i] = look_up(&import, node.inputs[i])) != HX_NO_VALUE)
            import.input_count = i + 1;
    for (size_t i = 0; i < node.output_count; i++)
        import.outputs[i] = HX_NO_VALUE;
    if (!definition)
        hx_import_fail(&import, HEARTH_UNSUPPORTED, "Hearth lacks this operator; export the model without it");
    else if (definition->function)
        expand_call(&import, definition->function);
    else
        call_operator(&import, definition->row);
    define_outputs(&import, declared_types);
}

hx_value_id *hx_import_nodes(hx_import *import, const hx_onnx_graph *graph) {
    hx_import_count_expansion(import, graph_work(graph));
    const size_t *order = hx_import_order(import, graph);
    hx_map declared_types = {0};
    for (size_t i = 0; i < graph->value_info_count; i++)
        hx_import_put(import, &declared_types, graph->value_infos[i].name,
                      (int32_t)hx_declared_type(&graph->value_infos[i]));
    for (size_t n = 0; order && n < graph->node_count && !hx_import_failed(import); n++)
        import_node(import->importer, graph->nodes[order[n]], &declared_types);
    hx_map_free(&declared_types);
    hx_value_id *outputs = hx_import_scratch(import, graph->output_count, sizeof *outputs);
    for (size_t i = 0; outputs && i < graph->output_count; i++) {
        outputs[i] = look_up(import, graph->outputs[i].name);
        if (outputs[i] == HX_NO_VALUE)
            hx_import_fail(import, HEARTH_DAMAGED, "the graph's output %zu is absent" HX_EXPORT_AGAIN, i);
        if (!hx_import_type(import, outputs[i]))
            hx_import_set_type(import, outputs[i], hx_declared_type(&graph->outputs[i]));
    }
    return hx_import_failed(import) ? NULL : outputs;
}

hx_value_id hx_import_own_output(hx_import *import, hx_value_id output, size_t first_value) {
    hx_value_note *note = hx_import_note(import, output);
    if (!note)
        return HX_NO_VALUE;
    if ((size_t)output < first_value || note->is_output || import->graph->values[output].kind != HX_VALUE_COMPUTED)
        return hx_import_emit(import, HX_OP_IDENTITY, HX_INPUTS(output), HX_NO_ATTRIBUTES);
    note->is_output = true;
    return output;
}
