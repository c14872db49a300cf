#include "models/onnx_encoder.h"

#include <string.h>

#include "base/memory.h"
#include "models/encoder_config.h"

static size_t setting(const hx_json *config, const char *key, size_t otherwise) {
    int64_t value;
    return hx_json_int(hx_json_get(config, key), &value) && value >= 0 && value <= 1 << 30 ? (size_t)value : otherwise;
}

static hearth_error *find_input(const hx_port *port, size_t index, hx_exported_encoder *roles) {
    const struct {
        const char *name;
        size_t *role;
    } known[] = {{"input_ids", &roles->input_ids},        {"attention_mask", &roles->attention_mask},
                 {"input_mask", &roles->attention_mask},  {"token_type_ids", &roles->token_type_ids},
                 {"segment_ids", &roles->token_type_ids}, {"position_ids", &roles->position_ids}};
    size_t i = 0;
    while (i < HX_COUNT(known) && (strcmp(port->name, known[i].name) != 0 || *known[i].role != HX_NO_PORT))
        i++;
    if (i == HX_COUNT(known))
        return hx_error(HEARTH_UNSUPPORTED, "its input %.200s is none that a tokenizer makes", port->name);
    *known[i].role = index;
    if (port->has_shape && (port->rank != 2 || port->sizes[0] > 1))
        return hx_error(HEARTH_UNSUPPORTED, "its input %s does not take one text as [1, tokens]", port->name);
    if (port->has_shape && port->sizes[1] > 1 << 20)
        return hx_error(HEARTH_UNSUPPORTED, "its input %s pads each text to more than 2^20 tokens", port->name);
    if (port->has_shape && port->sizes[1] > 0)
        roles->padded_length = (size_t)port->sizes[1];
    return NULL;
}

/* A graph that pools knows best how to. */
static size_t choose_output(const hx_ported_graph *ported) {
    static const char *const names[] = {"sentence_embedding", "logits", "last_hidden_state", "token_embeddings"};
    for (size_t n = 0; n < HX_COUNT(names); n++)
        for (size_t i = 0; i < ported->graph.output_count; i++)
            if (strcmp(ported->outputs[i].name, names[n]) == 0)
                return i;
    return 0;
}

static hearth_error *read_output(const hx_json *config, const hx_port *port, hx_encoder *encoder) {
    bool is_logits = strcmp(port->name, "logits") == 0 || hx_names_text_classifier(config);
    size_t rank = port->has_shape ? port->rank : is_logits ? 2 : 3;
    if (rank != 2 && (rank != 3 || is_logits))
        return hx_error(HEARTH_UNSUPPORTED, "its output %.200s is neither the tokens' states nor one row for a text",
                        port->name);
    encoder->output = rank == 3 ? HX_TOKEN_STATES : is_logits ? HX_TEXT_LOGITS : HX_TEXT_VECTORS;
    const hx_json *labels = hx_json_get(config, "id2label");
    if (port->has_shape && port->sizes[rank - 1] > 0)
        encoder->width = (size_t)port->sizes[rank - 1];
    else if (is_logits)
        encoder->width = labels ? labels->count : 2;
    else
        encoder->width = setting(config, "hidden_size", setting(config, "dim", 0));
    if (!encoder->width || encoder->width > 1 << 20)
        return hx_error(HEARTH_UNSUPPORTED, "neither its output %.200s nor a config.json gives a usable width",
                        port->name);
    return NULL;
}

static void read_sizes(const hx_model_files *files, const hx_exported_encoder *roles, hx_encoder *encoder) {
    const hx_encoder_family *family = hx_encoder_family_of(files);
    const char *type = hx_json_text(hx_json_get(files->config, "model_type"));
    size_t positions = setting(files->config, "max_position_embeddings", 0);
    if (family ? family->positions_follow_padding : type && strcmp(type, "mpnet") == 0)
        encoder->first_position = setting(files->config, "pad_token_id", 1) + 1;
    encoder->context = positions > encoder->first_position ? positions - encoder->first_position : 0;
    if (roles->padded_length)
        encoder->context = roles->padded_length;
    encoder->vocabulary = setting(files->config, "vocab_size", 0);
    encoder->types = setting(files->config, "type_vocab_size", 0);
}

hearth_error *hx_find_onnx_encoder(const hx_model_files *files, const hx_ported_graph *ported,
                                   hx_exported_encoder *roles, hx_encoder *encoder) {
    *roles = (hx_exported_encoder){HX_NO_PORT, HX_NO_PORT, HX_NO_PORT, HX_NO_PORT, .output = choose_output(ported)};
    for (size_t i = 0; i < ported->graph.input_count; i++)
        HX_TRY(find_input(&ported->inputs[i], i, roles));
    if (roles->input_ids == HX_NO_PORT || !ported->graph.output_count)
        return hx_error(HEARTH_UNSUPPORTED, "it has no input named input_ids, or no output");
    if (roles->padded_length && roles->attention_mask == HX_NO_PORT)
        return hx_error(HEARTH_UNSUPPORTED, "it takes exactly %zu tokens, and no attention_mask", roles->padded_length);
    HX_TRY(read_output(files->config, &ported->outputs[roles->output], encoder));
    encoder->gives_probabilities = hx_gives_probabilities(&ported->graph, ported->graph.outputs[roles->output]);
    read_sizes(files, roles, encoder);
    roles->architecture = hx_json_text(hx_json_get(files->config, "model_type"));
    roles->layers = setting(files->config, "num_hidden_layers", setting(files->config, "n_layers", 0));
    return NULL;
}
