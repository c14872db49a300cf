/* The plan itself, and that of a file that is GGUF already: the same keys and tensors. */
#include "convert/plan.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/options.h"

hx_planned_tensor *hx_plan_add(hx_gguf_plan *plan, const char *name, hx_shape shape, const hx_stored_matrix *parts,
                               size_t part_count) {
    hx_planned_tensor tensor = {hx_arena_format(&plan->arena, "%s", name), .shape = shape, .part_count = part_count,
                                .parts = hx_arena_copy(&plan->arena, parts, part_count, sizeof *parts), .factor = 1};
    if (!tensor.name || !tensor.parts || !HX_RESERVE(plan->tensors, plan->capacity, plan->count + 1))
        return NULL;
    if (hx_string_starts_with(hx_string_of(name), "blk."))
        tensor.layer = strtoul(name + strlen("blk."), NULL, 10);
    plan->tensors[plan->count] = tensor;
    return &plan->tensors[plan->count++];
}

void hx_gguf_plan_free(hx_gguf_plan *plan) {
    hx_gguf_writer_free(&plan->writer);
    hx_free(plan->tensors);
    hx_arena_free(&plan->arena);
}

static bool is_rewritten(const hx_gguf_plan *plan, hx_string key) {
    if (hx_string_starts_with(key, "tokenizer.") && hx_option_text(plan->options, HX_OPTION_TOKENIZER))
        return true;
    if (hx_string_starts_with(key, "tokenizer.chat_template"))
        return hx_option_text(plan->options, HX_OPTION_CHAT_TEMPLATE);
    return hx_string_starts_with(key, "split.") || hx_string_starts_with(key, "quantize.") ||
           hx_string_is(key, "general.alignment") || hx_string_is(key, "general.file_type") ||
           hx_string_is(key, "general.quantization_version");
}

static bool is_matrix(const hx_stored_tensor *tensor) {
    hx_string name = hx_string_of(tensor->name);
    return tensor->shape.rank > 1 && hx_shape_count(&tensor->shape) > tensor->shape.dims[tensor->shape.rank - 1] &&
           hx_string_ends_with(name, ".weight") && !hx_string_ends_with(name, "conv.weight") &&
           !hx_string_ends_with(name, "conv1d.weight");
}

hearth_error *hx_plan_from_gguf(hx_gguf_plan *plan) {
    const hx_model_files *files = plan->files;
    for (const hx_gguf_value *value = files->gguf.values; value < files->gguf.values + files->gguf.value_count;
         value++) {
        int64_t experts = 0;
        hx_gguf_value items = *value;
        if (hx_string_ends_with(value->key, ".expert_count") && hx_gguf_next_int(&items, &experts))
            plan->experts = (size_t)experts;
        if (!is_rewritten(plan, value->key))
            hx_gguf_put_copy(&plan->writer, value);
    }
    hx_naming naming = hx_naming_of(files, NULL);
    for (size_t i = 0; i < files->tensors.count; i++) {
        const hx_stored_tensor *stored = &files->tensors.tensors[i];
        if (hx_is_of_other_medium(&naming, stored->name))
            continue;
        if ((!hx_type_is_float(stored->type) && !hx_type_is_quantised(stored->type)) || !stored->size)
            return hx_error(HEARTH_UNSUPPORTED,
                            "cannot convert the tensor %s, of the type %s; use another file of the model", stored->name,
                            stored->type_name);
        hx_planned_tensor *tensor =
            hx_plan_add(plan, stored->name, stored->shape, &(hx_stored_matrix){stored->data, .type = stored->type}, 1);
        if (!tensor)
            return hx_no_memory();
        tensor->is_matrix = is_matrix(stored);
        if (stored == hx_find_weight(files, &naming, HX_ROLE_EMBEDDING, 0))
            plan->vocabulary = stored->shape.dims[0];
    }
    return NULL;
}
