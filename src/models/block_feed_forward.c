#include <math.h>

#include "base/memory.h"
#include "models/blocks.h"

static hx_value_id dense(hx_builder *b, hx_value_id x) {
    const hx_family *family = b->config->family;
    size_t inner = hx_layer_of(b)->feed_forward, width = b->config->width;
    if (family->ungated_feed_forward) {
        x = hx_build_activation(b, hx_build_linear(b, HX_ROLE_UP, hx_all_rows(inner), width, x));
    } else {
        hx_value_id gate = hx_build_part(b, HX_ROLE_GATE, HX_ROLE_GATE_UP, (hx_row_range){0, inner, 2 * inner}, x);
        hx_value_id up = hx_build_part(b, HX_ROLE_UP, HX_ROLE_GATE_UP, (hx_row_range){inner, inner, 2 * inner}, x);
        x = hx_build_gate(b, family->activation, gate, up);
    }
    return hx_build_linear(b, HX_ROLE_DOWN, hx_all_rows(width), inner, x);
}

/* The router decides much with few weights, so it is never quantised. */
static hx_value_id route(hx_builder *b, hx_value_id x) {
    hx_value_id router =
        hx_read_matrix(&b->weights, HX_ROLE_ROUTER, hx_all_rows(b->config->experts), b->config->width, HX_NO_TYPE);
    return hx_graph_apply(b->graph, HX_OP_LINEAR, HX_INPUTS(x, HX_NO_VALUE, router, HX_NO_VALUE), HX_NO_ATTRIBUTES);
}

static hx_value_id experts(hx_builder *b, hx_value_id x, hx_value_id scores, hx_value_id factors) {
    const hx_decoder_config *config = b->config;
    size_t count = HX_EXPERTS_WEIGHTS + HX_EXPERT_PARTS * config->experts;
    hx_value_id *inputs = hx_alloc(count, sizeof *inputs), outputs[HX_EXPERTS_OUTPUT_COUNT];
    b->graph->failed |= !inputs;
    if (!inputs)
        return HX_NO_VALUE;
    inputs[HX_EXPERTS_INPUT] = x;
    inputs[HX_EXPERTS_SCORES] = scores;
    inputs[HX_EXPERTS_FACTORS] = factors;
    for (size_t i = 0; i < count - HX_EXPERTS_WEIGHTS; i++)
        inputs[HX_EXPERTS_WEIGHTS + i] =
            hx_read_expert(&b->weights, i / HX_EXPERT_PARTS, i % HX_EXPERT_PARTS, b->quantised);
    for (size_t i = 0; i < HX_EXPERTS_OUTPUT_COUNT; i++)
        outputs[i] = hx_graph_add_value(b->graph, (hx_value){.kind = HX_VALUE_COMPUTED});
    hx_attributes attributes = {
        .experts = {config->chosen_experts, config->normalises_experts, config->family->activation}};
    hx_graph_add_node(b->graph, (hx_node){HX_OP_EXPERTS, count, HX_EXPERTS_OUTPUT_COUNT, inputs, outputs, attributes});
    hx_free(inputs);
    return outputs[HX_EXPERTS_RESULT];
}

static hx_value_id experts_beside_dense(hx_builder *b, hx_value_id x, hx_value_id normalised) {
    hx_value_id shared = hx_build_norm(b, HX_ROLE_DENSE_OUTPUT_NORM, dense(b, normalised));
    hx_value_id scores =
        route(b, hx_build_scale(b, 1 / sqrt((double)b->config->width), hx_build_norm(b, HX_ROLE_ROUTER_NORM, x)));
    hx_value_id factors = hx_read_vector(&b->weights, HX_ROLE_EXPERT_FACTORS, b->config->experts);
    hx_value_id mixed = experts(b, hx_build_norm(b, HX_ROLE_EXPERTS_NORM, x), scores, factors);
    return hx_build_add(b, shared, hx_build_norm(b, HX_ROLE_EXPERTS_OUTPUT_NORM, mixed));
}

hx_value_id hx_build_feed_forward(hx_builder *b, hx_value_id x) {
    hx_value_id normalised = hx_build_norm(b, HX_ROLE_FEED_FORWARD_NORM, x);
    if (!hx_layer_of(b)->has_experts)
        return dense(b, normalised);
    if (hx_experts_are_beside_dense(b->config->family))
        return experts_beside_dense(b, x, normalised);
    return experts(b, normalised, route(b, normalised), HX_NO_VALUE);
}
