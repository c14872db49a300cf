/* Finds what defines a node's operator, and names all the operators that nothing defines. */
#include "base/memory.h"
#include "models/onnx/importer_state.h"

/* Such as "Relu" or "com.microsoft.FastGelu". It lasts until the next call. */
static hx_string full_name(hx_import *import, hx_string domain, hx_string name, hx_string overload) {
    hx_buffer *key = &import->importer->key;
    hx_buffer_cut(key, 0);
    hx_buffer_append(key, domain.data, domain.size);
    hx_buffer_append(key, ".", domain.size > 0);
    hx_buffer_append(key, name.data, name.size);
    hx_buffer_append(key, ":", overload.size > 0);
    hx_buffer_append(key, overload.data, overload.size);
    import->graph->failed |= key->failed;
    return (hx_string){hx_buffer_text(key), key->size};
}

/* The first definition of a name holds. */
static void define(hx_import *import, hx_string name, hx_definition definition) {
    hx_importer *importer = import->importer;
    if (hx_map_get(&importer->definition_index, name) >= 0)
        return;
    const char *copy = hx_arena_strndup(&importer->scratch, name.data, name.size);
    if (!copy || !HX_RESERVE(importer->definitions, importer->definition_capacity, importer->definition_count + 1)) {
        import->graph->failed = true;
        return;
    }
    hx_import_put(import, &importer->definition_index, (hx_string){copy, name.size},
                  (int32_t)importer->definition_count);
    importer->definitions[importer->definition_count++] = definition;
}

hx_definition *hx_import_definition(hx_import *import, const hx_onnx_node *node) {
    hx_importer *importer = import->importer;
    int32_t index =
        hx_map_get(&importer->definition_index, full_name(import, node->domain, node->op_type, node->overload));
    return index < 0 ? NULL : &importer->definitions[index];
}

typedef struct missing_names {
    hx_buffer text;
    size_t count;
} missing_names;

static void find_missing(hx_import *import, const hx_onnx_graph *graph, size_t depth, missing_names *missing) {
    /* What lies deeper is refused when it is imported. */
    for (size_t n = 0; n < graph->node_count && depth <= HX_DEEPEST_IMPORT && !hx_import_failed(import); n++) {
        const hx_onnx_node *node = &graph->nodes[n];
        hx_definition *definition = hx_import_definition(import, node);
        if (!definition) {
            hx_string name = full_name(import, node->domain, node->op_type, node->overload);
            hx_buffer_format(&missing->text, "%s%.*s", missing->count++ ? ", " : "", HX_QUOTE(name));
            define(import, name, (hx_definition){0});
        } else if (definition->function && !definition->checked) {
            definition->checked = true;
            find_missing(import, &definition->function->body, depth + 1, missing);
        }
        for (size_t i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].graph)
                find_missing(import, node->attributes[i].graph, depth + 1, missing);
    }
}

void hx_import_index_operators(hx_import *import) {
    static const hx_onnx_operator *const tables[] = {hx_onnx_core_operators,      hx_onnx_tensor_operators,
                                                     hx_onnx_ml_operators,        hx_onnx_contrib_operators,
                                                     hx_onnx_quantised_operators, hx_onnx_spatial_operators};
    const hx_onnx_model *model = import->importer->model;
    for (size_t i = 0; i < HX_COUNT(tables); i++)
        for (const hx_onnx_operator *row = tables[i]; row->name; row++)
            define(import, full_name(import, hx_string_of(row->domain), hx_string_of(row->name), hx_string_of("")),
                   (hx_definition){.row = row});
    for (size_t i = 0; i < model->function_count; i++) {
        const hx_onnx_function *function = &model->functions[i];
        define(import, full_name(import, function->domain, function->name, function->overload),
               (hx_definition){.function = function});
    }
    missing_names missing = {0};
    find_missing(import, &model->graph, 0, &missing);
    hx_import_fail_with(import, hx_buffer_check(&missing.text));
    if (missing.count)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "the model needs %s that Hearth lacks: %s; export it without %s",
                       missing.count > 1 ? "operators" : "an operator", hx_buffer_text(&missing.text),
                       missing.count > 1 ? "them" : "that");
    hx_buffer_free(&missing.text);
}
