/* The mixers of hybrid models, which keep a state in place of keys and values. */
#include <math.h>

#include "models/blocks.h"

/* Each node's part starts a cache line. */
static hx_attributes claim_state(hx_builder *b, hx_recurrent_attributes attributes) {
    attributes.state_start = b->state_floats;
    b->state_floats += (attributes.state_size + 15) / 16 * 16;
    return (hx_attributes){.recurrent = attributes};
}

static hx_value_id convolve(hx_builder *b, hx_role role, size_t width, hx_value_id x) {
    size_t count = b->config->taps;
    const float *stored = hx_read_floats(&b->weights, role, hx_matrix(width, count));
    float *turned = stored ? hx_graph_alloc(b->graph, width * count, sizeof *turned) : NULL;
    for (size_t i = 0; turned && i < width * count; i++)
        turned[i] = stored[i % width * count + i / width];
    hx_value_id taps = hx_build_constant(b, "taps", hx_matrix(count, width), turned);
    hx_value_id bias = hx_read_bias(&b->weights, role, hx_all_rows(width));
    return hx_graph_apply(b->graph, HX_OP_CAUSAL_CONV,
                          HX_INPUTS(x, b->inputs[HX_DECODER_SEQUENCES], b->inputs[HX_DECODER_STATES], taps, bias),
                          claim_state(b, (hx_recurrent_attributes){.state_size = (count - 1) * width}));
}

hx_value_id hx_build_convolution(hx_builder *b, hx_value_id x) {
    enum { INPUT_GATE, OUTPUT_GATE, INPUT, PARTS };
    size_t width = b->config->width;
    hx_value_id parts[PARTS];
    for (size_t i = 0; i < PARTS; i++)
        parts[i] =
            hx_build_linear(b, HX_ROLE_CONVOLUTION_INPUT, (hx_row_range){i * width, width, PARTS * width}, width, x);
    x = convolve(b, HX_ROLE_CONVOLUTION_TAPS, width,
                 hx_build_gate(b, HX_NO_ACTIVATION, parts[INPUT_GATE], parts[INPUT]));
    x = hx_build_gate(b, HX_NO_ACTIVATION, parts[OUTPUT_GATE], x);
    return hx_build_linear(b, HX_ROLE_CONVOLUTION_OUTPUT, hx_all_rows(width), width, x);
}

static hx_value_id rates(hx_builder *b) {
    size_t heads = b->config->delta_value_heads;
    float *values = hx_read_floats(&b->weights, HX_ROLE_DELTA_RATE, hx_vector(heads));
    for (size_t i = 0; values && b->config->naming.format != HX_FORMAT_GGUF && i < heads; i++)
        values[i] = -expf(values[i]);
    return hx_build_constant(b, "rates", hx_vector(heads), values);
}

static hx_value_id follow_delta_rule(hx_builder *b, hx_value_id x, hx_value_id heads) {
    const hx_decoder_config *config = b->config;
    const hx_role fused = HX_ROLE_DELTA_STRENGTH_STEP;
    size_t count = config->delta_value_heads;
    hx_value_id strengths = hx_build_part(b, HX_ROLE_DELTA_STRENGTH, fused, (hx_row_range){0, count, 2 * count}, x);
    hx_value_id steps = hx_build_part(b, HX_ROLE_DELTA_STEP, fused, (hx_row_range){count, count, 2 * count}, x);
    hx_value_id step_biases = hx_read_vector(&b->weights, HX_ROLE_DELTA_STEP_BIAS, count), decay_rates = rates(b);
    hx_recurrent_attributes sizes = {.state_size = count * config->delta_key_size * config->delta_value_size,
                                     .key_heads = config->delta_key_heads,
                                     .value_heads = count,
                                     .key_size = config->delta_key_size,
                                     .value_size = config->delta_value_size,
                                     .keys_cycle = config->naming.format == HX_FORMAT_GGUF};
    return hx_graph_apply(b->graph, HX_OP_DELTA_RULE,
                          HX_INPUTS(heads, b->inputs[HX_DECODER_SEQUENCES], b->inputs[HX_DECODER_STATES], strengths,
                                    steps, decay_rates, step_biases),
                          claim_state(b, sizes));
}

hx_value_id hx_build_delta(hx_builder *b, hx_value_id x) {
    const hx_decoder_config *config = b->config;
    const hx_role fused = HX_ROLE_DELTA_INPUT_GATE;
    size_t values = config->delta_value_heads * config->delta_value_size;
    size_t width = 2 * config->delta_key_heads * config->delta_key_size + values;
    hx_value_id heads = hx_build_part(b, HX_ROLE_DELTA_INPUT, fused, (hx_row_range){0, width, width + values}, x);
    hx_value_id gates = hx_build_part(b, HX_ROLE_DELTA_GATE, fused, (hx_row_range){width, values, width + values}, x);
    heads = hx_build_activation(b, convolve(b, HX_ROLE_DELTA_TAPS, width, heads));
    heads = follow_delta_rule(b, x, heads);
    heads = hx_build_head_norm(b, hx_read_vector(&b->weights, HX_ROLE_DELTA_NORM, config->delta_value_size), heads);
    return hx_build_linear(b, HX_ROLE_DELTA_OUTPUT, hx_all_rows(config->width), values,
                           hx_build_gate(b, HX_SILU, gates, heads));
}
