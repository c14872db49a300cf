#include "models/encoder_family.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define EMBEDDING_PARTS                                                                                     \
    [HX_PART_WORDS] = "embeddings.word_embeddings", [HX_PART_POSITIONS] = "embeddings.position_embeddings", \
    [HX_PART_TYPES] = "embeddings.token_type_embeddings", [HX_PART_EMBEDDING_NORM] = "embeddings.LayerNorm"

static const hx_encoder_names bert_names = {
    .layers = "num_hidden_layers",
    .width = "hidden_size",
    .feed_forward = "intermediate_size",
    .heads = "num_attention_heads",
    .context = "max_position_embeddings",
    .epsilon = "layer_norm_eps",
    .activation = "hidden_act",
    .layer = "encoder.layer",
    .parts = {EMBEDDING_PARTS, [HX_PART_QUERY] = "attention.self.query", "attention.self.key", "attention.self.value",
              "attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense",
              "output.LayerNorm"},
};

static const hx_encoder_names distilbert_names = {
    .layers = "n_layers",
    .width = "dim",
    .feed_forward = "hidden_dim",
    .heads = "n_heads",
    .context = "max_position_embeddings",
    .activation = "activation",
    .layer = "transformer.layer",
    .parts = {EMBEDDING_PARTS, [HX_PART_QUERY] = "attention.q_lin", "attention.k_lin", "attention.v_lin",
              "attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"},
};

static const hx_encoder_names gguf_names = {
    .layers = "bert.block_count",
    .width = "bert.embedding_length",
    .feed_forward = "bert.feed_forward_length",
    .heads = "bert.attention.head_count",
    .context = "bert.context_length",
    .epsilon = "bert.attention.layer_norm_epsilon",
    .layer = "blk",
    .parts = {"token_embd", "position_embd", "token_types", "token_embd_norm", [HX_PART_QUERY] = "attn_q", "attn_k",
              "attn_v", "attn_output", "attn_output_norm", "ffn_up", "ffn_down", "layer_output_norm"},
};

static const hx_encoder_family families[] = {
    {"bert", &bert_names, "bert.", "pooler.dense", "classifier", HX_TANH, 2, false},
    {"distilbert", &distilbert_names, "distilbert.", "pre_classifier", "classifier", HX_RELU, 0, false},
    {"roberta", &bert_names, "roberta.", "classifier.dense", "classifier.out_proj", HX_TANH, 2, true},
    {"xlm-roberta", &bert_names, "roberta.", "classifier.dense", "classifier.out_proj", HX_TANH, 2, true},
    {"camembert", &bert_names, "roberta.", "classifier.dense", "classifier.out_proj", HX_TANH, 2, true},
};

/* The converter has cut off the positions before the first. Only DistilBERT has no token types. */
static const hx_encoder_family gguf_bert = {"bert", &gguf_names, "", "cls", "cls.output", HX_TANH, 2, false},
                               gguf_distilbert = {"bert", &gguf_names, "", "cls", "cls.output", HX_RELU, 0, false};

const hx_encoder_family *hx_encoder_family_at(size_t index) {
    return index < HX_COUNT(families) ? &families[index] : NULL;
}

const hx_encoder_family *hx_encoder_family_of(const hx_model_files *files) {
    hx_string architecture;
    if (files->format == HX_FORMAT_GGUF) {
        if (!files->tensors.count || !hx_gguf_string(&files->gguf, "general.architecture", &architecture) ||
            !hx_string_is(architecture, gguf_bert.name))
            return NULL;
        hx_tensor_name types = hx_encoder_tensor_name(files, &gguf_bert, HX_PART_TYPES, 0, false);
        return hx_tensor_index_find(&files->tensors, types.text) ? &gguf_bert : &gguf_distilbert;
    }
    const char *type = hx_json_text(hx_json_get(files->config, "model_type"));
    for (size_t i = 0; type && i < HX_COUNT(families); i++)
        if (strcmp(type, families[i].name) == 0)
            return &families[i];
    return NULL;
}

static hx_tensor_name spell(const hx_encoder_family *family, const char *prefix, hx_encoder_role role, size_t layer,
                            const char *suffix) {
    const char *stem = role == HX_PART_POOLER       ? family->pooler
                       : role == HX_PART_CLASSIFIER ? family->classifier
                                                    : family->names->parts[role];
    hx_tensor_name name;
    if (role < HX_FIRST_LAYER_PART)
        snprintf(name.text, sizeof name.text, "%s%s.%s", prefix, stem, suffix);
    else
        snprintf(name.text, sizeof name.text, "%s%s.%zu.%s.%s", prefix, family->names->layer, layer, stem, suffix);
    return name;
}

hx_tensor_name hx_encoder_tensor_name(const hx_model_files *files, const hx_encoder_family *family,
                                      hx_encoder_role role, size_t layer, bool is_bias) {
    /* Checkpoints that came from TensorFlow keep its words for a norm's vectors. */
    const char *const prefixes[] = {family->prefix, ""}, *const suffixes[] = {is_bias ? "bias" : "weight",
                                                                              is_bias ? "beta" : "gamma"};
    for (size_t i = 0; i < HX_COUNT(prefixes) * HX_COUNT(suffixes); i++) {
        hx_tensor_name name = spell(family, prefixes[i % 2], role, layer, suffixes[i / 2]);
        if (hx_tensor_index_find(&files->tensors, name.text))
            return name;
    }
    return spell(family, "", role, layer, suffixes[0]);
}
