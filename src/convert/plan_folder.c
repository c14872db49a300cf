/* A safetensors or MLX folder's tensors under GGUF's names and in its arrangement, by the family table read in reverse.
 * Only what the decoder's graph has read, and so checked, is written: a folder may hold leftovers of any shape. */
#include <math.h>

#include "base/memory.h"
#include "convert/plan.h"
#include "models/builder.h"

typedef struct planner {
    hx_gguf_plan *plan;
    hx_decoder_config config;
    hx_naming naming; /* GGUF's */
    hx_decoder decoder;
    hx_map values; /* by the source's name, a weight or constant that is some or all of its rows */
    bool out_of_memory;
} planner;

/* ---- Arrangement ---- */

/* An order of `size` places, in which the last `count` are runs of [outer][inner][item] turned to [inner][outer][item].
 * Runs start `stride` apart. */
static const size_t *transposition(planner *p, size_t size, size_t count, size_t stride, const size_t dims[3]) {
    size_t *order = hx_arena_alloc(&p->plan->arena, size, sizeof *order), outer = dims[0], inner = dims[1],
           item = dims[2];
    p->out_of_memory |= !order;
    for (size_t i = 0; order && i < size; i++) {
        size_t at = i < size - count ? SIZE_MAX : (i - (size - count)) % stride;
        order[i] = at >= outer * inner * item
                       ? i
                       : i - at + (at / item % outer * inner + at / item / outer) * item + at % item;
    }
    return order;
}

static void order_outputs(planner *p, hx_planned_tensor *tensor, size_t count, size_t stride, const size_t dims[3]) {
    size_t size = tensor->shape.dims[0];
    *(tensor->shape.rank == 1 ? &tensor->column_order : &tensor->row_order) =
        transposition(p, size, HX_MIN(count, size), stride, dims);
}

static void order_value_heads(planner *p, hx_role role, hx_planned_tensor *tensor) {
    const hx_decoder_config *config = &p->config;
    bool one_each = role == HX_ROLE_DELTA_STRENGTH || role == HX_ROLE_DELTA_STEP || role == HX_ROLE_DELTA_STEP_BIAS ||
                    role == HX_ROLE_DELTA_RATE;
    size_t dims[3] = {config->delta_key_heads, config->delta_value_heads / config->delta_key_heads,
                      one_each ? 1 : config->delta_value_size};
    size_t count = config->delta_value_heads * dims[2];
    if (role != HX_ROLE_DELTA_OUTPUT)
        order_outputs(p, tensor, count, count, dims);
    else if (tensor->is_matrix)
        tensor->column_order = transposition(p, count, count, count, dims);
}

/* GGUF has no key for Gemma's scale of scores, so what differs from the usual one goes into the queries. */
static float query_factor(const hx_decoder_config *config) {
    size_t size =
        config->layers == config->family->gguf_wide_layers ? config->width / config->heads : config->head_size;
    return config->family->gguf_wide_layers ? (float)(config->score_scale * sqrt((double)size)) : 1;
}

static void arrange(planner *p, hx_role role, hx_planned_tensor *tensor) {
    const hx_decoder_config *config = &p->config;
    if (config->family->gguf_adjacent_rope && (role == HX_ROLE_QUERY || role == HX_ROLE_KEY))
        order_outputs(p, tensor, SIZE_MAX, config->head_size, (size_t[]){2, config->rope.dimensions / 2, 1});
    if (role >= HX_ROLE_DELTA_INPUT && role <= HX_ROLE_DELTA_OUTPUT && role != HX_ROLE_DELTA_NORM)
        order_value_heads(p, role, tensor);
    if (config->norms_less_one && role != HX_ROLE_DELTA_NORM &&
        hx_string_ends_with(hx_string_of(tensor->name), "norm.weight"))
        tensor->addend = 1;
    if (role == (config->family->head_norms ? HX_ROLE_QUERY_NORM : HX_ROLE_QUERY))
        tensor->factor = query_factor(config);
    if (tensor->addend != 0 || tensor->factor != 1)
        tensor->change = HX_VALUES_SCALED;
    if (role == HX_ROLE_DELTA_RATE)
        tensor->change = HX_VALUES_NEGATIVE_EXP;
}

/* ---- Tensors ---- */

/* Some roles share a name, and experts are stacked apart. */
static bool has_own_tensor(const hx_decoder_config *config, hx_role role) {
    if (role >= HX_ROLE_EXPERT_GATE && role <= HX_ROLE_FUSED_DOWN)
        return false;
    return role != HX_ROLE_ATTENTION_OUTPUT_NORM || config->family->output_norms;
}

/* The builder works these into other numbers, so no value of the graph bears their name. */
static bool is_read_as_floats(const hx_decoder_config *config, size_t layer, hx_role role) {
    hx_mixer mixer = config->layer[layer].mixer;
    if (role == HX_ROLE_DELTA_TAPS || role == HX_ROLE_DELTA_RATE)
        return mixer == HX_MIXER_DELTA;
    if (role == HX_ROLE_CONVOLUTION_TAPS)
        return mixer == HX_MIXER_CONVOLUTION;
    return role == HX_ROLE_LAYER_FACTOR && config->family->scaled_layers;
}

static void add_tensor(planner *p, hx_role role, size_t layer, const char *suffix, const hx_stored_tensor *source) {
    int32_t at = hx_map_get(&p->values, hx_string_of(source->name));
    const hx_value *value = at < 0 ? NULL : &p->decoder.graph.values[at];
    if (!value && !is_read_as_floats(&p->config, layer, role))
        return;
    bool is_matrix = value && value->kind == HX_VALUE_WEIGHT;
    hx_stored_matrix stored = hx_as_stored_matrix(source);
    hx_shape shape = hx_vector(hx_shape_count(&source->shape));
    if (is_matrix) {
        stored = *value->stored;
        shape = hx_matrix(stored.rows_before + hx_rows(&value->tensor) + stored.rows_after, hx_columns(&value->tensor));
        stored.rows_before = stored.rows_after = 0;
    } else if (!value && (role == HX_ROLE_CONVOLUTION_TAPS || role == HX_ROLE_DELTA_TAPS)) {
        shape = hx_matrix(shape.dims[0] / p->config.taps, p->config.taps);
    }
    hx_planned_tensor *tensor =
        hx_plan_add(p->plan, hx_tensor_name_of(&p->naming, role, layer, suffix).text, shape, &stored, 1);
    p->out_of_memory |= !tensor;
    if (!tensor)
        return;
    tensor->is_matrix = is_matrix;
    arrange(p, role, tensor);
}

static void add_role(planner *p, hx_role role, size_t layer) {
    const hx_model_files *files = p->plan->files;
    const hx_stored_tensor *weight = hx_find_weight(files, &p->config.naming, role, layer);
    const hx_stored_tensor *bias =
        hx_tensor_index_find(&files->tensors, hx_tensor_name_of(&p->config.naming, role, layer, "bias").text);
    if (weight)
        add_tensor(p, role, layer, "weight", weight);
    if (bias && bias != weight)
        add_tensor(p, role, layer, "bias", bias);
}

/* However the folder holds them, the node has a matrix for each expert. */
static void add_experts(planner *p, size_t layer, const hx_node *node) {
    size_t count = p->config.experts;
    hx_stored_matrix *parts = hx_alloc(count, sizeof *parts);
    p->out_of_memory |= !parts;
    for (size_t part = 0; parts && part < HX_EXPERT_PARTS; part++) {
        const hx_value *value = &p->decoder.graph.values[node->inputs[HX_EXPERTS_WEIGHTS + part]];
        for (size_t i = 0; i < count; i++)
            parts[i] = *p->decoder.graph.values[node->inputs[HX_EXPERTS_WEIGHTS + i * HX_EXPERT_PARTS + part]].stored;
        hx_shape shape = {3, {count, hx_rows(&value->tensor), hx_columns(&value->tensor)}};
        hx_tensor_name name = hx_tensor_name_of(&p->naming, HX_ROLE_STACKED_GATE + part, layer, "weight");
        hx_planned_tensor *tensor = hx_plan_add(p->plan, name.text, shape, parts, count);
        p->out_of_memory |= !tensor;
        if (tensor)
            tensor->is_matrix = true;
    }
    hx_free(parts);
}

static void add_tensors(planner *p) {
    const hx_graph *graph = &p->decoder.graph;
    for (size_t i = 0; i < graph->value_count; i++) {
        const char *name = graph->values[i].name;
        if (!hx_value_varies(&graph->values[i]))
            p->out_of_memory |= !hx_map_put(&p->values, (hx_string){name, strcspn(name, "[")}, (int32_t)i);
    }
    for (hx_role role = 0; role < HX_FIRST_LAYER_ROLE; role++)
        add_role(p, role, 0);
    const hx_node *node = graph->nodes;
    for (size_t layer = 0; layer < p->config.layers; layer++) {
        for (hx_role role = HX_FIRST_LAYER_ROLE; role < HX_ROLE_COUNT; role++)
            if (has_own_tensor(&p->config, role))
                add_role(p, role, layer);
        if (!p->config.layer[layer].has_experts)
            continue;
        while (node->op != HX_OP_EXPERTS)
            node++;
        add_experts(p, layer, node++);
    }
}

static hearth_error *fill(planner *p) {
    hx_gguf_plan *plan = p->plan;
    size_t parameters;
    HX_TRY(hx_decoder_config_read(plan->files, &p->config));
    HX_TRY(hx_build_decoder(plan->files, &p->config, plan->options, &p->decoder, &parameters));
    plan->vocabulary = p->config.vocabulary;
    plan->experts = p->config.experts;
    plan->width = p->config.width;
    plan->is_headless = p->config.is_headless;
    p->naming = (hx_naming){HX_FORMAT_GGUF, p->config.family->names, "", "", 0};
    HX_TRY(hx_plan_settings(plan, &p->config));
    add_tensors(p);
    return p->out_of_memory ? hx_no_memory() : NULL;
}

hearth_error *hx_plan_from_folder(hx_gguf_plan *plan) {
    planner p = {.plan = plan};
    hearth_error *error = fill(&p);
    hx_map_free(&p.values);
    hx_graph_free(&p.decoder.graph);
    hx_decoder_config_free(&p.config);
    return error;
}
