#include "models/builder.h"

#include <math.h>

#include "base/options.h"
#include "models/blocks.h"
#include "models/quantize.h"

/* ---- Steps ---- */

static hx_value_id apply_pair(hx_builder *b, hx_operator op, hx_value_id first, hx_value_id second) {
    return hx_graph_apply(b->graph, op, HX_INPUTS(first, second), HX_NO_ATTRIBUTES);
}

hx_value_id hx_build_constant(hx_builder *b, const char *name, hx_shape shape, void *floats) {
    if (!floats)
        return HX_NO_VALUE;
    return hx_graph_add_value(b->graph, (hx_value){HX_VALUE_CONSTANT, name, .tensor = {HX_F32, shape, floats}});
}

hx_value_id hx_build_activation(hx_builder *b, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_ACTIVATE, HX_INPUTS(x),
                          (hx_attributes){.activation = b->config->family->activation});
}

hx_value_id hx_build_add(hx_builder *b, hx_value_id first, hx_value_id second) {
    return apply_pair(b, HX_OP_ADD, first, second);
}

hx_value_id hx_build_gate(hx_builder *b, hx_activation activation, hx_value_id gate, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_GATE, HX_INPUTS(gate, x), (hx_attributes){.activation = activation});
}

static hx_value_id scale_and_cap(hx_builder *b, double factor, double cap, hx_value_id x) {
    if (factor == 1 && cap == 0)
        return x;
    return hx_graph_apply(b->graph, HX_OP_SCALE, HX_INPUTS(x), (hx_attributes){.scale = {(float)factor, (float)cap}});
}

hx_value_id hx_build_scale(hx_builder *b, double factor, hx_value_id x) {
    return scale_and_cap(b, factor == 0 ? 1 : factor, 0, x);
}

hx_value_id hx_build_columns(hx_builder *b, hx_column_runs runs, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_SELECT_COLUMNS, HX_INPUTS(x), (hx_attributes){.columns = runs});
}

hx_value_id hx_build_norm(hx_builder *b, hx_role role, hx_value_id x) {
    float epsilon = (float)b->config->epsilon;
    hx_value_id scale = hx_read_scale(&b->weights, role, b->config->width);
    if (!b->config->family->layer_norm)
        return hx_graph_apply(b->graph, HX_OP_RMS_NORM, HX_INPUTS(x, scale), (hx_attributes){.norm = {epsilon, false}});
    hx_value_id bias = hx_read_bias(&b->weights, role, hx_all_rows(b->config->width));
    return hx_graph_apply(b->graph, HX_OP_LAYER_NORM, HX_INPUTS(x, scale, bias),
                          (hx_attributes){.tensor.layer_norm = {.axis = -1, .epsilon = epsilon}});
}

hx_value_id hx_build_head_norm(hx_builder *b, hx_value_id scale, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_RMS_NORM, HX_INPUTS(x, scale),
                          (hx_attributes){.norm = {(float)b->config->epsilon, true}});
}

static hx_value_id project(hx_builder *b, hx_role role, hx_row_range rows, hx_value_id weight, hx_value_id x) {
    hx_value_id bias = hx_read_bias(&b->weights, role, rows);
    return hx_graph_apply(b->graph, HX_OP_LINEAR, HX_INPUTS(x, HX_NO_VALUE, weight, bias), HX_NO_ATTRIBUTES);
}

hx_value_id hx_build_linear(hx_builder *b, hx_role role, hx_row_range rows, size_t columns, hx_value_id x) {
    return project(b, role, rows, hx_read_matrix(&b->weights, role, rows, columns, b->quantised), x);
}

hx_value_id hx_build_part(hx_builder *b, hx_role own, hx_role fused, hx_row_range rows, hx_value_id x) {
    const hx_family *family = b->config->family;
    /* A GGUF may fuse more than its family does, and its names show that. But the up matrix keeps its name. */
    bool is_named = b->config->naming.format == HX_FORMAT_GGUF && hx_has_weight(&b->weights, fused);
    bool is_fused = fused == HX_ROLE_GATE_UP
                        ? family->fused_feed_forward
                        : is_named || (fused == HX_ROLE_QUERY_KEY_VALUE && family->fused_attention);
    return hx_build_linear(b, is_fused ? fused : own, is_fused ? rows : hx_all_rows(rows.count), b->config->width, x);
}

/* ---- Positions ---- */

static hx_value_id frequencies(hx_builder *b, const hx_rope_config *rope, const char *name, const float *divisors) {
    size_t pairs = rope->dimensions / 2;
    float *values = divisors ? hx_graph_alloc(b->graph, pairs, sizeof *values) : NULL;
    for (size_t i = 0; values && i < pairs; i++)
        if (divisors[i] < HX_STILL_PAIR)
            values[i] = 1 / (divisors[i] * powf((float)rope->base, (float)(2 * i) / (float)rope->dimensions));
    return hx_build_constant(b, name, hx_vector(pairs), values);
}

static hx_value_id angles(hx_builder *b, const hx_rope_config *rope) {
    hx_value_id usual = frequencies(b, rope, "frequencies", rope->divisors);
    hx_value_id for_long = frequencies(b, rope, "long_frequencies", rope->long_divisors);
    return hx_graph_apply(b->graph, HX_OP_ROPE_ANGLES,
                          HX_INPUTS(b->inputs[HX_DECODER_POSITIONS], b->inputs[HX_DECODER_LENGTHS], usual, for_long),
                          (hx_attributes){.angles = {(float)rope->magnitude, rope->long_above}});
}

static hx_value_id add_positions(hx_builder *b, hx_value_id x) {
    const hx_decoder_config *config = b->config;
    if (config->family->learned_positions) {
        hx_value_id table =
            hx_read_matrix(&b->weights, HX_ROLE_POSITIONS, hx_all_rows(config->context), config->width, HX_NO_TYPE);
        return hx_build_add(b, x, apply_pair(b, HX_OP_EMBED, table, b->inputs[HX_DECODER_POSITIONS]));
    }
    b->angles = angles(b, &config->rope);
    b->local_angles = config->local_rope.divisors == config->rope.divisors ? b->angles : angles(b, &config->local_rope);
    return x;
}

/* ---- Gemma 4's inputs for each layer ---- */

/* All layers' side by side. */
static hx_value_id layer_inputs(hx_builder *b, hx_value_id embedded) {
    const hx_decoder_config *config = b->config;
    size_t size = config->layer_input_size, width = config->layers * size;
    hx_value_id table =
        hx_read_matrix(&b->weights, HX_ROLE_INPUTS_TABLE, hx_all_rows(config->vocabulary), width, b->quantised);
    hx_value_id looked_up =
        hx_build_scale(b, sqrt((double)size), apply_pair(b, HX_OP_EMBED, table, b->inputs[HX_DECODER_TOKENS]));
    hx_value_id projected = hx_build_linear(b, HX_ROLE_INPUTS_PROJECTION, hx_all_rows(width), config->width, embedded);
    projected = hx_build_scale(b, 1 / sqrt((double)config->width), projected);
    projected = hx_build_head_norm(b, hx_read_scale(&b->weights, HX_ROLE_INPUTS_NORM, size), projected);
    return hx_build_scale(b, sqrt(0.5), hx_build_add(b, projected, looked_up));
}

static hx_value_id add_layer_input(hx_builder *b, hx_value_id inputs, hx_value_id x) {
    const hx_decoder_config *config = b->config;
    size_t size = config->layer_input_size;
    hx_value_id own =
        hx_build_columns(b, (hx_column_runs){b->weights.layer * size, size, config->layers * size}, inputs);
    hx_value_id gate = hx_build_linear(b, HX_ROLE_INPUT_GATE, hx_all_rows(size), config->width, x);
    hx_value_id gated = hx_build_gate(b, config->family->activation, gate, own);
    hx_value_id result = hx_build_linear(b, HX_ROLE_INPUT_OUTPUT, hx_all_rows(config->width), size, gated);
    return hx_build_add(b, x, hx_build_norm(b, HX_ROLE_INPUT_OUTPUT_NORM, result));
}

/* ---- The decoder ---- */

static hx_value_id add_result(hx_builder *b, hx_role output_norm, hx_value_id x, hx_value_id result) {
    if (b->config->family->output_norms)
        result = hx_build_norm(b, output_norm, result);
    return hx_build_add(b, x, hx_build_scale(b, b->config->residual_scale, result));
}

static hx_value_id mix(hx_builder *b, hx_value_id x) {
    if (hx_attends(hx_layer_of(b)))
        return hx_build_attention(b, x);
    return hx_layer_of(b)->mixer == HX_MIXER_DELTA ? hx_build_delta(b, x) : hx_build_convolution(b, x);
}

static hx_value_id layer(hx_builder *b, hx_value_id inputs, hx_value_id x) {
    x = add_result(b, HX_ROLE_ATTENTION_OUTPUT_NORM, x, mix(b, hx_build_norm(b, HX_ROLE_ATTENTION_NORM, x)));
    x = add_result(b, HX_ROLE_FEED_FORWARD_OUTPUT_NORM, x, hx_build_feed_forward(b, x));
    if (b->config->layer_input_size)
        x = add_layer_input(b, inputs, x);
    if (!b->config->family->scaled_layers || !hx_has_weight(&b->weights, HX_ROLE_LAYER_FACTOR))
        return x;
    const float *factor = hx_read_floats(&b->weights, HX_ROLE_LAYER_FACTOR, hx_vector(1));
    return factor ? scale_and_cap(b, *factor, 0, x) : x;
}

static void add_decoder(hx_builder *b) {
    const hx_decoder_config *config = b->config;
    hx_row_range tokens = hx_all_rows(config->vocabulary);
    /* The output matrix suffers most from rounding, so it never gets fewer than 8 bits. */
    hx_type output_type = b->quantised == HX_NO_TYPE ? HX_NO_TYPE : HX_Q8_0;
    hx_value_id embedding = hx_read_matrix(&b->weights, HX_ROLE_EMBEDDING, tokens, config->width,
                                           config->tied ? output_type : b->quantised);
    hx_value_id x = apply_pair(b, HX_OP_EMBED, embedding, b->inputs[HX_DECODER_TOKENS]);
    x = add_positions(b, hx_build_scale(b, config->embedding_scale, x));
    hx_value_id inputs = config->layer_input_size ? layer_inputs(b, x) : HX_NO_VALUE;

    for (; b->weights.layer < config->layers && !b->weights.error; b->weights.layer++)
        x = layer(b, inputs, x);

    hx_value_id output =
        config->tied ? embedding : hx_read_matrix(&b->weights, HX_ROLE_OUTPUT, tokens, config->width, output_type);
    hx_value_id logits = project(b, HX_ROLE_OUTPUT, tokens, output, hx_build_norm(b, HX_ROLE_OUTPUT_NORM, x));
    logits = scale_and_cap(b, config->logit_divisor == 0 ? 1 : 1 / config->logit_divisor, config->logit_cap, logits);
    hx_graph_add_output(b->graph, apply_pair(b, HX_OP_SELECT_ROWS, logits, b->inputs[HX_DECODER_WANTED_ROWS]),
                        "logits");
}

hearth_error *hx_build_decoder(const hx_model_files *files, const hx_decoder_config *config,
                               const hearth_options *options, hx_decoder *decoder, size_t *parameters) {
    *decoder = (hx_decoder){
        .vocabulary = config->vocabulary, .context = config->context, .long_above = config->rope.long_above};
    hx_builder b = {
        .config = config,
        .graph = &decoder->graph,
        .weights = hx_weight_reader_start(files, &decoder->graph),
        .quantised = hx_quantize_type(options),
    };
    b.weights.config = config;
    hx_add_decoder_inputs(b.graph, b.inputs);
    add_decoder(&b);
    *parameters = b.weights.parameters;
    HX_TRY(hx_weight_reader_finish(&b.weights, options));
    if (config->is_multimodal)
        hx_notice(options, "this model is multimodal; only its text part runs");
    if (!b.weights.quantised_any)
        hx_notice_nothing_quantized(options);
    return hx_graph_verify(&decoder->graph);
}
