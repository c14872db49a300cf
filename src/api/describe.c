/* What `inspect` shows. */
#include <string.h>

#include "api/model.h"
#include "api/tensors.h"
#include "base/arguments.h"
#include "base/json_writer.h"
#include "base/options.h"
#include "base/os/machine.h"

/* A count that only a decoder has. */
static void put_decoder_count(hx_json_writer *out, const hearth_model *model, const char *key, size_t count) {
    if (model->not_decoder)
        hx_json_put_text(out, key, NULL);
    else
        hx_json_put_uint(out, key, count);
}

/* 0 stands for unknown. */
static void put_size(hx_json_writer *out, const char *key, size_t size) {
    if (size && size != SIZE_MAX)
        hx_json_put_uint(out, key, size);
    else
        hx_json_put_text(out, key, NULL);
}

/* What `embed` or `classify` would give. */
static void put_recipe(hx_json_writer *out, const hearth_model *model) {
    const hx_recipe *recipe = model->classifies_images ? &model->images.classes : &model->recipe;
    hx_json_put_text(out, "task", hx_model_task(model));
    if (model->no_recipe && !model->classifies_images)
        return;
    if (recipe->labels) {
        hx_json_begin_array(out, "labels");
        for (size_t i = 0; i < recipe->width; i++)
            hx_json_put_text(out, NULL, recipe->labels[i]);
        hx_json_end_array(out);
        return;
    }
    hx_json_begin_object(out, "embedding");
    hx_json_put_uint(out, "dimensions",
                     HX_MIN(hx_recipe_dimensions(recipe, &recipe->poolings), recipe->usual_dimensions));
    hx_json_begin_array(out, "pooling");
    for (size_t i = 0; recipe->output == HX_TOKEN_STATES && i < recipe->poolings.count; i++)
        hx_json_put_text(out, NULL, hx_pooling_name(recipe->poolings.modes[i]));
    hx_json_end_array(out);
    hx_json_put_bool(out, "normalize", recipe->normalize);
    hx_json_end_object(out);
}

static void put_shape(hx_json_writer *out, const hx_port *port) {
    hx_json_begin_array(out, "shape");
    for (size_t i = 0; i < port->rank; i++)
        if (port->sizes[i] < 0)
            hx_json_put_text(out, NULL, port->size_names[i]);
        else
            hx_json_put_int(out, NULL, port->sizes[i]);
    hx_json_end_array(out);
}

static void put_labels(hx_json_writer *out, const hx_tensor *labels) {
    hx_json_begin_array(out, "labels");
    for (size_t i = 0; i < hx_shape_count(&labels->shape); i++)
        if (labels->type == HX_STRING)
            hx_json_put_string(out, NULL, ((const hx_string *)labels->data)[i]);
        else
            hx_json_put_int(out, NULL, ((const int64_t *)labels->data)[i]);
    hx_json_end_array(out);
}

static void put_ports(hx_json_writer *out, const char *key, hx_ports ports) {
    hx_json_begin_array(out, key);
    for (size_t i = 0; i < ports.count; i++) {
        const hx_port *port = &ports.items[i];
        hx_json_begin_object(out, NULL);
        hx_json_put_text(out, "name", port->name);
        hx_json_put_text(out, "type", hearth_type_name(hx_public_type(port->type)));
        if (port->has_shape)
            put_shape(out, port);
        else
            hx_json_put_text(out, "shape", NULL);
        if (port->labels.type != HX_NO_TYPE)
            put_labels(out, &port->labels);
        hx_json_end_object(out);
    }
    hx_json_end_array(out);
}

static void put_memory(hx_json_writer *out, const hearth_model *model) {
    uint64_t available = hx_available_memory();
    if (hx_option_is_set(model->options, HX_OPTION_MEMORY))
        available = HX_MIN(available, hx_option_uint(model->options, HX_OPTION_MEMORY));
    hx_json_begin_object(out, "memory");
    hx_json_put_uint(out, "weights", model->memory.weights);
    put_decoder_count(out, model, "kv_per_token", model->memory.kv_per_token);
    hx_json_put_uint(out, "least", hx_model_least_memory(model));
    hx_json_put_uint(out, "available", available);
    hx_json_put_bool(out, "fits", model->is_loaded || hx_model_least_memory(model) <= available);
    hx_json_end_object(out);

    hx_json_begin_object(out, "encodings");
    for (hx_type type = HX_NO_TYPE; type < HX_TYPE_COUNT; type++)
        if (model->memory.by_type[type])
            hx_json_put_uint(out, hx_type_name(type), model->memory.by_type[type]);
    hx_json_end_object(out);
}

static void put_share(hx_json_writer *out, const char *provider, size_t nodes) {
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "provider", provider);
    hx_json_put_uint(out, "nodes", nodes);
    hx_json_end_object(out);
}

static void put_gpu_share(hx_json_writer *out, const hx_gpu_share *share) {
    hx_gpu_counts counts = hx_gpu_share_counts(share);
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "provider", share->gpu->driver->name);
    hx_json_put_uint(out, "nodes", share->placement.node_count);
    hx_json_put_text(out, "device", share->gpu->name);
    if (share->provider) {
        hx_json_put_uint(out, "weight_bytes_in_place", counts.weight_bytes_in_place);
        hx_json_put_uint(out, "weight_bytes_copied", counts.weight_bytes_copied);
        hx_json_put_uint(out, "bytes_copied", counts.bytes_copied);
        hx_json_put_uint(out, "submissions", counts.submissions);
        hx_json_put_uint(out, "recordings", counts.recordings);
    }
    hx_json_end_object(out);
    if (share->placement.rest.node_count)
        put_share(out, "cpu", share->placement.rest.node_count);
}

static void put_placement(hx_json_writer *out, const hearth_model *model) {
    const char *tier = model->is_packed ? "packed" : model->not_paged ? "exported" : "paged";
    const hearth_error *reason = model->is_encoder ? NULL : model->not_paged;
    size_t nodes = model->delegate ? model->imported_nodes : hx_model_graph(model)->node_count;
    hx_delegate_placement split =
        model->delegate ? hx_delegate_placement_of(model->delegate) : (hx_delegate_placement){0};
    nodes = split.taken ? split.taken + split.left : nodes;
    hx_json_put_text(out, "tier", model->not_decoder && !model->is_encoder ? NULL : tier);
    hx_json_put_text(out, "tier_reason", reason ? hearth_error_message(reason) : NULL);
    hx_json_begin_object(out, "nodes");
    hx_json_put_uint(out, "imported", model->imported_nodes);
    hx_json_put_uint(out, "optimised", nodes);
    hx_json_end_object(out);

    hx_json_begin_array(out, "placement");
    if (model->share.gpu)
        put_gpu_share(out, &model->share);
    else
        put_share(out, model->choice.name, nodes - split.left);
    if (split.left)
        put_share(out, "ort:cpu", split.left);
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

static void put_ollama_parameters(hx_json_writer *out, const hx_buffer *parameters) {
    hx_arena arena = {0};
    const hx_json *tree;
    if (hx_error_ignore(hx_json_parse(&arena, parameters->data, parameters->size, &tree)))
        hx_json_put_tree(out, "ollama_parameters", tree);
    else
        out->buffer.failed = true; /* the text is our own, so only memory can have run out */
    hx_arena_free(&arena);
}

hearth_error *hearth_model_describe(const hearth_model *model, char **json) {
    HX_OUTPUT(json);
    HX_REQUIRE(model);
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_put_text(&out, "format", model->format);
    hx_json_put_text(&out, "architecture", model->architecture);
    hx_json_put_uint(&out, "parameters", model->parameters);
    if (model->is_encoder) {
        put_size(&out, "layers", model->layers);
        put_size(&out, "context_length", model->recipe.limit);
        put_size(&out, "vocabulary_size", model->encoder.vocabulary);
    } else {
        put_decoder_count(&out, model, "layers", model->layers);
        put_decoder_count(&out, model, "context_length",
                          model->recipe.names_pooling ? model->recipe.limit : model->decoder.context);
        put_decoder_count(&out, model, "vocabulary_size", model->decoder.vocabulary);
    }
    put_recipe(&out, model);
    if (model->ollama_parameters.size)
        put_ollama_parameters(&out, &model->ollama_parameters);
    put_ports(&out, "inputs", model->inputs);
    put_ports(&out, "outputs", model->outputs);
    put_memory(&out, model);
    put_placement(&out, model);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}

static hearth_error *draw(const hearth_model *model, char **text) {
    hx_buffer dot = {0};
    if (model->delegate)
        return hx_error(HEARTH_INVALID_INPUT, "ONNX Runtime does not show its graph; set `provider` to cpu");
    hx_graph_write_dot(hx_model_graph(model), &dot);
    return hx_buffer_take(&dot, text, NULL);
}

hearth_error *hearth_inspect(const char *path, const hearth_options *options, const char *format, char **text) {
    HX_OUTPUT(text);
    HX_REQUIRE(format);
    bool is_dot = strcmp(format, "dot") == 0;
    hearth_model *model;
    if (!is_dot && strcmp(format, "json") != 0)
        return hx_error(HEARTH_INVALID_INPUT, "the format must be \"json\" or \"dot\"");
    HX_TRY(hx_model_read_headers(path, options, &model));
    hearth_error *error = is_dot ? draw(model, text) : hearth_model_describe(model, text);
    hearth_model_free(model);
    return error;
}
