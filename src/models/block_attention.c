#include <math.h>

#include "models/blocks.h"

typedef struct projections {
    hx_value_id queries, keys, values;
} projections;

static projections project(hx_builder *b, size_t head_size, hx_value_id x) {
    const hx_layer_config *layer = hx_layer_of(b);
    const hx_role fused = HX_ROLE_QUERY_KEY_VALUE;
    size_t width = b->config->heads * head_size * (b->config->family->gated_heads ? 2 : 1);
    size_t kv_width = layer->kv_heads * head_size, total = width + 2 * kv_width;
    projections made = {hx_build_part(b, HX_ROLE_QUERY, fused, (hx_row_range){0, width, total}, x), HX_NO_VALUE,
                        HX_NO_VALUE};
    if (layer->cache_layer != b->weights.layer) {
        hx_pass_over(&b->weights, HX_ROLE_KEY);
        hx_pass_over(&b->weights, HX_ROLE_VALUE);
        hx_pass_over(&b->weights, HX_ROLE_KEY_NORM);
        return made;
    }
    made.keys = hx_build_part(b, HX_ROLE_KEY, fused, (hx_row_range){width, kv_width, total}, x);
    made.values = layer->keys_are_values
                      ? made.keys
                      : hx_build_part(b, HX_ROLE_VALUE, fused, (hx_row_range){width + kv_width, kv_width, total}, x);
    return made;
}

/* What queries and keys both go through. */
static hx_value_id prepare_heads(hx_builder *b, hx_role norm, size_t head_size, hx_value_id heads) {
    const hx_layer_config *layer = hx_layer_of(b);
    if (b->config->family->head_norms)
        heads = hx_build_head_norm(b, hx_read_scale(&b->weights, norm, head_size), heads);
    if (!layer->has_rope)
        return heads;
    return hx_graph_apply(b->graph, HX_OP_ROPE,
                          HX_INPUTS(heads, layer->mixer == HX_MIXER_LOCAL ? b->local_angles : b->angles),
                          (hx_attributes){.rope = {head_size, b->config->rope.adjacent}});
}

static hx_value_id ones(hx_builder *b, size_t count) {
    float *values = hx_graph_alloc(b->graph, count, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = 1;
    return hx_build_constant(b, "ones", hx_vector(count), values);
}

static hx_value_id attend(hx_builder *b, size_t head_size, projections made) {
    const hx_decoder_config *config = b->config;
    const hx_layer_config *layer = hx_layer_of(b);
    hx_attributes attributes = {
        .attention = {
            .layer = layer->cache_layer,
            .heads = config->heads,
            .kv_heads = layer->kv_heads,
            .head_size = head_size,
            .window = layer->mixer == HX_MIXER_LOCAL ? config->window : 0,
            .scale = (float)(config->score_scale != 0 ? config->score_scale : 1 / sqrt((double)head_size)),
            .softcap = (float)config->score_cap,
        }};
    return hx_graph_apply(b->graph, HX_OP_ATTENTION,
                          HX_INPUTS(made.queries, made.keys, made.values, b->inputs[HX_DECODER_POSITIONS],
                                    b->inputs[HX_DECODER_SEQUENCES], b->inputs[HX_DECODER_PAGE_TABLE]),
                          attributes);
}

hx_value_id hx_build_attention(hx_builder *b, hx_value_id x) {
    const hx_decoder_config *config = b->config;
    size_t size = hx_head_size_of(config, hx_layer_of(b));
    projections made = project(b, size, x);
    hx_value_id gates = HX_NO_VALUE;
    if (config->family->gated_heads) {
        gates = hx_build_columns(b, (hx_column_runs){size, size, 2 * size}, made.queries);
        made.queries = hx_build_columns(b, (hx_column_runs){0, size, 2 * size}, made.queries);
    }
    made.queries = prepare_heads(b, HX_ROLE_QUERY_NORM, size, made.queries);
    if (made.keys != HX_NO_VALUE)
        made.keys = prepare_heads(b, HX_ROLE_KEY_NORM, size, made.keys);
    if (made.values != HX_NO_VALUE && config->family->value_norms)
        made.values = hx_build_head_norm(b, ones(b, size), made.values);
    hx_value_id heads = attend(b, size, made);
    if (config->family->gated_heads)
        heads = hx_build_gate(b, HX_SIGMOID, gates, heads);
    return hx_build_linear(b, HX_ROLE_ATTENTION_OUTPUT, hx_all_rows(config->width), config->heads * size, heads);
}
