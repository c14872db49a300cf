/* A decoder's settings from GGUF keys. */
#include <math.h>
#include <stdio.h>

#include "formats/content.h"
#include "models/config.h"
#include "tensor/encoding.h"

typedef struct reader {
    const hx_model_files *files;
    hx_decoder_config *config;
    char key[96]; /* the last one asked for */
} reader;

static const char *key_of(reader *in, const char *name) {
    snprintf(in->key, sizeof in->key, "%s.%s", in->config->family->name, name);
    return in->key;
}

/* A list counts if it gives every layer the same value. */
static double number_of(reader *in, const char *name, double otherwise) {
    const hx_gguf_value *found = hx_gguf_find(&in->files->gguf, key_of(in, name));
    if (!found)
        return otherwise;
    hx_gguf_value items = *found;
    double first = NAN, next;
    hx_gguf_next_number(&items, &first);
    while (hx_gguf_next_number(&items, &next))
        if (next != first)
            return NAN;
    return first;
}

static hearth_error *read_size(reader *in, const char *name, double otherwise, size_t *size) {
    return hx_config_size(in->key, number_of(in, name, otherwise), otherwise != 0, size);
}

static hearth_error *read_positive(reader *in, const char *name, double otherwise, double *number) {
    return hx_config_positive(in->key, number_of(in, name, otherwise), number);
}

static hearth_error *read_sizes(reader *in) {
    hx_decoder_config *config = in->config;
    HX_TRY(read_size(in, "block_count", NAN, &config->layers));
    HX_TRY(read_size(in, "embedding_length", NAN, &config->width));
    HX_TRY(read_size(in, "feed_forward_length", NAN, &config->feed_forward));
    HX_TRY(read_size(in, "context_length", NAN, &config->context));
    HX_TRY(read_size(in, "attention.head_count", NAN, &config->heads));
    HX_TRY(read_size(in, "attention.head_count_kv", (double)config->heads, &config->kv_heads));
    size_t even_share = config->width / config->heads;
    HX_TRY(read_size(in, "attention.key_length", even_share ? (double)even_share : NAN, &config->head_size));
    if (config->family->sliding_window)
        HX_TRY(read_size(in, "attention.sliding_window", 0, &config->window));
    return read_positive(in, "attention.layer_norm_rms_epsilon", NAN, &config->epsilon);
}

/* Multiplies the divisors by those of a tensor, if the file has it. */
static hearth_error *read_divisors(const reader *in, const char *name, float **divisors) {
    const hx_stored_tensor *tensor = hx_tensor_index_find(&in->files->tensors, name);
    size_t pairs = in->config->rope.dimensions / 2;
    if (!tensor)
        return NULL;
    if (!hx_type_is_float(tensor->type) || hx_shape_count(&tensor->shape) != pairs)
        return hx_error(HEARTH_DAMAGED, "tensor %s must hold %zu floats; download the model again", name, pairs);
    float *scaled = hx_arena_alloc(&in->config->arena, pairs, sizeof *scaled);
    if (!scaled)
        return hx_no_memory();
    hx_dequantize(tensor->type, tensor->data, pairs, scaled);
    for (size_t i = 0; i < pairs; i++) {
        double divisor;
        HX_TRY(hx_config_positive(name, scaled[i], &divisor));
        scaled[i] *= in->config->rope.divisors[i];
    }
    *divisors = scaled;
    return NULL;
}

static hearth_error *read_linear_scaling(reader *in) {
    hx_string type = hx_string_of("linear");
    hx_gguf_string(&in->files->gguf, key_of(in, "rope.scaling.type"), &type);
    if (hx_string_is(type, "none") || hx_string_is(type, "longrope"))
        return NULL;
    if (!hx_string_is(type, "linear"))
        return hx_error(HEARTH_UNSUPPORTED,
                        "the RoPE scaling \"%.*s\" is not supported; use a model with none, linear, llama3 or longrope",
                        HX_QUOTE(type));
    double factor = number_of(in, "rope.scaling.factor", number_of(in, "rope.scale_linear", 1));
    HX_TRY(hx_config_positive(in->key, factor == 0 ? 1 : factor, &factor));
    for (size_t i = 0; i < in->config->rope.dimensions / 2; i++)
        in->config->rope.divisors[i] = (float)factor;
    return NULL;
}

static hearth_error *read_rope(reader *in) {
    hx_decoder_config *config = in->config;
    hx_rope_config *rope = &config->rope;
    rope->adjacent = config->family->gguf_adjacent_rope;
    HX_TRY(read_size(in, "rope.dimension_count", (double)config->head_size, &rope->dimensions));
    HX_TRY(read_positive(in, "rope.freq_base", 10000, &rope->base));
    HX_TRY(hx_config_start_rope(config));
    HX_TRY(read_linear_scaling(in));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "freqs.weight", &rope->divisors));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "factors_long.weight", &rope->long_divisors));
    HX_TRY(read_divisors(in, HX_GGUF_ROPE_PREFIX "factors_short.weight", &rope->divisors));
    if (rope->long_divisors) {
        HX_TRY(read_size(in, "rope.scaling.original_context_length", NAN, &rope->long_above));
        rope->magnitude = hx_long_rope_magnitude((double)config->context / (double)rope->long_above, rope->long_above);
    }
    return read_positive(in, "rope.scaling.attn_factor", rope->magnitude, &rope->magnitude);
}

hearth_error *hx_config_from_gguf(const hx_model_files *files, hx_decoder_config *config) {
    hx_string architecture;
    if (!files->tensors.count)
        return hx_error(HEARTH_UNSUPPORTED, "the file holds no weights, at most a vocabulary; name a whole model");
    if (!hx_gguf_string(&files->gguf, "general.architecture", &architecture))
        return hx_error(HEARTH_DAMAGED, "the file names no general.architecture; download the model again");
    if (hx_gguf_find(&files->gguf, "adapter.type"))
        return hx_error(HEARTH_UNSUPPORTED, "the file is " HX_LONE_ADAPTER);
    HX_TRY(hx_family_find(architecture, &config->family));
    reader in = {files, config, ""};
    if (number_of(&in, "expert_count", 0) != 0)
        return hx_error(HEARTH_UNSUPPORTED, "mixtures of experts are not supported; use a dense model");
    HX_TRY(read_sizes(&in));

    hx_tensor_name name = hx_tensor_name_of(HX_FORMAT_GGUF, HX_ROLE_EMBEDDING, 0, "weight");
    const hx_stored_tensor *embedding = hx_tensor_index_find(&files->tensors, name.text);
    if (!embedding || embedding->shape.rank != 2)
        return hx_error(HEARTH_DAMAGED, "the matrix %s is missing; download the model again", name.text);
    HX_TRY(hx_config_size("vocabulary size", (double)embedding->shape.dims[0], 1, &config->vocabulary));
    config->tied =
        !hx_tensor_index_find(&files->tensors, hx_tensor_name_of(HX_FORMAT_GGUF, HX_ROLE_OUTPUT, 0, "weight").text);
    return read_rope(&in);
}
