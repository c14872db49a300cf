#include "convert/recipe.h"

#include "base/memory.h"

enum { FEW_EXPERTS = 8, LAST_LAYER = 4095 /* of any model that loads */ };

static const hx_file_type file_types[] = {
    {"F16", HX_F16, 1, false},    {"BF16", HX_BF16, 32, false},  {"Q8_0", HX_Q8_0, 7, false},
    {"Q6_K", HX_Q6_K, 18, false}, {"Q5_K_M", HX_Q5_K, 17, true}, {"Q4_K_M", HX_Q4_K, 15, true},
    {"Q4_0", HX_Q4_0, 2, false},  {"F32", HX_F32, 0, false},
};

hearth_error *hx_file_type_named(const char *name, const hx_file_type **type) {
    hx_buffer known = {0};
    for (*type = file_types; *type < file_types + HX_COUNT(file_types); ++*type)
        if (hx_string_equal_any_case(hx_string_of(name), hx_string_of((*type)->name)))
            return NULL;
    for (size_t i = 0; i < HX_COUNT(file_types); i++)
        hx_buffer_format(&known, "%s%s", i ? ", " : "", file_types[i].name);
    hearth_error *error = hx_error(HEARTH_INVALID_INPUT, "cannot write the type \"%.200s\"; use one of: %s", name,
                                   hx_buffer_text(&known));
    hx_buffer_free(&known);
    return error;
}

static bool is(const hx_planned_tensor *tensor, const char *part) {
    return hx_string_find(hx_string_of(tensor->name), hx_string_of(part)) != SIZE_MAX;
}

static bool holds_values(const hx_planned_tensor *tensor) {
    return is(tensor, ".attn_v.weight") || is(tensor, ".attn_qkv.weight");
}

static bool leads_down(const hx_planned_tensor *tensor) {
    return is(tensor, ".ffn_down") && tensor->is_matrix;
}

/* To those of the kind in the first and last eighth of the layers, and every third between. */
static void give_more_bits(hx_gguf_plan *plan, hx_type usual, bool (*is_of_kind)(const hx_planned_tensor *)) {
    uint32_t before[LAST_LAYER + 2] = {0}; /* how many the earlier layers have */
    for (const hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++)
        before[HX_MIN(tensor->layer, LAST_LAYER) + 1] += is_of_kind(tensor);
    for (size_t layer = 0; layer <= LAST_LAYER; layer++)
        before[layer + 1] += before[layer];
    for (hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++) {
        size_t index = before[HX_MIN(tensor->layer, LAST_LAYER)], count = before[LAST_LAYER + 1];
        if (tensor->type == usual && is_of_kind(tensor) &&
            (index < count / 8 || index >= 7 * count / 8 || (index - count / 8) % 3 == 2))
            tensor->type = HX_Q6_K;
    }
}

static hx_type wanted_type(const hx_file_type *type, const hx_gguf_plan *plan, const hx_planned_tensor *tensor,
                           const char *output) {
    if (!tensor->is_matrix || is(tensor, "ffn_gate_inp") || is(tensor, "position_embd") || is(tensor, "token_types"))
        return HX_F32;
    if (hx_type_is_float(type->usual))
        return type->usual;
    if (is(tensor, "per_layer_model_proj"))
        return HX_F16;
    if (strcmp(tensor->name, output) == 0)
        return type->usual == HX_Q8_0 ? HX_Q8_0 : HX_Q6_K;
    /* Beside a few large experts, attention is small and cheap to spare. */
    if (plan->experts == FEW_EXPERTS && (holds_values(tensor) || is(tensor, ".attn_k.")))
        return HX_Q8_0;
    if (plan->experts == FEW_EXPERTS && type->usual == HX_Q4_K && is(tensor, ".attn_output."))
        return HX_Q5_K;
    return type->usual;
}

/* Rows must be whole blocks. */
static hx_type fitting_type(hx_type type, size_t columns) {
    if (columns % hx_type_info_of(type)->block_values)
        type = type == HX_Q4_K ? HX_Q5_0 : type == HX_Q5_K ? HX_Q5_1 : HX_Q8_0;
    return columns % hx_type_info_of(type)->block_values ? HX_F16 : type;
}

void hx_apply_file_type(const hx_file_type *type, hx_gguf_plan *plan) {
    const char *output = "token_embd.weight";
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->tensors[i].name, "output.weight") == 0)
            output = plan->tensors[i].name;
    for (hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++)
        tensor->type = wanted_type(type, plan, tensor, output);
    if (type->is_mixed) {
        give_more_bits(plan, type->usual, holds_values);
        give_more_bits(plan, type->usual, leads_down);
    }
    for (hx_planned_tensor *tensor = plan->tensors; tensor < plan->tensors + plan->count; tensor++)
        tensor->type = fitting_type(tensor->type, hx_planned_columns(tensor));
}
