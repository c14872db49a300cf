#include "delegate/entry.h"

#include <string.h>

#include "base/memory.h"

/* The offset of the first separator that counts, or else the size. */
static size_t find_separator(hx_string text, char separator, bool *is_balanced) {
    size_t at = 0, depth = 0;
    bool is_quoted = false;
    for (; at < text.size && (text.data[at] != separator || is_quoted || depth); at++) {
        is_quoted ^= text.data[at] == '"';
        depth += !is_quoted && text.data[at] == '{';
        depth -= !is_quoted && text.data[at] == '}' && depth;
    }
    *is_balanced = !is_quoted && !depth;
    return at;
}

hx_string hx_split_provider_text(hx_string *rest, char separator) {
    bool is_balanced;
    hx_string first = {rest->data, find_separator(*rest, separator, &is_balanced)};
    size_t taken = HX_MIN(first.size + 1, rest->size);
    *rest = (hx_string){rest->data + taken, rest->size - taken};
    return hx_string_trim(first);
}

bool hx_is_ort_entry(hx_string text) {
    hx_string prefix = hx_string_of(HX_ORT_PREFIX);
    return hx_string_equal_any_case((hx_string){text.data, HX_MIN(text.size, prefix.size)}, prefix);
}

static hearth_error *refuse(hx_string part, const char *fault) {
    return hx_error(HEARTH_INVALID_INPUT,
                    "`provider`: \"%.*s\" %s; write it like ort:openvino or ort:openvino;device_type=NPU",
                    HX_QUOTE(part), fault);
}

/* A later value replaces an earlier one. */
static void put(hx_ort_settings *settings, const char *key, const char *value) {
    size_t i = 0;
    while (i < settings->count && strcmp(settings->keys[i], key) != 0)
        i++;
    settings->keys[i] = key;
    settings->values[i] = value;
    settings->count += i == settings->count;
}

static hearth_error *parse_setting(hx_arena *arena, hx_string text, hx_ort_entry *entry) {
    bool is_balanced;
    find_separator(text, ';', &is_balanced);
    if (!is_balanced)
        return refuse(text, "leaves a quote or a brace open");
    hx_string rest = text, name = hx_string_trim(hx_string_split(&rest, '='));
    rest = hx_string_trim(rest);
    if (!name.size || !rest.size)
        return refuse(text, "is not KEY=VALUE");
    if (rest.size > 1 && rest.data[0] == '"' && rest.data[rest.size - 1] == '"')
        rest = (hx_string){rest.data + 1, rest.size - 2};
    const char *key = hx_arena_strndup(arena, name.data, name.size);
    const char *value = hx_arena_strndup(arena, rest.data, rest.size);
    if (!key || !value)
        return hx_no_memory();
    bool is_sessions = hx_string_starts_with(name, "session.") || hx_string_starts_with(name, "ep.");
    if (hx_string_is(name, "plugin"))
        entry->plugin = value;
    else
        put(is_sessions ? &entry->session : &entry->provider, key, value);
    return NULL;
}

static bool make_room(hx_arena *arena, size_t count, hx_ort_settings *settings) {
    settings->keys = hx_arena_alloc(arena, count, sizeof *settings->keys);
    settings->values = hx_arena_alloc(arena, count, sizeof *settings->values);
    return settings->keys && settings->values;
}

hearth_error *hx_ort_entry_parse(hx_arena *arena, hx_string text, hx_ort_entry *entry) {
    hx_string rest = text, name = hx_string_split(&rest, ';');
    size_t room = 2;
    for (size_t i = 0; i < rest.size; i++)
        room += rest.data[i] == ';';
    hx_string_split(&name, ':');
    name = hx_string_trim(name);
    *entry = (hx_ort_entry){.name = hx_arena_strndup(arena, name.data, name.size)};
    if (!entry->name || !make_room(arena, room, &entry->provider) || !make_room(arena, room, &entry->session))
        return hx_no_memory();
    if (!name.size || strpbrk(entry->name, " =:\"{}"))
        return refuse(text, "names no execution provider");
    while (rest.size) {
        hx_string setting = hx_split_provider_text(&rest, ';');
        if (setting.size)
            HX_TRY(parse_setting(arena, setting, entry));
    }
    return NULL;
}
