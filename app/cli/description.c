#include "cli/description.h"

#include <string.h>

/* Frees the text. */
static hearth_error *parse(hx_arena *arena, char *json, const hx_json **description) {
    hearth_error *error = hx_json_parse(arena, json, strlen(json), description);
    hearth_free(json);
    return error;
}

hearth_error *hx_describe_model(hx_arena *arena, const hearth_model *model, const hx_json **description) {
    char *json;
    HX_TRY(hearth_model_describe(model, &json));
    return parse(arena, json, description);
}

hearth_error *hx_show_description(hx_call *call, char *json, void (*print)(const hx_json *description)) {
    const hx_json *description;
    HX_TRY(parse(&call->arena, json, &description));
    if (call->json)
        hx_json_put_tree(&call->result, NULL, description);
    else
        print(description);
    return NULL;
}

const char *hx_member_text(const hx_json *object, const char *key) {
    const hx_json *member = hx_json_get(object, key);
    return member && member->text.data ? member->text.data : "";
}

const hx_json *hx_member_items(const hx_json *object, const char *key, size_t *count) {
    const hx_json *member = hx_json_get(object, key);
    *count = member ? member->count : 0;
    return member ? member->items : NULL;
}
