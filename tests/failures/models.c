#include "models.h"

#include <string.h>

#include "base/memory.h"
#include "support/random_weights.h"
#include "support/safetensors_file.h"
#include "support/scratch.h"
#include "support/tiny_onnx.h"
#include "support/tiny_onnx_encoder.h"
#include "support/tokenizer_checks.h"

enum { WIDTH = 32, VOCABULARY = 8 };

/* JSON is written with single quotes here. */
static void save_json(const char *folder, const char *name, const char *quoted) {
    char *json = json_from_quoted(quoted);
    scratch_text(folder, name, json);
    hx_free(json);
}

static void save_tokenizer(const char *folder) {
    save_json(
        folder, "tokenizer.json",
        "{'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false}, 'decoder': {'type': 'ByteLevel'}, "
        "'added_tokens': [{'id': 0, 'content': '<s>', 'special': true}, {'id': 1, 'content': '</s>', 'special': "
        "true}], "
        "'model': {'type': 'BPE', 'vocab': {'<s>': 0, '</s>': 1, 'a': 2, 'b': 3, 'Ġ': 4, 'ab': 5, 'Ġab': 6, 'e': 7}, "
        "'merges': [['a', 'b'], ['Ġ', 'ab']]}}");
    save_json(folder, "tokenizer_config.json", "{'bos_token': '<s>', 'chat_template': 'b'}");
    save_json(folder, "special_tokens_map.json", "{'eos_token': '</s>'}");
    scratch_text(folder, "chat_template.jinja", "{{ bos_token }}{% for m in messages %}{{ m.content }} {% endfor %}");
}

/* A norm's weight is a vector. Each tensor gets a member in `index`. */
static void save_shard(const char *folder, const char *file, const char *const *stems, hx_buffer *index) {
    hx_buffer header = {0};
    size_t size = 0;
    for (; *stems; stems++) {
        bool is_vector = strstr(*stems, "norm") != NULL;
        size_t rows = is_vector ? 1 : strstr(*stems, "layers") ? WIDTH : VOCABULARY, start = size;
        size += rows * WIDTH * sizeof(float);
        hx_buffer_format(&header, "%c\"%s.weight\": {\"dtype\": \"F32\", \"shape\": [", start ? ',' : '{', *stems);
        if (!is_vector)
            hx_buffer_format(&header, "%zu, ", rows);
        hx_buffer_format(&header, "%d], \"data_offsets\": [%zu, %zu]}", WIDTH, start, size);
        hx_buffer_format(index, "%s'%s.weight': '%s'", index->size ? "," : "{'weight_map': {", *stems, file);
    }
    hx_buffer_append_text(&header, "}");
    hx_buffer shard = safetensors_file(header.data, 0);
    float *values = random_floats(&(uint64_t){size}, size / sizeof(float), 0.5F);
    hx_buffer_append(&shard, values, size);
    scratch_file(folder, file, shard.data, shard.size);
    hx_free(values);
    hx_buffer_free(&shard);
    hx_buffer_free(&header);
}

const char *llama_folder(void) {
#define LAYER "model.layers.0."
    static const char *const outer[] = {"model.embed_tokens", "model.norm", "lm_head", NULL};
    static const char *const inner[] = {LAYER "input_layernorm",  LAYER "post_attention_layernorm",
                                        LAYER "self_attn.q_proj", LAYER "self_attn.k_proj",
                                        LAYER "self_attn.v_proj", LAYER "self_attn.o_proj",
                                        LAYER "mlp.gate_proj",    LAYER "mlp.up_proj",
                                        LAYER "mlp.down_proj",    NULL};
    const char *folder = scratch_folder();
    hx_buffer index = {0};
    save_shard(folder, "model-00001-of-00002.safetensors", outer, &index);
    save_shard(folder, "model-00002-of-00002.safetensors", inner, &index);
    hx_buffer_append_text(&index, "}}");
    save_json(folder, "model.safetensors.index.json", index.data);
    hx_buffer_free(&index);
    save_json(folder, "config.json",
              "{'model_type': 'llama', 'vocab_size': 8, 'hidden_size': 32, 'intermediate_size': 32, "
              "'num_hidden_layers': 1, 'num_attention_heads': 2, 'max_position_embeddings': 64}");
    save_json(folder, "generation_config.json", "{'max_new_tokens': 3, 'min_new_tokens': 3, 'eos_token_id': 1}");
    save_tokenizer(folder);
    return folder;
}

static const char *onnx_folder(hx_buffer model) {
    const char *folder = scratch_folder();
    scratch_file(folder, "model.onnx", model.data, model.size);
    hx_buffer_free(&model);
    return folder;
}

const char *genai_folder(void) {
    const char *folder = onnx_folder(tiny_onnx_counter());
    save_json(folder, "genai_config.json",
              "{'model': {'type': 'llama', 'context_length': 64, 'vocab_size': 8, 'eos_token_id': 1, 'decoder': "
              "{'filename': 'model.onnx'}}, 'search': {'max_length': 9}}");
    save_tokenizer(folder);
    return folder;
}

const char *embedder_folder(void) {
    const char *folder = onnx_folder(tiny_onnx_encoder());
    scratch_text(folder, "vocab.txt", "[UNK]\n[CLS]\n[SEP]\none\n");
    save_json(folder, "tokenizer_config.json", "{'do_lower_case': false}");
    save_json(folder, "modules.json",
              "[{'path': '', 'type': 'sentence_transformers.models.Transformer'}, {'path': '1_Pooling', 'type': "
              "'sentence_transformers.models.Pooling'}]");
    save_json(folder, "1_Pooling/config.json", "{'pooling_mode_max_tokens': true}");
    return folder;
}
