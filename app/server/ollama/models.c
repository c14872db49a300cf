/* /api/tags, /api/ps, /api/show and /api/version: what is served, in Ollama's words. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/number.h"
#include "server/ollama/call.h"
#include "server/ollama/routes.h"

/* Tools decide by this number which requests they may send, so it is the release whose API these routes follow. */
#define OLLAMA_VERSION "0.33.0"
#define NANOSECONDS 1000000000

static int64_t count_in(const hx_json *object, const char *key) {
    int64_t count = 0;
    hx_json_int(hx_json_get(object, key), &count);
    return count;
}

static const char *text_in(const hx_json *object, const char *key) {
    const char *text = hx_json_text(hx_json_get(object, key));
    return text ? text : "";
}

static int64_t size_of(const hx_served_model *model) {
    return count_in(hx_json_get(model->description, "memory"), "weights");
}

/* Such as "134.52M" or "3.8B". Whole numbers of a unit have no decimals. */
static hx_number_text spell_parameters(int64_t count) {
    static const struct {
        int64_t size, parts;
        int decimals;
        const char *suffix;
    } units[] = {{1000000000, 10, 1, "B"}, {1000000, 100, 2, "M"}, {1000, 1, 0, "K"}, {1, 1, 0, ""}};
    hx_number_text spelled = {""};
    for (size_t i = 0; i < HX_COUNT(units) && !spelled.text[0]; i++) {
        int64_t part = units[i].size / units[i].parts, parts = (count + part / 2) / part;
        int decimals = count % units[i].size ? units[i].decimals : 0;
        if (count >= units[i].size)
            snprintf(spelled.text, sizeof spelled.text, "%" PRId64 "%s%.*d%s", parts / units[i].parts,
                     decimals ? "." : "", decimals, (int)(parts % units[i].parts), units[i].suffix);
    }
    return spelled;
}

/* The one that takes the most bytes. */
static const char *main_encoding(const hx_served_model *model) {
    const hx_json *encodings = hx_json_get(model->description, "encodings");
    const char *name = "";
    for (size_t i = 0; encodings && i < encodings->count; i++)
        if (count_in(encodings, encodings->items[i].key.data) > count_in(encodings, name))
            name = encodings->items[i].key.data;
    return name;
}

static void put_details(hx_json_writer *out, const hx_served_model *model) {
    const char *family = text_in(model->description, "architecture");
    hx_json_begin_object(out, "details");
    hx_json_put_text(out, "parent_model", "");
    hx_json_put_text(out, "format", text_in(model->description, "format"));
    hx_json_put_text(out, "family", family);
    hx_json_begin_array(out, "families");
    if (*family)
        hx_json_put_text(out, NULL, family);
    hx_json_end_array(out);
    hx_json_put_text(out, "parameter_size", spell_parameters(count_in(model->description, "parameters")).text);
    hx_json_put_text(out, "quantization_level", main_encoding(model));
    int64_t context = count_in(model->description, "context_length");
    int64_t dimensions = count_in(hx_json_get(model->description, "embedding"), "dimensions");
    if (context)
        hx_json_put_int(out, "context_length", context);
    if (dimensions)
        hx_json_put_int(out, "embedding_length", dimensions);
    hx_json_end_object(out);
}

/* It has the length of a SHA-256 and changes with the model's file, which is all that tools ask of it. Hashing the
 * weights would take seconds. */
static void put_digest(hx_json_writer *out, const hx_served_model *model) {
    char digest[65];
    uint64_t hash = hx_hash(model->id, strlen(model->id), hx_mix((uint64_t)model->created) ^ (uint64_t)size_of(model));
    for (size_t at = 0; at < 64; at += 16, hash = hx_mix(hash))
        snprintf(digest + at, sizeof digest - at, "%016" PRIx64, hash);
    hx_json_put_text(out, "digest", digest);
}

static hearth_error *put_capabilities(hx_exchange *exchange, const hx_served_model *model) {
    hx_json_writer *out = &exchange->json;
    hearth_tokenizer *tokenizer = NULL;
    bool generates = hx_model_can(model, HX_JOB_GENERATE), thinks = false;
    if (generates && model->path) {
        HX_TRY(hx_model_borrow_tokenizer(exchange, model, &tokenizer));
        HX_TRY(hx_ollama_model_thinks(exchange, model, &thinks));
    }
    hx_json_begin_array(out, "capabilities");
    if (generates || hx_model_can(model, HX_JOB_EMBED))
        hx_json_put_text(out, NULL, generates ? "completion" : "embedding");
    if (generates && (!tokenizer || hearth_tokenizer_has_template(tokenizer)))
        hx_json_put_text(out, NULL, "tools");
    if (thinks)
        hx_json_put_text(out, NULL, "thinking");
    hx_json_end_array(out);
    return NULL;
}

static void put_entry(hx_exchange *exchange, const hx_served_model *model, const hx_model_state *running) {
    hx_json_writer *out = &exchange->json;
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "name", model->id);
    hx_json_put_text(out, "model", model->id);
    hx_json_put_int(out, "size", size_of(model));
    put_digest(out, model);
    put_details(out, model);
    if (running) {
        hx_ollama_put_time(out, "expires_at", INT64_MAX);
        hx_json_put_uint(out, "size_vram", HX_MIN(running->gpu_bytes, (uint64_t)size_of(model)));
        hx_json_put_int(out, "context_length", count_in(model->description, "context_length"));
    } else {
        hx_ollama_put_time(out, "modified_at", model->created * NANOSECONDS);
        /* They are optional, and one model's bad tokenizer must not hide the others. */
        hx_error_ignore(put_capabilities(exchange, model));
    }
    hx_json_end_object(out);
}

static hearth_error *list(hx_exchange *exchange, bool only_loaded) {
    hx_json_writer *out = &exchange->json;
    const hx_served_model *model;
    hx_json_begin_object(out, NULL);
    hx_json_begin_array(out, "models");
    for (size_t i = 0; (model = hx_model_at(exchange, i)); i++) {
        hx_model_state state = hx_model_state_of(exchange, model);
        if (state.is_loaded || !only_loaded)
            put_entry(exchange, model, only_loaded ? &state : NULL);
    }
    hx_json_end_array(out);
    hx_json_end_object(out);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_ollama_tags(hx_exchange *exchange) {
    return list(exchange, false);
}

hearth_error *hx_ollama_ps(hx_exchange *exchange) {
    return list(exchange, true);
}

/* Under GGUF's keys. */
static void put_model_info(hx_json_writer *out, const hx_json *description) {
    const char *family = text_in(description, "architecture");
    const struct {
        const char *group, *name;
        const hx_json *value;
    } facts[] = {{"general", "architecture", hx_json_get(description, "architecture")},
                 {"general", "parameter_count", hx_json_get(description, "parameters")},
                 {family, "context_length", hx_json_get(description, "context_length")},
                 {family, "block_count", hx_json_get(description, "layers")},
                 {family, "vocab_size", hx_json_get(description, "vocabulary_size")},
                 {family, "embedding_length", hx_json_get(hx_json_get(description, "embedding"), "dimensions")}};
    hx_json_begin_object(out, "model_info");
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        char key[128];
        snprintf(key, sizeof key, "%.100s.%s", facts[i].group, facts[i].name);
        if (facts[i].value)
            hx_json_put_tree(out, key, facts[i].value);
    }
    hx_json_end_object(out);
}

/* A line for each value, as a Modelfile has them. */
static hearth_error *put_parameters(hx_json_writer *out, const hx_json *parameters) {
    hx_json_writer lines = {0};
    for (size_t i = 0; i < parameters->count; i++) {
        const hx_json *member = &parameters->items[i];
        bool is_list = hx_json_is(member, HX_JSON_ARRAY);
        for (size_t j = 0; j < (is_list ? member->count : 1); j++) {
            hx_buffer_format(&lines.buffer, "%s%s ", lines.buffer.size ? "\n" : "", member->key.data);
            lines.needs_comma = false;
            hx_json_put_tree(&lines, NULL, is_list ? &member->items[j] : member);
        }
    }
    hx_json_put_text(out, "parameters", hx_buffer_text(&lines.buffer));
    hearth_error *error = hx_buffer_check(&lines.buffer);
    hx_buffer_free(&lines.buffer);
    return error;
}

hearth_error *hx_ollama_show(hx_exchange *exchange) {
    hx_json_writer *out = &exchange->json;
    hx_field body = hx_field_body(exchange);
    hx_string name = {"", 0};
    HX_TRY(hx_field_text(&body, "model", &name));
    HX_TRY(name.size ? NULL : hx_field_text(&body, "name", &name));
    if (!name.size)
        return hx_field_refuse_member(&body, "model", "is missing");
    /* Tools learn from a 404 here that a model is absent, so only a server of one model answers to any name. */
    const hx_served_model *model =
        hx_model_at(exchange, 1) ? hx_model_named(exchange, name.data) : hx_model_at(exchange, 0);
    if (!model)
        return hx_refuse_unknown_model(exchange, name.data, HX_JOB_TOKENIZE);
    const hx_json *parameters = hx_json_get(model->description, "ollama_parameters");
    hx_json_begin_object(out, NULL);
    if (parameters)
        HX_TRY(put_parameters(out, parameters));
    put_details(out, model);
    put_model_info(out, model->description);
    HX_TRY(put_capabilities(exchange, model));
    hx_ollama_put_time(out, "modified_at", model->created * NANOSECONDS);
    hx_json_end_object(out);
    return hx_exchange_reply_json(exchange);
}

hearth_error *hx_ollama_version(hx_exchange *exchange) {
    hx_json_begin_object(&exchange->json, NULL);
    hx_json_put_text(&exchange->json, "version", OLLAMA_VERSION);
    hx_json_put_text(&exchange->json, "hearth_version", hearth_version());
    hx_json_end_object(&exchange->json);
    return hx_exchange_reply_json(exchange);
}
