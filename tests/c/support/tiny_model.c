#include "support/tiny_model.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support/random_weights.h"
#include "support/scratch.h"
#include "support/test.h"

enum { LAYERS = 2, WIDTH = 64, INNER = 96, HEADS = 3, HEAD_SIZE = 20 };

typedef struct maker {
    gguf_builder builder;
    tiny_spec spec;
    const char *family;
} maker;

static bool is_left_out(const maker *m, const char *name) {
    return m->spec.without && hx_string_ends_with(hx_string_of(name), m->spec.without);
}

static void add_size(maker *m, const char *name, uint32_t value) {
    char key[64];
    snprintf(key, sizeof key, "%s.%s", m->family, name);
    if (!is_left_out(m, key))
        gguf_add_u32(&m->builder, key, value);
}

static void add_matrix(maker *m, const char *name, size_t rows, size_t columns) {
    hx_type type = columns % hx_type_info_of(m->spec.type)->block_values ? HX_F16 : m->spec.type;
    void *data = random_weights(&m->spec.seed, type, rows * columns, hx_type_is_float(type) ? 0.3F : 0.5F);
    if (!is_left_out(m, name))
        gguf_add_tensor(&m->builder, name, type, hx_matrix(rows, columns), data);
    hx_free(data);
}

static void add_vector(maker *m, const char *name, size_t size, float middle) {
    float *values = random_floats(&m->spec.seed, size, 0.3F);
    for (size_t i = 0; i < size; i++)
        values[i] += middle;
    if (!is_left_out(m, name))
        gguf_add_tensor(&m->builder, name, HX_F32, hx_vector(size), values);
    hx_free(values);
}

static void add_layer(maker *m, size_t layer) {
    char name[64];
#define NAME(part) (snprintf(name, sizeof name, "blk.%zu." part ".weight", layer), name)
    add_vector(m, NAME("attn_norm"), WIDTH, 1);
    if (m->spec.hybrid) {
        add_vector(m, NAME("post_attention_norm"), WIDTH, 1);
        add_matrix(m, NAME("ffn_gate"), INNER, WIDTH);
    } else {
        add_matrix(m, NAME("attn_qkv"), (size_t)(HEADS + 2 * m->spec.kv_heads) * HEAD_SIZE, WIDTH);
        add_matrix(m, NAME("attn_output"), WIDTH, (size_t)HEADS * HEAD_SIZE);
        add_vector(m, NAME("ffn_norm"), WIDTH, 1);
    }
    add_matrix(m, NAME("ffn_up"), m->spec.hybrid ? INNER : (size_t)2 * INNER, WIDTH);
    add_matrix(m, NAME("ffn_down"), WIDTH, INNER);
#undef NAME
}

static void add_hybrid_layers(maker *m) {
    enum { KEY_SIZE = 6, VALUE_SIZE = 10, VALUE_HEADS = 2, TAPS = 4, VALUES = VALUE_HEADS * VALUE_SIZE };
    static const struct {
        const char *name;
        size_t rows, columns;
        float middle;
    } tensors[] = {
        {"blk.0.attn_qkv.weight", 2 * KEY_SIZE + VALUES, WIDTH, 0},
        {"blk.0.attn_gate.weight", VALUES, WIDTH, 0},
        {"blk.0.ssm_conv1d.weight", 2 * KEY_SIZE + VALUES, TAPS, 0},
        {"blk.0.ssm_beta_alpha.weight", (size_t)2 * VALUE_HEADS, WIDTH, 0},
        {"blk.0.ssm_dt.bias", VALUE_HEADS, 0, -4},
        {"blk.0.ssm_a", VALUE_HEADS, 0, -0.4F},
        {"blk.0.ssm_norm.weight", VALUE_SIZE, 0, 1},
        {"blk.0.ssm_out.weight", WIDTH, VALUES, 0},
        {"blk.1.attn_qkv.weight", (size_t)(2 * HEADS + 2) * HEAD_SIZE, WIDTH, 0},
        {"blk.1.attn_q_norm.weight", HEAD_SIZE, 0, 1},
        {"blk.1.attn_k_norm.weight", HEAD_SIZE, 0, 1},
        {"blk.1.attn_output.weight", WIDTH, (size_t)HEADS * HEAD_SIZE, 0},
    };
    add_size(m, "full_attention_interval", LAYERS);
    add_size(m, "ssm.conv_kernel", TAPS);
    add_size(m, "ssm.state_size", KEY_SIZE);
    add_size(m, "ssm.group_count", 1);
    add_size(m, "ssm.time_step_rank", VALUE_HEADS);
    add_size(m, "ssm.inner_size", VALUES);
    for (size_t i = 0; i < HX_COUNT(tensors); i++)
        if (tensors[i].columns)
            add_matrix(m, tensors[i].name, tensors[i].rows, tensors[i].columns);
        else
            add_vector(m, tensors[i].name, tensors[i].rows, tensors[i].middle);
}

static void add_tokenizer(gguf_builder *builder) {
    char byte_names[256][8];
    const char *pieces[TINY_VOCABULARY] = {"<unk>", "<s>", "</s>", [259] = "\xE2\x96\x81", "<|turn|>"};
    int32_t types[TINY_VOCABULARY] = {2, 3, 3, [259] = 1, 3};
    const float scores[TINY_VOCABULARY] = {0};
    for (int byte = 0; byte < 256; byte++) {
        snprintf(byte_names[byte], sizeof byte_names[byte], "<0x%02X>", byte);
        pieces[TINY_BYTES + byte] = byte_names[byte];
        types[TINY_BYTES + byte] = 6;
    }
    gguf_add_string(builder, "tokenizer.ggml.model", "llama");
    gguf_add_strings(builder, "tokenizer.ggml.tokens", pieces, TINY_VOCABULARY);
    gguf_add_array(builder, "tokenizer.ggml.token_type", HX_GGUF_I32, types, TINY_VOCABULARY);
    gguf_add_array(builder, "tokenizer.ggml.scores", HX_GGUF_F32, scores, TINY_VOCABULARY);
    gguf_add_bool(builder, "tokenizer.ggml.add_space_prefix", false);
    gguf_add_u32(builder, "tokenizer.ggml.bos_token_id", TINY_BOS);
    gguf_add_u32(builder, "tokenizer.ggml.eos_token_id", TINY_EOS);
    gguf_add_string(builder, "tokenizer.chat_template", "{% for m in messages %}{{ m.content }}<|turn|>{% endfor %}");
}

gguf_builder tiny_builder(tiny_spec spec) {
    spec.type = spec.type ? spec.type : HX_F32;
    spec.kv_heads = spec.kv_heads ? spec.kv_heads : 1;
    maker m = {.spec = spec, .family = spec.hybrid ? "qwen35" : "phi3"};
    gguf_add_string(&m.builder, "general.architecture", spec.architecture ? spec.architecture : m.family);
    add_size(&m, "block_count", LAYERS);
    add_size(&m, "embedding_length", WIDTH);
    add_size(&m, "feed_forward_length", INNER);
    add_size(&m, "context_length", spec.context ? spec.context : 1024);
    add_size(&m, "attention.head_count", HEADS);
    add_size(&m, "attention.head_count_kv", spec.kv_heads);
    add_size(&m, "attention.key_length", HEAD_SIZE);
    add_size(&m, "attention.sliding_window", spec.window);
    gguf_add_f32(&m.builder,
                 spec.hybrid ? "qwen35.attention.layer_norm_rms_epsilon" : "phi3.attention.layer_norm_rms_epsilon",
                 1e-5F);
    if (!spec.no_tokenizer)
        add_tokenizer(&m.builder);
    add_matrix(&m, "token_embd.weight", TINY_VOCABULARY, WIDTH);
    add_vector(&m, "output_norm.weight", WIDTH, 1);
    add_matrix(&m, "output.weight", TINY_VOCABULARY, WIDTH);
    for (size_t layer = 0; layer < LAYERS; layer++)
        add_layer(&m, layer);
    if (spec.hybrid)
        add_hybrid_layers(&m);
    if (spec.long_above) {
        add_size(&m, "rope.scaling.original_context_length", spec.long_above);
        add_vector(&m, "rope_factors_short.weight", HEAD_SIZE / 2, 1);
        add_vector(&m, "rope_factors_long.weight", HEAD_SIZE / 2, 4);
    }
    return m.builder;
}

const char *tiny_file(tiny_spec spec) {
    gguf_builder builder = tiny_builder(spec);
    return gguf_save(&builder, scratch_folder(), "tiny.gguf");
}

/* A linear layer, or with no columns a norm. */
static void add_with_bias(maker *m, const char *stem, size_t rows, size_t columns) {
    char name[64];
    snprintf(name, sizeof name, "%s.weight", stem);
    if (columns)
        add_matrix(m, name, rows, columns);
    else
        add_vector(m, name, rows, 1);
    snprintf(name, sizeof name, "%s.bias", stem);
    add_vector(m, name, rows, 0);
}

gguf_builder tiny_encoder_builder(size_t classes) {
    static const struct {
        const char *stem;
        size_t rows, columns;
    } parts[] = {
        {"token_embd_norm", WIDTH, 0},  {"blk.0.attn_q", WIDTH, WIDTH},      {"blk.0.attn_k", WIDTH, WIDTH},
        {"blk.0.attn_v", WIDTH, WIDTH}, {"blk.0.attn_output", WIDTH, WIDTH}, {"blk.0.attn_output_norm", WIDTH, 0},
        {"blk.0.ffn_up", INNER, WIDTH}, {"blk.0.ffn_down", WIDTH, INNER},    {"blk.0.layer_output_norm", WIDTH, 0}};
    maker m = {.spec = {.type = HX_Q8_0}, .family = "bert"};
    gguf_add_string(&m.builder, "general.architecture", "bert");
    add_size(&m, "block_count", 1);
    add_size(&m, "embedding_length", WIDTH);
    add_size(&m, "feed_forward_length", INNER);
    add_size(&m, "context_length", TINY_ENCODER_CONTEXT);
    add_size(&m, "attention.head_count", 4);
    add_size(&m, "pooling_type", 1);
    add_tokenizer(&m.builder);
    add_matrix(&m, "token_embd.weight", TINY_VOCABULARY, WIDTH);
    add_matrix(&m, "position_embd.weight", TINY_ENCODER_CONTEXT, WIDTH);
    for (size_t i = 0; i < HX_COUNT(parts); i++)
        add_with_bias(&m, parts[i].stem, parts[i].rows, parts[i].columns);
    if (classes) {
        add_with_bias(&m, "cls", WIDTH, WIDTH);
        add_with_bias(&m, "cls.output", classes, WIDTH);
    }
    return m.builder;
}

const char *tiny_encoder_file(size_t classes) {
    gguf_builder builder = tiny_encoder_builder(classes);
    return gguf_save(&builder, scratch_folder(), "encoder.gguf");
}

hearth_options *options_from(const char *json) {
    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set_json(options, json));
    return options;
}

static void keep_notice(const char *message, void *notices) {
    hx_buffer_format(notices, "%s\n", message);
}

hearth_options *options_with_notices(const char *json, hx_buffer *notices) {
    hearth_options *options = options_from(json);
    hearth_options_on_notice(options, keep_notice, notices);
    return options;
}

hearth_model *open_model_with(const char *path, const char *options_json) {
    hearth_options *options = options_from(options_json);
    hearth_model *model;
    assert_ok(hearth_model_open(path, options, &model));
    hearth_options_free(options);
    return model;
}

hearth_generator *generator_with(hearth_model *model, const char *options_json) {
    hearth_options *options = options_from(options_json);
    hearth_generator *generator;
    assert_ok(hearth_generator_create(model, options, &generator));
    hearth_options_free(options);
    return generator;
}

void random_tokens(uint64_t *seed, int32_t *tokens, size_t count) {
    for (size_t i = 0; i < count; i++)
        tokens[i] = TINY_BYTES + '!' + (int32_t)random_below(seed, 90);
}

static bool keep_logits(size_t position, const float *logits, size_t count, void *all) {
    memcpy((float *)all + position * count, logits, count * sizeof *logits);
    return true;
}

float *all_logits(hearth_model *model, const int32_t *tokens, size_t count) {
    float *logits = hx_alloc(count, TINY_VOCABULARY * sizeof *logits);
    assert_non_null(logits);
    assert_ok(hearth_score(model, tokens, count, NULL, keep_logits, logits));
    return logits;
}
