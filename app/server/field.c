#include "server/field.h"

#include <inttypes.h>

hx_field hx_field_body(hx_exchange *exchange) {
    return (hx_field){.exchange = exchange, .value = exchange->body};
}

hx_field hx_field_member(const hx_field *object, const char *key) {
    return (hx_field){object->exchange, hx_json_get(object->value, key), object, key, 0};
}

hx_field hx_field_item(const hx_field *array, size_t index) {
    const hx_json *item = &array->value->items[index];
    return (hx_field){array->exchange, item->kind == HX_JSON_NULL ? NULL : item, array, NULL, index};
}

size_t hx_field_count(const hx_field *field) {
    return hx_json_is(field->value, HX_JSON_ARRAY) ? field->value->count : 0;
}

const char *hx_field_path(const hx_field *field) {
    if (!field->parent)
        return "";
    hx_arena *arena = &field->exchange->arena;
    const char *before = hx_field_path(field->parent);
    const char *path = field->key ? hx_arena_format(arena, "%s%s%s", before, before[0] ? "." : "", field->key)
                                  : hx_arena_format(arena, "%s[%zu]", before, field->index);
    return path ? path : before;
}

bool hx_field_says(const hx_field *object, const char *key, const char *word) {
    const hx_json *value = hx_json_get(object->value, key);
    return hx_json_is(value, HX_JSON_STRING) && hx_string_is(value->text, word);
}

hearth_error *hx_field_refuse(const hx_field *field, const char *format, ...) {
    hx_buffer problem = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&problem, format, arguments);
    va_end(arguments);
    const char *path = hx_field_path(field);
    hearth_error *error = hx_refuse(field->exchange, 400, path, "%s %s", path, hx_buffer_text(&problem));
    hx_buffer_free(&problem);
    return error;
}

hearth_error *hx_field_refuse_member(const hx_field *object, const char *key, const char *complaint) {
    hx_field member = hx_field_member(object, key);
    return hx_field_refuse(&member, "%s", complaint);
}

hearth_error *hx_field_expect(const hx_field *field, hx_json_kind kind) {
    static const char *const names[] = {
        [HX_JSON_BOOLEAN] = "a boolean", [HX_JSON_NUMBER] = "a number",  [HX_JSON_STRING] = "a string",
        [HX_JSON_ARRAY] = "an array",    [HX_JSON_OBJECT] = "an object",
    };
    if (!field->value)
        return hx_field_refuse(field, "is missing; give %s", names[kind]);
    return field->value->kind == kind
               ? NULL
               : hx_field_refuse(field, "must be %s, not %s", names[kind], names[field->value->kind]);
}

hearth_error *hx_field_tokens(const hx_field *list, const int32_t **tokens, size_t *count) {
    if (!list->value)
        return NULL;
    HX_TRY(hx_field_expect(list, HX_JSON_ARRAY));
    int32_t *ids = hx_arena_alloc(&list->exchange->arena, list->value->count, sizeof *ids);
    if (!ids)
        return hx_no_memory();
    for (size_t i = 0; i < list->value->count; i++) {
        hx_field item = hx_field_item(list, i);
        int64_t id = -1;
        if (!hx_json_int(item.value, &id) || id < 0 || id > INT32_MAX)
            return hx_field_refuse(&item, "must be a token id: an integer, 0 or more");
        ids[i] = (int32_t)id;
    }
    *tokens = ids;
    *count = list->value->count;
    return NULL;
}

hearth_error *hx_field_required(const hx_field *object, const char *key, hx_json_kind kind, hx_field *member) {
    hx_field found = hx_field_member(object, key);
    if (member)
        *member = found;
    return hx_field_expect(&found, kind);
}

hearth_error *hx_field_optional(const hx_field *object, const char *key, hx_json_kind kind, hx_field *member) {
    hx_field found = hx_field_member(object, key);
    if (member)
        *member = found;
    return found.value ? hx_field_expect(&found, kind) : NULL;
}

hearth_error *hx_field_text(const hx_field *object, const char *key, hx_string *text) {
    hx_field member;
    HX_TRY(hx_field_optional(object, key, HX_JSON_STRING, &member));
    if (member.value)
        *text = member.value->text;
    return NULL;
}

hearth_error *hx_field_flag(const hx_field *object, const char *key, bool *flag) {
    *flag = hx_json_bool(hx_json_get(object->value, key), *flag);
    return hx_field_optional(object, key, HX_JSON_BOOLEAN, NULL);
}

hearth_error *hx_field_integer(const hx_field *object, const char *key, int64_t least, int64_t most, int64_t *number) {
    hx_field member = hx_field_member(object, key);
    if (!member.value || (hx_json_int(member.value, number) && *number >= least && *number <= most))
        return NULL;
    return most == INT64_MAX ? hx_field_refuse(&member, "must be an integer, %" PRId64 " or more", least)
                             : hx_field_refuse(&member, "must be an integer from %" PRId64 " to %" PRId64, least, most);
}

hearth_error *hx_field_one_of(const hx_field *object, const char *key, const char *words) {
    hx_field member;
    HX_TRY(hx_field_optional(object, key, HX_JSON_STRING, &member));
    if (!member.value)
        return NULL;
    for (hx_string rest = hx_string_of(words); rest.size;)
        if (hx_string_equal(hx_string_trim(hx_string_split(&rest, ',')), member.value->text))
            return NULL;
    return hx_field_refuse(&member, "cannot be \"%.*s\"; this server takes only %s", HX_QUOTE(member.value->text),
                           words);
}

hearth_error *hx_field_forbid(const hx_field *object, const char *key, const char *reason) {
    hx_field member = hx_field_member(object, key);
    bool is_empty = hx_json_is(member.value, HX_JSON_STRING) && member.value->text.size == 0;
    if (!member.value || is_empty || !hx_json_bool(member.value, true))
        return NULL;
    return hx_field_refuse(&member, "is not supported: %s", reason);
}
