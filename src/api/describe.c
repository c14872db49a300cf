/* What `inspect` shows. */
#include <string.h>

#include "api/model.h"
#include "base/json_writer.h"
#include "base/options.h"
#include "base/os/machine.h"

/* A decoder as its user sees it: a list of tokens in, and a row for each out. `width` is 0 for no second dimension. */
static void put_port(hx_json_writer *out, const char *key, const char *name, const char *type, size_t width) {
    hx_json_begin_array(out, key);
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "name", name);
    hx_json_put_text(out, "type", type);
    hx_json_begin_array(out, "shape");
    hx_json_put_text(out, NULL, "sequence");
    if (width)
        hx_json_put_uint(out, NULL, width);
    hx_json_end_array(out);
    hx_json_end_object(out);
    hx_json_end_array(out);
}

static void put_memory(hx_json_writer *out, const hearth_model *model) {
    uint64_t available = hx_available_memory();
    if (hx_option_is_set(model->options, HX_OPTION_MEMORY))
        available = HX_MIN(available, hx_option_uint(model->options, HX_OPTION_MEMORY));
    hx_json_begin_object(out, "memory");
    hx_json_put_uint(out, "weights", model->memory.weights);
    hx_json_put_uint(out, "kv_per_token", model->page_layout.page_bytes / HX_PAGE_POSITIONS);
    hx_json_put_uint(out, "available", available);
    hx_json_put_bool(out, "fits", model->scheduler || hx_model_least_memory(model) <= available);
    hx_json_end_object(out);

    hx_json_begin_object(out, "encodings");
    for (hx_type type = HX_NO_TYPE; type < HX_TYPE_COUNT; type++)
        if (model->memory.by_type[type])
            hx_json_put_uint(out, hx_type_name(type), model->memory.by_type[type]);
    hx_json_end_object(out);
}

static void put_placement(hx_json_writer *out, const hearth_model *model) {
    hx_json_put_text(out, "tier", "paged");
    hx_json_begin_object(out, "nodes");
    hx_json_put_uint(out, "imported", model->imported_nodes);
    hx_json_put_uint(out, "optimised", model->decoder.graph.node_count);
    hx_json_end_object(out);

    hx_json_begin_array(out, "placement");
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "provider", model->choice.chosen->name);
    hx_json_put_uint(out, "nodes", model->decoder.graph.node_count);
    hx_json_end_object(out);
    hx_json_end_array(out);

    hx_json_begin_array(out, "fallbacks");
    for (size_t i = 0; i < model->choice.fallback_count; i++) {
        hx_json_begin_object(out, NULL);
        hx_json_put_string(out, "provider", model->choice.fallbacks[i].provider);
        hx_json_put_text(out, "reason", model->choice.fallbacks[i].reason);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
}

hearth_error *hearth_model_describe(const hearth_model *model, char **json) {
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_put_text(&out, "format", hx_format_name(model->format));
    hx_json_put_text(&out, "architecture", model->architecture);
    hx_json_put_uint(&out, "parameters", model->parameters);
    hx_json_put_uint(&out, "layers", model->layers);
    hx_json_put_uint(&out, "context_length", model->decoder.context);
    hx_json_put_uint(&out, "vocabulary_size", model->decoder.vocabulary);
    put_port(&out, "inputs", "input_ids", "int32", 0);
    put_port(&out, "outputs", "logits", "float32", model->decoder.vocabulary);
    put_memory(&out, model);
    put_placement(&out, model);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}

static hearth_error *draw(const hearth_model *model, char **text) {
    hx_buffer dot = {0};
    hx_graph_write_dot(&model->decoder.graph, &dot);
    return hx_buffer_take(&dot, text, NULL);
}

hearth_error *hearth_inspect(const char *path, const hearth_options *options, const char *format, char **text) {
    bool is_dot = format && strcmp(format, "dot") == 0;
    hearth_model *model;
    *text = NULL;
    if (!is_dot && (!format || strcmp(format, "json") != 0))
        return hx_error(HEARTH_INVALID_INPUT, "the format must be \"json\" or \"dot\"");
    HX_TRY(hx_model_read_headers(path, options, &model));
    hearth_error *error = is_dot ? draw(model, text) : hearth_model_describe(model, text);
    hearth_model_free(model);
    return error;
}
