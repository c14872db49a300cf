#include "server/members.h"

hearth_error *hx_field_refuse_member(const hx_field *object, const char *key, const char *complaint) {
    hx_field member = hx_field_member(object, key);
    return hx_field_refuse(&member, "%s", complaint);
}

hearth_error *hx_field_text(const hx_field *object, const char *key, hx_string *text) {
    hx_field member;
    HX_TRY(hx_field_optional(object, key, HX_JSON_STRING, &member));
    if (member.value)
        *text = member.value->text;
    return NULL;
}

hearth_error *hx_field_tokens(const hx_field *object, const char *key, int32_t **tokens, size_t *count) {
    hx_field list;
    HX_TRY(hx_field_optional(object, key, HX_JSON_ARRAY, &list));
    if (!list.value)
        return NULL;
    *count = list.value->count;
    if (!(*tokens = hx_arena_alloc(&object->exchange->arena, *count, sizeof **tokens)))
        return hx_no_memory();
    for (size_t i = 0; i < *count; i++) {
        hx_field item = hx_field_item(&list, i);
        int64_t token = -1;
        if (!hx_json_int(item.value, &token) || token < 0 || token > INT32_MAX)
            return hx_field_refuse(&item, "must be a token id: an integer, 0 or more");
        (*tokens)[i] = (int32_t)token;
    }
    return NULL;
}
