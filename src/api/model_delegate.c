/* Offers a model to ONNX Runtime. */
#include "api/model.h"
#include "base/number.h"
#include "base/options.h"
#include "models/onnx_outline.h"
#include "models/quantize.h"
#include "providers/cpu/provider.h"

static hearth_error *check_options(const hearth_options *options) {
    size_t adapters;
    hx_option_list(options, HX_OPTION_ADAPTER, &adapters);
    const char *option = adapters                                                         ? "`adapter`"
                         : hx_option_is(options, HX_OPTION_TIER, "paged")                 ? "`tier` paged"
                         : hx_quantize_type(options) != HX_NO_TYPE                        ? "`quantize`"
                         : hx_names_draft_model(hx_option_text(options, HX_OPTION_DRAFT)) ? "`draft` model"
                                                                                          : NULL;
    return option ? hx_error(HEARTH_UNSUPPORTED, "it runs a model as exported, so takes no %s", option) : NULL;
}

/* The tensors that ONNX Runtime takes from files in memory. It would look for any other in the working folder. */
static size_t count_top_level_external(const hx_onnx_graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->initializer_count; i++)
        count += graph->initializers[i].location.size != 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        const hx_onnx_node *node = &graph->nodes[n];
        if (hx_string_is(node->op_type, "Constant") && node->attribute_count && node->attributes->tensor)
            count += node->attributes->tensor->location.size != 0;
    }
    return count;
}

/* Each file reaches to the end of its last tensor. */
static hearth_error *list_external(const hx_onnx_model *onnx, hx_arena *scratch, hx_map *listed,
                                   hx_delegated_model *delegated) {
    size_t tensors = 0;
    for (const hx_onnx_tensor *tensor = onnx->external; tensor; tensor = tensor->next_external)
        tensors++;
    if (tensors != count_top_level_external(&onnx->graph))
        return hx_error(HEARTH_UNSUPPORTED, "the model keeps a subgraph's or an attribute's tensors in external data");
    hx_delegated_file *files = hx_arena_alloc(scratch, tensors, sizeof *files);
    if (!files)
        return hx_no_memory();
    delegated->external = files;
    for (const hx_onnx_tensor *tensor = onnx->external; tensor; tensor = tensor->next_external) {
        if (hx_map_get(listed, tensor->location) < 0) {
            if (!hx_map_put(listed, tensor->location, (int32_t)delegated->external_count))
                return hx_no_memory();
            files[delegated->external_count++] = (hx_delegated_file){tensor->location, {"", 0}};
        }
        hx_string *bytes = &files[hx_map_get(listed, tensor->location)].bytes;
        if (tensor->size && tensor->offset + tensor->size > bytes->size)
            *bytes = (hx_string){(const char *)tensor->data - tensor->offset, (size_t)tensor->offset + tensor->size};
    }
    return NULL;
}

static hearth_error *check_model(const hearth_model *model, bool is_models_wish) {
    const hx_onnx_model *onnx = &model->files->onnx;
    HX_TRY(check_options(model->options));
    if (is_models_wish && hx_onnx_uses(onnx, "EPContext"))
        return hx_error(HEARTH_UNSUPPORTED, "the model brings compiled code, which runs only if `provider` asks");
    size_t weights = 0;
    for (size_t i = 0; i < onnx->graph.initializer_count; i++)
        weights += onnx->graph.initializers[i].size;
    if (hx_option_is_set(model->options, HX_OPTION_MEMORY) &&
        weights > hx_option_uint(model->options, HX_OPTION_MEMORY))
        return hx_error(HEARTH_UNSUPPORTED, "its %s of weights are over `memory`", hx_format_bytes(weights).text);
    hx_ported_graph outline;
    hearth_error *error = hx_onnx_outline(onnx, &outline);
    hx_graph_free(&outline.graph);
    return error;
}

hearth_error *hx_model_try_delegate(hearth_model *model, hx_string entry, bool is_models_wish) {
    const hx_model_files *files = model->files;
    if (files->format != HX_FORMAT_ONNX)
        return hx_error(HEARTH_UNSUPPORTED, HX_ONLY_ONNX_IS_DELEGATED);
    HX_TRY(check_model(model, is_models_wish));
    hx_delegated_model delegated = {.bytes = files->borrowed};
    if (files->mapping_count)
        delegated.bytes = (hx_string){(const char *)files->mappings[0].data, files->mappings[0].size};
    hx_arena scratch = {0};
    hx_map listed = {0};
    hearth_error *error = list_external(&files->onnx, &scratch, &listed, &delegated);
    if (!error)
        error = hx_delegate_open(model->options, entry, hx_cpu_thread_count(model->options),
                                 model->is_only_described ? NULL : &delegated, &model->delegate);
    hx_map_free(&listed);
    hx_arena_free(&scratch);
    for (size_t i = 0; i < files->mapping_count; i++)
        hx_mapping_release(&files->mappings[i], files->mappings[i].data, files->mappings[i].size);
    HX_TRY(error);
    hx_delegate_placement split = hx_delegate_placement_of(model->delegate);
    if (split.left)
        hx_notice(model->options, "%s leaves %zu of %zu nodes to ort:cpu", hx_delegate_class(model->delegate)->name,
                  split.left, split.taken + split.left);
    return NULL;
}
