/* Tries the kernels that a placement will use, since drivers' compilers have faults of their own. */
#include "providers/gpu/matrix.h"
#include "providers/gpu/provider.h"
#include "providers/gpu/trial.h"

enum { WEIGHT_ROWS = 16, MANY_TOKENS = 9, ROWS = 70, HEADS = 2, HEAD_SIZE = 32, WIDTH = HEADS * HEAD_SIZE };

/* The first rows of a real weight, in a look-up and both kinds of product. */
static void add_weight(hx_trial *trial, const hx_value *weight) {
    size_t all_rows = hx_rows(&weight->tensor), rows = HX_MIN(all_rows, WEIGHT_ROWS),
           columns = hx_columns(&weight->tensor);
    hx_stored_matrix stored = *weight->stored;
    stored.rows_after += all_rows - rows;
    hx_value_id part =
        hx_graph_add_weight(&trial->graph, weight->name, weight->tensor.type, hx_matrix(rows, columns), stored);
    hx_trial_apply(trial, HX_OP_EMBED, HX_INPUTS(part, hx_trial_integers(trial, hx_vector(rows), 0, 1, 1)),
                   HX_NO_ATTRIBUTES);
    for (size_t tokens = 1; tokens <= MANY_TOKENS; tokens += MANY_TOKENS - 1)
        hx_trial_apply(trial, HX_OP_LINEAR,
                       HX_INPUTS(hx_trial_floats(trial, hx_matrix(tokens, columns), 1), HX_NO_VALUE, part, HX_NO_VALUE),
                       HX_NO_ATTRIBUTES);
}

static void add_paged_attention(hx_trial *trial, hx_value_id x, hx_attributes attributes) {
    hx_value_id positions = hx_trial_integers(trial, hx_vector(ROWS), 0, 1, 1);
    hx_value_id frequencies = hx_trial_floats(trial, hx_vector(HEAD_SIZE / 2), 1);
    hx_value_id angles = hx_trial_apply(trial, HX_OP_ROPE_ANGLES, HX_INPUTS(positions, positions, frequencies),
                                        (hx_attributes){.angles.magnitude = 1});
    hx_value_id turned =
        hx_trial_apply(trial, HX_OP_ROPE, HX_INPUTS(x, angles), (hx_attributes){.rope.head_size = HEAD_SIZE});
    hx_value_id sequences = hx_trial_integers(trial, hx_vector(ROWS), 0, 0, 1);
    hx_value_id table = hx_trial_integers(trial, hx_matrix(1, trial->page_count * HX_PAGE_KINDS), 0, 1, HX_PAGE_KINDS);
    hx_trial_apply(trial, HX_OP_ATTENTION, HX_INPUTS(turned, turned, x, positions, sequences, table), attributes);
}

static const hx_operator tried[] = {HX_OP_RMS_NORM, HX_OP_LAYER_NORM, HX_OP_ATTENTION, HX_OP_TEXT_ATTENTION,
                                    HX_OP_BATCH_ATTENTION};

static void add_operator(hx_trial *trial, hx_operator op) {
    hx_value_id x = hx_trial_floats(
        trial, op == HX_OP_BATCH_ATTENTION ? (hx_shape){4, {1, ROWS, HEADS, HEAD_SIZE}} : hx_matrix(ROWS, WIDTH), 1);
    hx_value_id scale = hx_trial_floats(trial, hx_vector(WIDTH), 1);
    hx_attributes heads = {.attention = {.heads = HEADS, .kv_heads = HEADS, .head_size = HEAD_SIZE, .scale = 0.2F}};
    if (op == HX_OP_RMS_NORM)
        hx_trial_apply(trial, op, HX_INPUTS(x, scale), HX_NO_ATTRIBUTES);
    else if (op == HX_OP_LAYER_NORM)
        hx_trial_apply(trial, op, HX_INPUTS(x, scale, scale), (hx_attributes){.tensor.layer_norm.axis = -1});
    else if (op == HX_OP_ATTENTION)
        add_paged_attention(trial, x, heads);
    else if (op == HX_OP_TEXT_ATTENTION)
        hx_trial_apply(trial, op, HX_INPUTS(x, x, x, hx_trial_integers(trial, hx_vector(3), 0, ROWS / 2, 1)), heads);
    else
        hx_trial_apply(trial, op, HX_INPUTS(x, x, x), HX_NO_ATTRIBUTES);
}

/* There is a bit for each format, and then one for each operator that is tried. */
static bool is_new(uint64_t *checked, size_t bit) {
    bool was_set = *checked >> bit & 1;
    *checked |= (uint64_t)1 << bit;
    return !was_set;
}

static void add_node(hx_trial *trial, const hx_graph *graph, const hx_node *node, uint64_t *checked) {
    for (size_t i = 0; i < HX_COUNT(tried); i++)
        if (node->op == tried[i] && is_new(checked, HX_GPU_VARIANTS + i))
            add_operator(trial, node->op);
    for (const hx_value_id *input = node->inputs; input < node->inputs + node->input_count; input++)
        if (*input != HX_NO_VALUE && graph->values[*input].kind == HX_VALUE_WEIGHT &&
            is_new(checked, hx_gpu_layout_of(&graph->values[*input]).format))
            add_weight(trial, &graph->values[*input]);
}

hearth_error *hx_gpu_self_check(hx_gpu *gpu, const hx_provider_class *cpu, const hx_gpu_job *job,
                                const hx_gpu_placement *placement) {
    /* The tolerance leaves room for a device that rounds the cache's halves towards zero. */
    hx_trial trial = {.kv_type = job->pages && job->pages->type == HX_F32 ? HX_F32 : HX_F16,
                      .page_count = hx_divide_up(ROWS, HX_PAGE_POSITIONS),
                      .weights_stay = job->weights_stay,
                      .tolerance = 0.005F};
    uint64_t checked = gpu->checked;
    for (size_t n = 0; n < job->graph->node_count; n++)
        if (placement->on_device[n])
            add_node(&trial, job->graph, &job->graph->nodes[n], &checked);
    if (checked != gpu->checked)
        HX_TRY(hx_error_context(hx_trial_run(&trial, gpu, cpu), "%s failed its self-check", gpu->name));
    gpu->checked = checked;
    return NULL;
}
