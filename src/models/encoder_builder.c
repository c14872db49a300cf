#include "models/encoder_builder.h"

#include <math.h>

#include "base/memory.h"
#include "models/quantize.h"
#include "models/weight_reader.h"

typedef struct builder {
    const hx_encoder_config *config;
    hx_graph *graph;
    hx_weight_reader weights;
    hx_type quantised;
    hx_value_id inputs[HX_ENCODER_INPUT_COUNT];
} builder;

static hx_tensor_name name_of(const builder *b, hx_encoder_role role, bool is_bias) {
    return hx_encoder_tensor_name(b->weights.files, b->config->family, role, b->weights.layer, is_bias);
}

static hx_value_id read_vector(builder *b, hx_encoder_role role, bool is_bias, size_t size) {
    return hx_read_named_vector(&b->weights, name_of(b, role, is_bias), hx_all_rows(size));
}

static hx_value_id read_matrix(builder *b, hx_encoder_role role, size_t rows, size_t columns, hx_type quantised) {
    return hx_read_named_matrix(&b->weights, name_of(b, role, false), hx_all_rows(rows), columns, quantised);
}

static hx_value_id add(builder *b, hx_value_id first, hx_value_id second) {
    return hx_graph_apply(b->graph, HX_OP_ADD, HX_INPUTS(first, second), HX_NO_ATTRIBUTES);
}

static hx_value_id activate(builder *b, hx_activation activation, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_ACTIVATE, HX_INPUTS(x), (hx_attributes){.activation = activation});
}

static hx_value_id norm(builder *b, hx_encoder_role role, hx_value_id x) {
    hx_value_id scale = read_vector(b, role, false, b->config->width);
    hx_value_id bias = read_vector(b, role, true, b->config->width);
    hx_attributes attributes = {.tensor.layer_norm = {.axis = -1, .epsilon = (float)b->config->epsilon}};
    return hx_graph_apply(b->graph, HX_OP_LAYER_NORM, HX_INPUTS(x, scale, bias), attributes);
}

/* A head is small and decides the result, so it is never quantised. */
static hx_value_id linear(builder *b, hx_encoder_role role, size_t rows, size_t columns, hx_value_id x) {
    hx_value_id weight = read_matrix(b, role, rows, columns, role < HX_FIRST_LAYER_PART ? HX_NO_TYPE : b->quantised);
    hx_value_id bias = read_vector(b, role, true, rows);
    return hx_graph_apply(b->graph, HX_OP_LINEAR, HX_INPUTS(x, HX_NO_VALUE, weight, bias), HX_NO_ATTRIBUTES);
}

static hx_value_id look_up(builder *b, hx_encoder_role role, size_t rows, hx_encoder_input input) {
    hx_value_id table = read_matrix(b, role, rows, b->config->width, role == HX_PART_WORDS ? b->quantised : HX_NO_TYPE);
    return hx_graph_apply(b->graph, HX_OP_EMBED, HX_INPUTS(table, b->inputs[input]), HX_NO_ATTRIBUTES);
}

static hx_value_id embeddings(builder *b) {
    const hx_encoder_config *config = b->config;
    hx_value_id x = look_up(b, HX_PART_WORDS, config->vocabulary, HX_ENCODER_TOKENS);
    if (config->types)
        x = add(b, x, look_up(b, HX_PART_TYPES, config->types, HX_ENCODER_TYPES));
    x = add(b, x, look_up(b, HX_PART_POSITIONS, config->positions, HX_ENCODER_POSITIONS));
    return norm(b, HX_PART_EMBEDDING_NORM, x);
}

static hx_value_id attention(builder *b, hx_value_id x) {
    size_t width = b->config->width, heads = b->config->heads, head_size = width / heads;
    hx_value_id queries = linear(b, HX_PART_QUERY, width, width, x);
    hx_value_id keys = linear(b, HX_PART_KEY, width, width, x);
    hx_value_id values = linear(b, HX_PART_VALUE, width, width, x);
    hx_attributes attributes = {
        .attention = {
            .heads = heads, .kv_heads = heads, .head_size = head_size, .scale = (float)(1 / sqrt((double)head_size))}};
    return hx_graph_apply(b->graph, HX_OP_TEXT_ATTENTION,
                          HX_INPUTS(queries, keys, values, b->inputs[HX_ENCODER_OFFSETS]), attributes);
}

static hx_value_id wanted_rows(builder *b, hx_value_id x) {
    return hx_graph_apply(b->graph, HX_OP_SELECT_ROWS, HX_INPUTS(x, b->inputs[HX_ENCODER_WANTED_ROWS]),
                          HX_NO_ATTRIBUTES);
}

static hx_value_id layer(builder *b, hx_value_id x) {
    size_t width = b->config->width, inner = b->config->feed_forward;
    hx_value_id heads = attention(b, x);
    if (b->weights.layer + 1 == b->config->layers) {
        heads = wanted_rows(b, heads);
        x = wanted_rows(b, x);
    }
    x = norm(b, HX_PART_ATTENTION_NORM, add(b, x, linear(b, HX_PART_ATTENTION_OUTPUT, width, width, heads)));
    hx_value_id up = activate(b, b->config->activation, linear(b, HX_PART_UP, inner, width, x));
    return norm(b, HX_PART_OUTPUT_NORM, add(b, x, linear(b, HX_PART_DOWN, width, inner, up)));
}

/* llama.cpp's converter leaves out BERT's pooler, without which the classes' scores are not the model's. */
static hx_value_id head(builder *b, hx_value_id x) {
    const hx_encoder_config *config = b->config;
    const hx_model_files *files = b->weights.files;
    if (!b->weights.error && files->format == HX_FORMAT_GGUF &&
        !hx_tensor_index_find(&files->tensors, name_of(b, HX_PART_POOLER, false).text))
        b->weights.error =
            hx_error(HEARTH_UNSUPPORTED, "the file lacks the first layer of its classifier (cls.weight), "
                                         "so its scores would be wrong; use the safetensors or ONNX model");
    x = activate(b, config->family->head_activation, linear(b, HX_PART_POOLER, config->width, config->width, x));
    return linear(b, HX_PART_CLASSIFIER, config->classes, config->width, x);
}

/* Buffers, and the heads of pre-training. */
static void excuse_leftovers(hx_weight_reader *weights) {
    static const char *const marks[] = {"position_ids",    "token_type_ids",       "pooler.", "lm_head.",
                                        "cls.predictions", "cls.seq_relationship", "vocab_"};
    const hx_tensor_index *index = &weights->files->tensors;
    for (size_t i = 0; !weights->error && i < index->count; i++)
        for (size_t m = 0; m < HX_COUNT(marks); m++)
            weights->used[i] |=
                hx_string_find(hx_string_of(index->tensors[i].name), hx_string_of(marks[m])) != SIZE_MAX;
}

hearth_error *hx_build_encoder(const hx_model_files *files, const hx_encoder_config *config,
                               const hearth_options *options, hx_encoder *encoder, size_t *parameters) {
    *encoder = (hx_encoder){
        .output = config->classes ? HX_TEXT_LOGITS : HX_TOKEN_STATES,
        .width = config->classes ? config->classes : config->width,
        .vocabulary = config->vocabulary,
        .types = config->types,
        .context = config->positions - config->first_position,
        .first_position = config->first_position,
    };
    builder b = {config, &encoder->graph, hx_weight_reader_start(files, &encoder->graph),
                 .quantised = hx_quantize_type(options)};
    hx_add_encoder_inputs(b.graph, b.inputs);
    hx_value_id x = embeddings(&b);
    for (; b.weights.layer < config->layers && !b.weights.error; b.weights.layer++)
        x = layer(&b, x);
    hx_graph_add_output(b.graph, config->classes ? head(&b, x) : x, config->classes ? "logits" : "last_hidden_state");
    *parameters = b.weights.parameters;
    excuse_leftovers(&b.weights);
    HX_TRY(hx_weight_reader_finish(&b.weights, options));
    if (!b.weights.quantised_any)
        hx_notice_nothing_quantized(options);
    return hx_graph_verify(b.graph);
}
