#include "models/builder.h"

#include <math.h>

#include "models/quantize.h"
#include "models/weight_reader.h"

typedef struct builder {
    const hx_decoder_config *config;
    hx_graph *graph;
    hx_weight_reader weights;
    hx_type quantised;
    hx_value_id inputs[HX_DECODER_INPUT_COUNT];
    hx_value_id angles;
} builder;

static hx_value_id apply_pair(builder *b, hx_operator op, hx_value_id first, hx_value_id second) {
    return hx_graph_apply(b->graph, op, HX_INPUTS(first, second), HX_NO_ATTRIBUTES);
}

static hx_value_id norm(builder *b, hx_role role, hx_value_id x) {
    hx_value_id scale = hx_read_scale(&b->weights, role, b->config->width);
    hx_attributes attributes = {.norm = {(float)b->config->epsilon}};
    return hx_graph_apply(b->graph, HX_OP_RMS_NORM, HX_INPUTS(x, scale), attributes);
}

static hx_value_id project(builder *b, hx_role role, hx_row_range rows, hx_value_id weight, hx_value_id x) {
    hx_value_id bias = hx_read_bias(&b->weights, role, rows);
    return hx_graph_apply(b->graph, HX_OP_LINEAR, HX_INPUTS(x, HX_NO_VALUE, weight, bias), HX_NO_ATTRIBUTES);
}

static hx_value_id linear(builder *b, hx_role role, hx_row_range rows, size_t columns, hx_value_id x) {
    return project(b, role, rows, hx_read_matrix(&b->weights, role, rows, columns, b->quantised), x);
}

/* A projection of the hidden state that is its own matrix in some families, and rows of a fused one in others. */
static hx_value_id fusable_linear(builder *b, hx_role own, hx_role fused, hx_row_range rows, hx_value_id x) {
    bool is_fused = b->config->family->fused_projections;
    return linear(b, is_fused ? fused : own, is_fused ? rows : hx_all_rows(rows.count), b->config->width, x);
}

static hx_value_id rope(builder *b, hx_value_id heads) {
    hx_attributes attributes = {.rope = {b->config->head_size, b->config->rope.adjacent}};
    return hx_graph_apply(b->graph, HX_OP_ROPE, HX_INPUTS(heads, b->angles), attributes);
}

static hx_value_id attention(builder *b, hx_value_id x) {
    const hx_decoder_config *config = b->config;
    const hx_role fused = HX_ROLE_QUERY_KEY_VALUE;
    size_t width = config->heads * config->head_size, kv_width = config->kv_heads * config->head_size;
    size_t total = width + 2 * kv_width;
    hx_value_id queries = fusable_linear(b, HX_ROLE_QUERY, fused, (hx_row_range){0, width, total}, x);
    hx_value_id keys = fusable_linear(b, HX_ROLE_KEY, fused, (hx_row_range){width, kv_width, total}, x);
    hx_value_id values = fusable_linear(b, HX_ROLE_VALUE, fused, (hx_row_range){width + kv_width, kv_width, total}, x);
    queries = rope(b, queries);
    keys = rope(b, keys);
    hx_attributes attributes = {.attention = {
                                    .layer = b->weights.layer,
                                    .heads = config->heads,
                                    .kv_heads = config->kv_heads,
                                    .head_size = config->head_size,
                                    .window = config->window,
                                    .scale = (float)(1 / sqrt((double)config->head_size)),
                                }};
    hx_value_id heads = hx_graph_apply(b->graph, HX_OP_ATTENTION,
                                       HX_INPUTS(queries, keys, values, b->inputs[HX_DECODER_POSITIONS],
                                                 b->inputs[HX_DECODER_SEQUENCES], b->inputs[HX_DECODER_PAGE_TABLE]),
                                       attributes);
    return linear(b, HX_ROLE_ATTENTION_OUTPUT, hx_all_rows(config->width), width, heads);
}

static hx_value_id feed_forward(builder *b, hx_value_id x) {
    size_t inner = b->config->feed_forward;
    hx_value_id gate = fusable_linear(b, HX_ROLE_GATE, HX_ROLE_GATE_UP, (hx_row_range){0, inner, 2 * inner}, x);
    hx_value_id up = fusable_linear(b, HX_ROLE_UP, HX_ROLE_GATE_UP, (hx_row_range){inner, inner, 2 * inner}, x);
    hx_value_id gated =
        hx_graph_apply(b->graph, HX_OP_GATE, HX_INPUTS(gate, up), (hx_attributes){.activation = HX_SILU});
    return linear(b, HX_ROLE_DOWN, hx_all_rows(b->config->width), inner, gated);
}

static hx_value_id frequencies(builder *b, const char *name, const float *divisors) {
    const hx_rope_config *config = &b->config->rope;
    size_t pairs = config->dimensions / 2;
    float *values = divisors ? hx_graph_alloc(b->graph, pairs, sizeof *values) : NULL;
    if (!values)
        return HX_NO_VALUE;
    for (size_t i = 0; i < pairs; i++)
        values[i] = 1 / (divisors[i] * powf((float)config->base, (float)(2 * i) / (float)config->dimensions));
    return hx_graph_add_value(b->graph,
                              (hx_value){HX_VALUE_CONSTANT, name, .tensor = {HX_F32, hx_vector(pairs), values}});
}

static void add_inputs(builder *b) {
    hx_add_decoder_inputs(b->graph, b->inputs);
    const hx_rope_config *config = &b->config->rope;
    hx_value_id usual = frequencies(b, "frequencies", config->divisors);
    hx_value_id for_long = frequencies(b, "long_frequencies", config->long_divisors);
    b->angles =
        hx_graph_apply(b->graph, HX_OP_ROPE_ANGLES,
                       HX_INPUTS(b->inputs[HX_DECODER_POSITIONS], b->inputs[HX_DECODER_LENGTHS], usual, for_long),
                       (hx_attributes){.angles = {(float)config->magnitude, config->long_above}});
}

static void add_decoder(builder *b) {
    const hx_decoder_config *config = b->config;
    hx_row_range tokens = hx_all_rows(config->vocabulary);
    /* The output matrix suffers most from rounding, so it never gets fewer than 8 bits. */
    hx_type output_type = b->quantised == HX_NO_TYPE ? HX_NO_TYPE : HX_Q8_0;
    hx_value_id embedding = hx_read_matrix(&b->weights, HX_ROLE_EMBEDDING, tokens, config->width,
                                           config->tied ? output_type : b->quantised);
    hx_value_id x = apply_pair(b, HX_OP_EMBED, embedding, b->inputs[HX_DECODER_TOKENS]);

    for (; b->weights.layer < config->layers && !b->weights.error; b->weights.layer++) {
        x = apply_pair(b, HX_OP_ADD, x, attention(b, norm(b, HX_ROLE_ATTENTION_NORM, x)));
        x = apply_pair(b, HX_OP_ADD, x, feed_forward(b, norm(b, HX_ROLE_FEED_FORWARD_NORM, x)));
    }

    hx_value_id output =
        config->tied ? embedding : hx_read_matrix(&b->weights, HX_ROLE_OUTPUT, tokens, config->width, output_type);
    hx_value_id logits = project(b, HX_ROLE_OUTPUT, tokens, output, norm(b, HX_ROLE_OUTPUT_NORM, x));
    hx_graph_add_output(b->graph, apply_pair(b, HX_OP_SELECT_ROWS, logits, b->inputs[HX_DECODER_WANTED_ROWS]),
                        "logits");
}

hearth_error *hx_build_decoder(const hx_model_files *files, const hx_decoder_config *config,
                               const hearth_options *options, hx_decoder *decoder, size_t *parameters) {
    *decoder = (hx_decoder){
        .vocabulary = config->vocabulary, .context = config->context, .long_above = config->rope.long_above};
    builder b = {
        .config = config,
        .graph = &decoder->graph,
        .weights = hx_weight_reader_start(files, &decoder->graph),
        .quantised = hx_quantize_type(options),
    };
    add_inputs(&b);
    add_decoder(&b);
    *parameters = b.weights.parameters;
    HX_TRY(hx_weight_reader_finish(&b.weights, options));
    if (!b.weights.quantised_any)
        hx_notice_nothing_quantized(options);
    return hx_graph_verify(&decoder->graph);
}
