#include "base/options.h"

#include <string.h>

#include "base/arguments.h"
#include "base/json_writer.h"
#include "base/memory.h"
#include "base/option_table.h"
#include "base/utf8.h"

typedef struct setting {
    bool is_set;
    uint64_t integer;
    double number;
    hx_string *texts; /* owned: a list's items, or the one text */
    size_t count, capacity;
} setting;

struct hearth_options {
    setting settings[HX_OPTION_COUNT];
    hearth_notice_callback *on_notice;
    void *notice_user;
};

static void clear(setting *target) {
    for (size_t i = 0; i < target->count; i++)
        hx_free((char *)target->texts[i].data);
    hx_free(target->texts);
    *target = (setting){0};
}

static hearth_error *add_text(setting *target, hx_string text) {
    if (!HX_RESERVE(target->texts, target->capacity, target->count + 1))
        return hx_no_memory();
    char *copy = hx_strndup(text.data, text.size);
    if (!copy)
        return hx_no_memory();
    target->texts[target->count++] = (hx_string){copy, text.size};
    return NULL;
}

static hearth_error *store(setting *target, const hx_option_scalar *value) {
    if (value->text.size)
        HX_TRY(add_text(target, value->text));
    target->is_set = true;
    target->integer = value->integer;
    target->number = value->number;
    return NULL;
}

/* Puts `fresh` in the place of `target`, unless making it failed. */
static hearth_error *replace(setting *target, setting *fresh, hearth_error *error) {
    clear(error ? fresh : target);
    if (!error)
        *target = *fresh;
    return error;
}

hearth_error *hearth_options_create(hearth_options **options) {
    HX_REQUIRE(options);
    *options = hx_alloc(1, sizeof **options);
    return *options ? NULL : hx_no_memory();
}

void hearth_options_free(hearth_options *options) {
    for (size_t i = 0; options && i < HX_OPTION_COUNT; i++)
        clear(&options->settings[i]);
    hx_free(options);
}

hearth_error *hearth_options_set(hearth_options *options, const char *name, const char *value) {
    HX_REQUIRE(options);
    HX_REQUIRE(name);
    hx_option option;
    HX_TRY(hx_option_find(hx_string_of(name), &option));
    setting *target = &options->settings[option], fresh = {0};
    if (!value)
        return replace(target, &fresh, NULL);
    hx_option_scalar parsed;
    HX_TRY(hx_option_parse(option, hx_string_of(value), &parsed));
    if (hx_option_table[option].kind == HX_TAKES_LIST)
        return store(target, &parsed);
    return replace(target, &fresh, store(&fresh, &parsed));
}

static hearth_error *store_pair(setting *target, hx_option option, const hx_json *member) {
    if (member->kind != HX_JSON_STRING && member->kind != HX_JSON_NUMBER)
        return hx_error(HEARTH_INVALID_INPUT, "%s: the value of \"%.*s\" must be a string or a number",
                        hx_option_name(option), HX_QUOTE(member->key));
    hx_buffer pair = {0};
    hx_buffer_append(&pair, member->key.data, member->key.size);
    hx_buffer_append_byte(&pair, '=');
    hx_buffer_append(&pair, member->text.data, member->text.size);
    hearth_error *error = pair.failed ? hx_no_memory() : add_text(target, (hx_string){pair.data, pair.size});
    hx_buffer_free(&pair);
    return error;
}

static hearth_error *store_tree(setting *target, const hx_json *tree) {
    hx_json_writer writer = {0};
    hx_json_put_tree(&writer, NULL, tree);
    hx_option_scalar value = {.text = {writer.buffer.data, writer.buffer.size}};
    hearth_error *error = writer.buffer.failed ? hx_no_memory() : store(target, &value);
    hx_buffer_free(&writer.buffer);
    return error;
}

static hearth_error *store_json(setting *target, hx_option option, const hx_json *value) {
    if (!value || value->kind == HX_JSON_NULL)
        return NULL;
    if (hx_option_table[option].kind == HX_TAKES_JSON &&
        (value->kind == HX_JSON_OBJECT || value->kind == HX_JSON_BOOLEAN))
        return store_tree(target, value);
    if (hx_option_table[option].takes_pairs && value->kind == HX_JSON_OBJECT) {
        target->is_set = true;
        for (size_t i = 0; i < value->count; i++)
            HX_TRY(store_pair(target, option, &value->items[i]));
        return NULL;
    }
    bool is_list = hx_option_table[option].kind == HX_TAKES_LIST && value->kind == HX_JSON_ARRAY;
    target->is_set = true;
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        hx_option_scalar parsed;
        HX_TRY(hx_option_parse_json(option, is_list ? &value->items[i] : value, &parsed));
        HX_TRY(store(target, &parsed));
    }
    return NULL;
}

hearth_error *hx_option_set_json(hearth_options *options, hx_option option, const hx_json *value) {
    setting fresh = {0};
    return replace(&options->settings[option], &fresh, store_json(&fresh, option, value));
}

static hearth_error *set_members(hearth_options *options, hx_arena *arena, const char *json) {
    const hx_json *object;
    HX_TRY(hx_json_parse(arena, json, strlen(json), &object));
    if (object->kind != HX_JSON_OBJECT)
        return hx_error(HEARTH_INVALID_INPUT, "options must be a JSON object, such as {\"top_k\": 40}");
    for (size_t i = 0; i < object->count; i++) {
        hx_option option;
        HX_TRY(hx_option_find(object->items[i].key, &option));
        HX_TRY(hx_option_set_json(options, option, &object->items[i]));
    }
    return NULL;
}

hearth_error *hearth_options_set_json(hearth_options *options, const char *json) {
    HX_REQUIRE(options);
    HX_REQUIRE(json);
    hearth_options draft = {0};
    hx_arena arena = {0};
    hearth_error *error = hx_options_overlay(&draft, options);
    if (!error)
        error = set_members(&draft, &arena, json);
    for (size_t i = 0; i < HX_OPTION_COUNT; i++)
        replace(&options->settings[i], &draft.settings[i], error);
    hx_arena_free(&arena);
    return error;
}

void hearth_options_on_notice(hearth_options *options, hearth_notice_callback *callback, void *user) {
    if (!options)
        return;
    options->on_notice = callback;
    options->notice_user = user;
}

static hearth_error *copy_setting(setting *target, const setting *source) {
    setting fresh = {.is_set = true, .integer = source->integer, .number = source->number};
    hearth_error *error = NULL;
    for (size_t i = 0; !error && i < source->count; i++)
        error = add_text(&fresh, source->texts[i]);
    return replace(target, &fresh, error);
}

hearth_error *hx_options_overlay(hearth_options *options, const hearth_options *over) {
    for (hx_option option = 0; option < HX_OPTION_COUNT; option++)
        if (hx_option_is_set(over, option))
            HX_TRY(copy_setting(&options->settings[option], &over->settings[option]));
    if (over && over->on_notice)
        hearth_options_on_notice(options, over->on_notice, over->notice_user);
    return NULL;
}

hearth_error *hx_options_copy(const hearth_options *options, hearth_options **copy) {
    *copy = hx_alloc(1, sizeof **copy);
    hearth_error *error = *copy ? hx_options_overlay(*copy, options) : hx_no_memory();
    if (error) {
        hearth_options_free(*copy);
        *copy = NULL;
    }
    return error;
}

bool hx_option_is_set(const hearth_options *options, hx_option option) {
    return options && options->settings[option].is_set;
}

bool hx_option_bool(const hearth_options *options, hx_option option) {
    return hx_option_uint(options, option) != 0;
}

uint64_t hx_option_uint(const hearth_options *options, hx_option option) {
    return hx_option_is_set(options, option) ? options->settings[option].integer
                                             : hx_option_table[option].fallback.integer;
}

double hx_option_number(const hearth_options *options, hx_option option) {
    return hx_option_is_set(options, option) ? options->settings[option].number
                                             : hx_option_table[option].fallback.number;
}

const char *hx_option_text(const hearth_options *options, hx_option option) {
    if (!hx_option_is_set(options, option))
        return hx_option_table[option].fallback.text.data;
    return options->settings[option].count ? options->settings[option].texts[0].data : NULL;
}

bool hx_option_is(const hearth_options *options, hx_option option, const char *choice) {
    return hx_string_is(hx_string_of(hx_option_text(options, option)), choice);
}

const hx_string *hx_option_list(const hearth_options *options, hx_option option, size_t *count) {
    *count = options ? options->settings[option].count : 0;
    return options ? options->settings[option].texts : NULL;
}

void hx_notice(const hearth_options *options, const char *format, ...) {
    if (!options || !options->on_notice)
        return;
    hx_buffer raw = {0}, message = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&raw, format, arguments);
    va_end(arguments);
    hx_utf8_append_printable(&message, raw.data, raw.size);
    if (!raw.failed && !message.failed)
        options->on_notice(hx_buffer_text(&message), options->notice_user);
    hx_buffer_free(&raw);
    hx_buffer_free(&message);
}
