#include "models/lora/lora.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "models/lora/settings.h"
#include "tensor/encoding.h"

#define PEFT_PREFIX "base_model.model."
#define USE_ITS_MODEL "; use the model that the adapter was trained on"

enum { MOST_PARTS = 3 };

typedef struct reader {
    const hx_model_files *files;
    hx_lora_target *target;
    size_t number;
    bool is_gguf, interleaves_heads;
    hx_naming naming; /* that found modules; zeroed until one has */
    bool *used;       /* by tensor */
} reader;

/* An adapter's two matrices for one weight, whose rows the model may compute in several products. */
typedef struct module {
    hx_tensor_name name;
    const hx_stored_tensor *down, *up;
    bool is_down_transposed;
    hx_lora_site *parts[MOST_PARTS];
    size_t part_count, rank;
} module;

bool hx_lora_interleaves_heads(const hx_model_files *files) {
    const hx_family *family;
    return files->format == HX_FORMAT_GGUF && hx_error_ignore(hx_family_of_gguf(&files->gguf, &family)) &&
           family->gguf_adjacent_rope;
}

/* ---- Matching tensors with sites ---- */

/* Gives each tensor once, though two roles or namings may spell it alike. */
static const hx_stored_tensor *find(const reader *in, const module *found, const char *suffix) {
    char name[2 * sizeof found->name];
    snprintf(name, sizeof name, "%s%s%s", in->is_gguf ? "" : PEFT_PREFIX, found->name.text, suffix);
    const hx_stored_tensor *tensor = hx_tensor_index_find(&in->files->tensors, name);
    if (!tensor || in->used[tensor - in->files->tensors.tensors])
        return NULL;
    in->used[tensor - in->files->tensors.tensors] = true;
    return tensor;
}

static void find_tensors(const reader *in, const hx_naming *naming, size_t layer, hx_role role, module *found) {
    bool is_embedding = role == HX_ROLE_EMBEDDING;
    found->name = hx_tensor_name_of(naming, role, layer, "");
    char *name = found->name.text;
    found->is_down_transposed = in->is_gguf && is_embedding;
    found->down = find(in, found, in->is_gguf ? "weight.lora_a" : is_embedding ? "lora_embedding_A" : "lora_A.weight");
    found->up = find(in, found, in->is_gguf ? "weight.lora_b" : is_embedding ? "lora_embedding_B" : "lora_B.weight");
    /* PEFT saves a copy of the frozen matrix beside an adapter of the embedding or the output. */
    if (found->down && role < HX_FIRST_LAYER_ROLE)
        find(in, found, "base_layer.weight");
    name[strlen(name) - 1] = 0; /* the dot before the suffix */
}

static void find_parts(const reader *in, size_t layer, hx_role role, module *found) {
    const hx_lora_sites *sites = in->target->sites;
    const hx_lora_site *own = hx_lora_site_at(sites, layer, role);
    /* GGUF has one name for both. */
    if (in->is_gguf && role == HX_ROLE_UP && own && found->up->shape.dims[0] == 2 * own->update.outputs)
        role = HX_ROLE_GATE_UP;
    const hx_role attention[] = {HX_ROLE_QUERY, HX_ROLE_KEY, HX_ROLE_VALUE}, gated[] = {HX_ROLE_GATE, HX_ROLE_UP};
    const hx_role *roles = role == HX_ROLE_QUERY_KEY_VALUE ? attention : role == HX_ROLE_GATE_UP ? gated : &role;
    found->part_count = roles == attention ? HX_COUNT(attention) : roles == gated ? HX_COUNT(gated) : 1;
    for (size_t i = 0; i < found->part_count; i++)
        found->parts[i] = hx_lora_site_at(sites, layer, roles[i]);
}

static hearth_error *check_tensor(const hx_stored_tensor *tensor) {
    if (tensor->shape.rank != 2 || !hx_shape_count(&tensor->shape))
        return hx_error(HEARTH_DAMAGED, "%s has the shape %s, which is no matrix; save or download the adapter again",
                        tensor->name, hx_format_shape(&tensor->shape).text);
    if (!hx_type_is_float(tensor->type) && !hx_type_is_quantised(tensor->type))
        return hx_error(HEARTH_UNSUPPORTED, "%s has the type %s; save the adapter as F32, F16 or BF16", tensor->name,
                        tensor->type_name);
    return NULL;
}

static hearth_error *check_fit(const reader *in, module *found) {
    const size_t *down = found->down->shape.dims, *up = found->up->shape.dims;
    size_t columns = down[!found->is_down_transposed], outputs = 0;
    found->rank = down[found->is_down_transposed];
    if (up[1] != found->rank)
        return hx_error(HEARTH_DAMAGED, "its matrices have the ranks %zu and %zu; save or download the adapter again",
                        found->rank, up[1]);
    for (size_t i = 0; i < found->part_count; i++) {
        const hx_lora_site *site = found->parts[i];
        if (!site || site->update.columns != found->parts[0]->update.columns ||
            (site->head_size && site->update.outputs % site->head_size))
            return hx_error(HEARTH_UNSUPPORTED, "the model's graph has no such product to change" HX_MERGE_IT);
        if (site->update.pairs && site->update.pairs[in->number].rank)
            return hx_error(HEARTH_DAMAGED, "another of its modules changes the same weights; save the adapter again");
        outputs += site->update.outputs;
    }
    if (up[0] != outputs || columns != found->parts[0]->update.columns)
        return hx_error(HEARTH_INVALID_INPUT,
                        "it takes %zu values to %zu, but the model's takes %zu to %zu" USE_ITS_MODEL, columns, up[0],
                        found->parts[0]->update.columns, outputs);
    return NULL;
}

/* ---- The matrices ---- */

/* Some rows of a tensor, and how they become a matrix of the graph. */
typedef struct copying {
    const hx_stored_tensor *tensor;
    size_t first, rows;
    bool transposes;
    size_t head_size; /* unless 0, each head's rows change to the model's order */
    float scale;
} copying;

static size_t row_in_model(const reader *in, size_t row, size_t head_size) {
    if (!head_size)
        return row;
    size_t place = row % head_size, half = head_size / 2;
    return row - place + (in->interleaves_heads ? place % 2 * half + place / 2 : place % half * 2 + place / half);
}

static float *allocate_matrix(hx_arena *arena, size_t rows, size_t columns) {
    size_t count = hx_round_up(rows, HX_LOW_RANK_GROUP) * columns;
    uint8_t *block = hx_arena_alloc(arena, count + HX_LOW_RANK_ALIGNMENT / sizeof(float), sizeof(float));
    return block ? (float *)(block + -(uintptr_t)block % HX_LOW_RANK_ALIGNMENT) : NULL;
}

static hearth_error *copy_matrix(const reader *in, copying from, const float **copy) {
    hx_type type = from.tensor->type;
    size_t width = from.tensor->shape.dims[1];
    size_t rows = from.transposes ? width : from.rows, columns = from.transposes ? from.rows : width;
    float *matrix = allocate_matrix(in->target->arena, rows, columns), *values = hx_alloc(width, sizeof *values);
    bool has_memory = matrix && values, is_finite = true;
    for (size_t row = 0; has_memory && row < from.rows; row++) {
        hx_dequantize(type, from.tensor->data + (from.first + row) * hx_type_bytes(type, width), width, values);
        size_t to = row_in_model(in, row, from.head_size);
        for (size_t i = 0; i < width; i++) {
            float value = values[i] * from.scale;
            is_finite &= isfinite(value) != 0;
            matrix[from.transposes ? hx_low_rank_place(i, to, columns) : hx_low_rank_place(to, i, columns)] = value;
        }
    }
    hx_free(values);
    if (!has_memory)
        return hx_no_memory();
    in->target->hash =
        hx_hash(matrix, hx_round_up(rows, HX_LOW_RANK_GROUP) * columns * sizeof *matrix, in->target->hash);
    *copy = matrix;
    return is_finite
               ? NULL
               : hx_error(HEARTH_DAMAGED, "%s holds NaN or infinity; use a checkpoint from before training diverged",
                          from.tensor->name);
}

static hearth_error *add_pairs(const reader *in, const module *found) {
    hx_lora_target *target = in->target;
    hx_low_rank_pair pair = {.rank = found->rank};
    copying down = {found->down, 0, found->down->shape.dims[0], found->is_down_transposed, .scale = 1};
    copying up = {.tensor = found->up};
    HX_TRY(hx_lora_scale(in->files, hx_string_of(found->name.text), found->rank, &up.scale));
    HX_TRY(copy_matrix(in, down, &pair.down));
    for (size_t i = 0; i < found->part_count; i++, up.first += up.rows) {
        hx_lora_site *site = found->parts[i];
        hx_low_rank_attributes *update = &site->update;
        up.rows = update->outputs;
        up.head_size =
            in->interleaves_heads != target->interleaves_heads && site->head_size % 2 == 0 ? site->head_size : 0;
        HX_TRY(copy_matrix(in, up, &pair.up));
        if (!update->pairs && !(update->pairs = hx_arena_alloc(target->arena, 1 + target->adapter_count, sizeof pair)))
            return hx_no_memory();
        update->pairs[in->number] = pair;
        update->most_rank = HX_MAX(update->most_rank, pair.rank);
        const uint64_t place[] = {in->number, (uint64_t)(site - target->sites->by_node), pair.rank};
        target->hash = hx_hash(place, sizeof place, target->hash);
    }
    return NULL;
}

/* ---- The whole ---- */

static hearth_error *add_module(const reader *in, size_t layer, hx_role role, module *found) {
    if (!found->down || !found->up)
        return hx_error(HEARTH_DAMAGED, "one of its two matrices is missing; save or download the adapter again");
    HX_TRY(check_tensor(found->down));
    HX_TRY(check_tensor(found->up));
    find_parts(in, layer, role, found);
    HX_TRY(check_fit(in, found));
    return add_pairs(in, found);
}

static hearth_error *add_modules(reader *in, const hx_naming *naming) {
    static const hx_role roles[] = {HX_ROLE_EMBEDDING,
                                    HX_ROLE_OUTPUT,
                                    HX_ROLE_QUERY,
                                    HX_ROLE_KEY,
                                    HX_ROLE_VALUE,
                                    HX_ROLE_QUERY_KEY_VALUE,
                                    HX_ROLE_ATTENTION_OUTPUT,
                                    HX_ROLE_GATE,
                                    HX_ROLE_UP,
                                    HX_ROLE_GATE_UP,
                                    HX_ROLE_DOWN};
    for (size_t layer = 0; layer < in->target->sites->layers; layer++)
        for (const hx_role *role = roles; role < roles + HX_COUNT(roles); role++) {
            module found = {0};
            if (layer && *role < HX_FIRST_LAYER_ROLE)
                continue;
            find_tensors(in, naming, layer, *role, &found);
            if (!found.down && !found.up)
                continue;
            HX_TRY(hx_error_context(add_module(in, layer, *role, &found), "%s", found.name.text));
            in->naming = *naming;
        }
    return NULL;
}

static hearth_error *refuse_unused(const reader *in) {
    const hx_tensor_index *tensors = &in->files->tensors;
    if (!tensors->count)
        return hx_error(HEARTH_DAMAGED, "it holds no tensors; save the adapter again");
    for (size_t i = 0; i < tensors->count; i++) {
        const char *name = tensors->tensors[i].name;
        size_t prefix = hx_string_starts_with(hx_string_of(name), PEFT_PREFIX) ? strlen(PEFT_PREFIX) : 0;
        if (in->used[i] || (in->naming.trunk && hx_is_of_other_medium(&in->naming, name + prefix)))
            continue;
        if (strstr(name, ".lora_"))
            return hx_error(
                HEARTH_INVALID_INPUT,
                "%.200s is no attention or dense feed-forward projection of this model's %zu layers" USE_ITS_MODEL
                ", or merge the two",
                name, in->target->sites->layers);
        return hx_error(HEARTH_UNSUPPORTED, "it replaces the whole tensor %.200s, which is more than LoRA" HX_MERGE_IT,
                        name);
    }
    return NULL;
}

hearth_error *hx_lora_read(const hx_model_files *adapter, size_t number, hx_lora_target *target) {
    HX_TRY(hx_lora_check_settings(adapter));
    reader in = {adapter,
                 target,
                 number,
                 .is_gguf = adapter->format == HX_FORMAT_GGUF,
                 .interleaves_heads = hx_lora_interleaves_heads(adapter),
                 .used = hx_alloc(adapter->tensors.count, sizeof(bool))};
    if (!in.used)
        return hx_no_memory();
    hearth_error *error = NULL;
    hx_naming naming;
    for (size_t i = 0; !error && hx_naming_at(adapter->format, target->names, i, &naming); i++)
        error = add_modules(&in, &naming);
    if (!error)
        error = refuse_unused(&in);
    hx_free(in.used);
    return error;
}
