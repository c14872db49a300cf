#include "models/onnx_decoder.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "graph/tensor_geometry.h"

enum { UNSTATED_CONTEXT = 1 << 17 };
/* As for a tokenizer. No weights need stand behind the stated size, yet a search takes memory for each token. */
enum { LARGEST_VOCABULARY = 1 << 22 };

typedef struct finder {
    const hx_json *genai_model, *genai_decoder; /* parts of genai_config.json */
    const hx_json *config;
    hx_ported_graph *ported;
    hx_map outputs;
    hx_exported_decoder *decoder;
} finder;

/* The names of a past and its present; %d stands for the layer. */
static const struct {
    const char *past_key, *past, *present_key, *present;
} past_names[] = {
    {"past_key_names", "past_key_values.%d.key", "present_key_names", "present.%d.key"},
    {"past_value_names", "past_key_values.%d.value", "present_value_names", "present.%d.value"},
    {"past_names", "past_key_values.%d.key_value", "present_names", "present.%d.key_value"},
};

static const char *name_of(const finder *f, const char *side, const char *key, const char *usual) {
    const char *name = hx_json_text(hx_json_get(hx_json_get(f->genai_decoder, side), key));
    return name ? name : usual;
}

/* 0 unless it is a sensible size. */
static size_t size_in(const hx_json *object, const char *key) {
    int64_t size = 0;
    return hx_json_int(hx_json_get(object, key), &size) && size > 0 && size <= INT32_MAX ? (size_t)size : 0;
}

/* From genai_config.json, or else from the first of config.json's `keys`, which end with NULL; or else 0. */
static size_t setting(const finder *f, const char *genai_key, const char *const *keys) {
    size_t size = HX_MAX(size_in(f->genai_model, genai_key), size_in(f->genai_decoder, genai_key));
    for (; !size && *keys; keys++)
        size = size_in(f->config, *keys);
    return size;
}

#define SETTING(f, genai_key, ...) setting(f, genai_key, (const char *const[]){__VA_ARGS__, NULL})

/* The digits that make `name` of the pattern; empty if none do. */
static hx_string layer_in(const char *name, const char *pattern) {
    const char *mark = strstr(pattern, "%d");
    if (!mark || strncmp(name, pattern, (size_t)(mark - pattern)) != 0)
        return (hx_string){0};
    const char *digits = name + (mark - pattern);
    size_t count = strspn(digits, "0123456789");
    return (hx_string){digits, strcmp(digits + count, mark + 2) == 0 ? count : 0};
}

static hearth_error *find_output(const finder *f, const char *pattern, hx_string layer, size_t *port) {
    const char *mark = layer.size ? strstr(pattern, "%d") : NULL;
    hx_buffer name = {0};
    hx_buffer_append(&name, pattern, mark ? (size_t)(mark - pattern) : strlen(pattern));
    if (mark) {
        hx_buffer_append(&name, layer.data, layer.size);
        hx_buffer_append_text(&name, mark + 2);
    }
    hearth_error *error = hx_buffer_check(&name);
    int32_t index = hx_map_get(&f->outputs, hx_string_of(hx_buffer_text(&name)));
    if (!error && index < 0)
        error = hx_error(HEARTH_UNSUPPORTED, "it has no output named %s", hx_buffer_text(&name));
    *port = (size_t)index;
    hx_buffer_free(&name);
    return error;
}

static size_t head_size(const finder *f) {
    size_t size = SETTING(f, "head_size", "head_dim");
    size_t heads = SETTING(f, "num_attention_heads", "num_attention_heads", "n_head");
    return size || !heads ? size : SETTING(f, "hidden_size", "hidden_size", "n_embd") / heads;
}

/* A past is [batch, heads, length, head size], with a 2 in front if it holds keys and values, or without the heads. */
static hearth_error *shape_empty_past(const finder *f, const hx_port *port, hx_past_pair *pair) {
    size_t rank = port->has_shape ? port->rank : 4;
    if (rank < 3 || rank > 5 || (port->has_shape && port->sizes[rank - 2] > 0))
        return hx_error(HEARTH_UNSUPPORTED, "its input %s is no past that can grow", port->name);
    pair->batch_axis = rank == 5;
    pair->length_axis = rank - 2;
    pair->empty.rank = rank;
    pair->empty.dims[0] = 2;
    pair->empty.dims[rank - 3] =
        SETTING(f, "num_key_value_heads", "num_key_value_heads", "num_attention_heads", "n_head");
    pair->empty.dims[rank - 1] = head_size(f);
    pair->empty.dims[pair->batch_axis] = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        if (port->has_shape && port->sizes[axis] > 0)
            pair->empty.dims[axis] = (size_t)port->sizes[axis];
        if (axis != pair->length_axis && !pair->empty.dims[axis])
            return hx_error(HEARTH_UNSUPPORTED, "nothing gives the shape of %s; put the model's config beside it",
                            port->name);
    }
    if (pair->empty.dims[pair->batch_axis] != 1)
        return hx_error(HEARTH_UNSUPPORTED, "its input %s has a fixed batch size above 1", port->name);
    return NULL;
}

static hearth_error *match_past(const finder *f, size_t input) {
    const hx_port *port = &f->ported->inputs[input];
    for (size_t i = 0; i < HX_COUNT(past_names); i++) {
        hx_string layer = layer_in(port->name, name_of(f, "inputs", past_names[i].past_key, past_names[i].past));
        if (!layer.size)
            continue;
        hx_past_pair *pair = &f->decoder->pasts[f->decoder->past_count++];
        pair->past = input;
        f->decoder->layers += i != 1; /* values have their keys beside them */
        HX_TRY(find_output(f, name_of(f, "outputs", past_names[i].present_key, past_names[i].present), layer,
                           &pair->present));
        return shape_empty_past(f, port, pair);
    }
    return hx_error(HEARTH_UNSUPPORTED, "it takes %s, which is neither tokens nor their past", port->name);
}

static hearth_error *match_inputs(const finder *f) {
    hx_exported_decoder *decoder = f->decoder;
    const struct {
        const char *name;
        size_t *port;
    } named[] = {{"input_ids", &decoder->input_ids},
                 {"attention_mask", &decoder->attention_mask},
                 {"position_ids", &decoder->position_ids},
                 {"use_cache_branch", &decoder->use_cache_branch},
                 {"num_logits_to_keep", &decoder->logits_to_keep},
                 {"logits_to_keep", &decoder->logits_to_keep}};
    for (size_t i = 0; i < HX_COUNT(named); i++)
        *named[i].port = HX_NO_PORT;
    for (size_t input = 0; input < f->ported->graph.input_count; input++) {
        size_t i = 0;
        while (i < HX_COUNT(named) &&
               strcmp(f->ported->inputs[input].name, name_of(f, "inputs", named[i].name, named[i].name)) != 0)
            i++;
        if (i < HX_COUNT(named) && *named[i].port == HX_NO_PORT)
            *named[i].port = input;
        else
            HX_TRY(match_past(f, input));
    }
    return decoder->input_ids == HX_NO_PORT ? hx_error(HEARTH_UNSUPPORTED, "it takes no input_ids") : NULL;
}

/* Without a past, only the config tells a decoder from a model that fills in masked words. */
static bool is_called_causal(const finder *f) {
    const hx_json *names = hx_json_get(f->config, "architectures");
    const char *name = hx_json_is(names, HX_JSON_ARRAY) && names->count ? hx_json_text(names->items) : NULL;
    return f->genai_model || (name && (hx_string_ends_with(hx_string_of(name), "ForCausalLM") ||
                                       hx_string_ends_with(hx_string_of(name), "LMHeadModel")));
}

static const hx_node *maker_of(const hx_graph *graph, hx_value_id value) {
    for (size_t n = 0; n < graph->node_count; n++)
        for (size_t i = 0; i < graph->nodes[n].output_count; i++)
            if (graph->nodes[n].outputs[i] == value)
                return &graph->nodes[n];
    return NULL;
}

/* LongRoPE: the first rotation takes its tables from an If, on a length greater than a constant. */
static size_t find_long_above(const hx_graph *graph) {
    hx_value_id table = HX_NO_VALUE;
    for (size_t n = 0; n < graph->node_count && table == HX_NO_VALUE; n++)
        if (graph->nodes[n].op == HX_OP_ROTARY || graph->nodes[n].op == HX_OP_GROUP_ATTENTION)
            table = graph->nodes[n].inputs[graph->nodes[n].op == HX_OP_ROTARY ? HX_ROTARY_COSINES : HX_GROUP_COSINES];
    const hx_node *choice = maker_of(graph, table);
    const hx_node *test = choice && choice->op == HX_OP_IF ? maker_of(graph, choice->inputs[0]) : NULL;
    if (!test || test->op != HX_OP_BINARY || test->attributes.tensor.binary != HX_GREATER)
        return SIZE_MAX;
    const hx_value *limit = &graph->values[test->inputs[1]];
    bool is_number = limit->kind == HX_VALUE_CONSTANT && hx_holds_indices(&limit->tensor) &&
                     hx_shape_count(&limit->tensor.shape) == 1;
    return is_number && hx_index_at(&limit->tensor, 0) > 0 ? (size_t)hx_index_at(&limit->tensor, 0) : SIZE_MAX;
}

/* A merged export's branch with a past was traced for one token. The GenAI builder's mask for MultiHeadAttention is a
 * square of the new tokens, which only one token can stretch over a past. */
static bool takes_one_token_after_past(const hx_graph *graph, const hx_exported_decoder *decoder) {
    for (size_t n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == HX_OP_MULTI_HEAD_ATTENTION &&
            graph->nodes[n].inputs[HX_MULTI_HEAD_BIAS] != HX_NO_VALUE)
            return true;
    return decoder->use_cache_branch != HX_NO_PORT;
}

static hearth_error *read_sizes(const finder *f) {
    hx_exported_decoder *decoder = f->decoder;
    hx_graph *graph = &f->ported->graph;
    const hx_port *logits = &f->ported->outputs[decoder->logits];
    int64_t declared = logits->has_shape && logits->rank ? logits->sizes[logits->rank - 1] : 0;
    uint64_t vocabulary = declared > 0 ? (uint64_t)declared : SETTING(f, "vocab_size", "vocab_size");
    if (vocabulary > LARGEST_VOCABULARY)
        return hx_error(HEARTH_UNSUPPORTED, "its vocabulary has more than 2^22 tokens");
    decoder->vocabulary = (size_t)vocabulary;
    if (!decoder->vocabulary)
        return hx_error(HEARTH_UNSUPPORTED, "nothing gives the size of its vocabulary; put its config beside it");
    decoder->context = SETTING(f, "context_length", "max_position_embeddings", "n_positions", "n_ctx", "max_seq_len");
    if (!decoder->context)
        decoder->context = UNSTATED_CONTEXT;
    if (!decoder->layers)
        decoder->layers = SETTING(f, "num_hidden_layers", "num_hidden_layers", "n_layer");
    decoder->long_above = find_long_above(graph);
    const char *type = hx_json_text(hx_json_get(f->genai_model, "type"));
    if (!type)
        type = hx_json_text(hx_json_get(f->config, "model_type"));
    decoder->architecture = type ? hx_arena_strndup(&graph->arena, type, strlen(type)) : "decoder";
    return decoder->architecture ? NULL : hx_no_memory();
}

static hearth_error *find(finder *f) {
    hx_graph *graph = &f->ported->graph;
    for (size_t i = 0; i < graph->output_count; i++)
        if (!hx_map_put(&f->outputs, hx_string_of(f->ported->outputs[i].name), (int32_t)i))
            return hx_no_memory();
    HX_TRY(find_output(f, name_of(f, "outputs", "logits", "logits"), (hx_string){0}, &f->decoder->logits));
    f->decoder->pasts = hx_graph_alloc(graph, graph->input_count, sizeof *f->decoder->pasts);
    if (!f->decoder->pasts)
        return hx_no_memory();
    HX_TRY(match_inputs(f));
    if (!f->decoder->past_count && !is_called_causal(f))
        return hx_error(HEARTH_UNSUPPORTED, "it takes no past, and no config calls it a causal language model");
    f->decoder->one_token_after_past = takes_one_token_after_past(graph, f->decoder);
    return read_sizes(f);
}

hearth_error *hx_find_onnx_decoder(const hx_model_files *files, hx_ported_graph *ported, hx_exported_decoder *decoder) {
    const hx_json *model = hx_json_get(files->genai_config, "model");
    finder f = {model, hx_json_get(model, "decoder"), files->config, ported, .decoder = decoder};
    *decoder = (hx_exported_decoder){0};
    hearth_error *error = find(&f);
    hx_map_free(&f.outputs);
    return error;
}
