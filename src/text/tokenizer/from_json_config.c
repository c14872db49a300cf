/* Reads what transformers keeps beside a tokenizer.json: more added tokens, the names of special ones, and templates.
 *
 * As in transformers 5, "add_bos_token" and "add_eos_token" count for nothing beside a tokenizer.json, whose
 * post-processor decides. */
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/file.h"
#include "text/tokenizer/from_files.h"
#include "text/tokenizer/template_file.h"

#define CONFIG_FILE "tokenizer_config.json"
#define PROCESSOR_FILE "chat_template.json"

/* `path` is NULL unless there is such an entry of that kind. */
static hearth_error *locate(const hx_tokenizer_folder *r, const char *name, hx_path_kind kind, const char **path) {
    *path = hx_path_join(r->scratch, r->path, name);
    if (!*path)
        return hx_no_memory();
    hx_path_kind found;
    HX_TRY(hx_path_examine(*path, &found));
    if (found != kind)
        *path = NULL;
    return NULL;
}

/* `root` is NULL if the folder has no such file. */
static hearth_error *read_json_beside(const hx_tokenizer_folder *r, const char *name, const hx_json **root) {
    const char *path;
    *root = NULL;
    HX_TRY(locate(r, name, HX_PATH_FILE, &path));
    if (!path)
        return NULL;
    HX_TRY(hx_json_parse_file(r->scratch, path, root));
    return hx_json_is(*root, HX_JSON_OBJECT) ? NULL : hx_error(HEARTH_DAMAGED, "%s: it is not a JSON object", path);
}

/* A special token is given as its text, or as an object with "content" and flags. NULL for anything else. */
static const hx_json *token_text(const hx_json *token) {
    const hx_json *text = token->kind == HX_JSON_OBJECT ? hx_json_get(token, "content") : token;
    return hx_json_is(text, HX_JSON_STRING) ? text : NULL;
}

/* Makes one of the model's tokens a control token. One that has no id at all would have no weights either. */
static hearth_error *make_control(hx_tokenizer *tokenizer, const hx_json *token) {
    const hx_json *text = token_text(token);
    const hx_added_token *added = text ? hx_added_tokens_get(&tokenizer->added, text->text) : NULL;
    if (!text || (added ? !added->awaits_flags : hx_tokenizer_find(tokenizer, text->text) == HEARTH_NO_TOKEN))
        return NULL;
    return hx_read_added_token(tokenizer, token, true);
}

/* A name keeps the first token that it is given. */
static hearth_error *read_named_tokens(hx_tokenizer *tokenizer, const hx_json *object) {
    for (size_t i = 0; object && i < object->count; i++) {
        const hx_json *token = &object->items[i], *text = token_text(token);
        if (!text || !hx_string_ends_with(token->key, "_token") ||
            hx_map_get(&tokenizer->special_tokens.by_name, token->key) >= 0)
            continue;
        HX_TRY(hx_tokenizer_name(tokenizer, &tokenizer->special_tokens, token->key, text->text));
        HX_TRY(make_control(tokenizer, token));
    }
    return NULL;
}

static hearth_error *read_special_tokens(hx_tokenizer *tokenizer, const hx_json *root) {
    static const char *const lists[] = {"additional_special_tokens", "extra_special_tokens"};
    HX_TRY(read_named_tokens(tokenizer, root));
    for (size_t i = 0; i < HX_COUNT(lists); i++) {
        const hx_json *list = hx_json_get(root, lists[i]);
        HX_TRY(read_named_tokens(tokenizer, list));
        for (size_t j = 0; list && j < list->count; j++)
            HX_TRY(make_control(tokenizer, &list->items[j]));
    }
    return NULL;
}

/* "chat_template" is one template, or a list of names and templates. */
static hearth_error *read_templates(hx_tokenizer *tokenizer, const hx_json *root) {
    const hx_json *value = hx_json_get(root, "chat_template");
    if (!value)
        return NULL;
    if (value->kind == HX_JSON_STRING)
        return hx_tokenizer_name(tokenizer, &tokenizer->templates, hx_string_of("default"), value->text);
    bool sound = value->kind == HX_JSON_ARRAY;
    for (size_t i = 0; sound && i < value->count; i++) {
        const hx_json *name = hx_json_get(&value->items[i], "name"), *text = hx_json_get(&value->items[i], "template");
        sound = hx_json_is(name, HX_JSON_STRING) && hx_json_is(text, HX_JSON_STRING);
        if (sound)
            HX_TRY(hx_tokenizer_name(tokenizer, &tokenizer->templates, name->text, text->text));
    }
    return sound ? NULL : hx_error(HEARTH_DAMAGED, "\"chat_template\" is neither a text nor a list of named templates");
}

static hearth_error *read_template_file(const hx_tokenizer_folder *r, const char *file, hx_string name) {
    const char *path;
    HX_TRY(locate(r, file, HX_PATH_FILE, &path));
    if (!path)
        return NULL;
    char *text;
    HX_TRY(hx_template_file_read(path, &text));
    hearth_error *error = hx_tokenizer_name(r->tokenizer, &r->tokenizer->templates, name, hx_string_of(text));
    hx_free(text);
    return error;
}

static hearth_error *read_template_files(const hx_tokenizer_folder *r) {
    static const char suffix[] = ".jinja";
    HX_TRY(read_template_file(r, "chat_template.jinja", hx_string_of("default")));
    hx_tokenizer_folder inner = *r;
    HX_TRY(locate(r, "additional_chat_templates", HX_PATH_FOLDER, &inner.path));
    const char **names = NULL;
    size_t count = 0;
    if (inner.path)
        HX_TRY(hx_folder_list(r->scratch, inner.path, &names, &count));
    for (size_t i = 0; i < count; i++)
        if (hx_string_ends_with(hx_string_of(names[i]), suffix))
            HX_TRY(read_template_file(&inner, names[i], (hx_string){names[i], strlen(names[i]) - strlen(suffix)}));
    return NULL;
}

static hearth_error *add_named_end_tokens(hx_tokenizer *tokenizer) {
    static const char *const names[] = {"eos_token", "eot_token", "eom_token"};
    for (size_t i = 0; i < HX_COUNT(names); i++) {
        int32_t index = hx_map_get(&tokenizer->special_tokens.by_name, hx_string_of(names[i]));
        if (index >= 0)
            HX_TRY(hx_tokenizer_add_end_token(
                tokenizer, hx_tokenizer_find(tokenizer, tokenizer->special_tokens.items[index].text)));
    }
    return NULL;
}

hearth_error *hx_open_tokenizer_config(hx_tokenizer_folder *r) {
    HX_TRY(read_json_beside(r, CONFIG_FILE, &r->config));
    /* A configuration that lists the added tokens has superseded the older file. */
    return hx_json_get(r->config, "added_tokens_decoder")
               ? NULL
               : read_json_beside(r, "special_tokens_map.json", &r->older_map);
}

bool hx_tokenizer_setting(const hx_tokenizer_folder *r, const char *key, bool otherwise) {
    return hx_json_bool(hx_json_get(r->config, key), otherwise);
}

hearth_error *hx_find_tokenizer_family(const hx_tokenizer_folder *r, const char *const *families, size_t *index) {
    const char *name = hx_json_text(hx_json_get(r->config, "tokenizer_class"));
    if (!name || hx_string_starts_with(hx_string_of(name), "PreTrained") || strcmp(name, "TokenizersBackend") == 0) {
        const hx_json *model;
        HX_TRY(read_json_beside(r, "config.json", &model));
        name = hx_json_text(hx_json_get(model, "model_type"));
    }
    hx_string given = hx_string_of(name ? name : "");
    for (*index = 0; families[*index]; ++*index) {
        hx_string family = hx_string_of(families[*index]);
        size_t size = family.size > 0 ? HX_MIN(family.size, given.size) : given.size;
        if (hx_string_equal_any_case(hx_substring(given, 0, size), family))
            return NULL;
    }
    return hx_error(HEARTH_UNSUPPORTED, "for \"%.*s\" this file is not enough, and a tokenizer.json is needed",
                    HX_QUOTE(given));
}

/* A new token takes the id that it is given. */
static hearth_error *put_numbered(hx_tokenizer *tokenizer, const hx_json *text, hx_string number) {
    uint64_t id;
    if (!hx_json_is(text, HX_JSON_STRING) || !hx_parse_uint(number, &id) || id >= HX_MAX_VOCABULARY)
        return hx_error(HEARTH_DAMAGED, "an added token has no text or no valid id");
    if (hx_vocabulary_kind(&tokenizer->vocabulary, (int64_t)id) != HX_TOKEN_ABSENT)
        return NULL;
    HX_TRY(hx_vocabulary_put(&tokenizer->vocabulary, (size_t)id, text->text, HX_TOKEN_ADDED));
    hx_added_token token = {.text = text->text, .id = (int32_t)id, .awaits_flags = true};
    return hx_added_tokens_put(&tokenizer->added, &tokenizer->vocabulary, token);
}

hearth_error *hx_read_older_added_tokens(const hx_tokenizer_folder *r) {
    const hx_json *by_id = hx_json_get(r->config, "added_tokens_decoder"), *by_text = NULL;
    for (size_t i = 0; hx_json_is(by_id, HX_JSON_OBJECT) && i < by_id->count; i++)
        HX_TRY(put_numbered(r->tokenizer, token_text(&by_id->items[i]), by_id->items[i].key));
    if (!by_id)
        HX_TRY(read_json_beside(r, "added_tokens.json", &by_text));
    for (size_t i = 0; by_text && i < by_text->count; i++) {
        hx_json text = {.kind = HX_JSON_STRING, .text = by_text->items[i].key};
        HX_TRY(put_numbered(r->tokenizer, &text, by_text->items[i].text));
    }
    return NULL;
}

hearth_error *hx_settle_role(const hx_tokenizer_folder *r, const char *role, const char *usual, int32_t *id) {
    hx_json otherwise = {.kind = HX_JSON_STRING, .text = hx_string_of(usual ? usual : "")};
    const hx_json *token = hx_json_get(r->older_map, role);
    token = token ? token : hx_json_get(r->config, role);
    token = token && token_text(token) ? token : &otherwise;
    *id = hx_tokenizer_find(r->tokenizer, token_text(token)->text);
    if (*id == HEARTH_NO_TOKEN)
        return NULL;
    HX_TRY(hx_tokenizer_name(r->tokenizer, &r->tokenizer->special_tokens, hx_string_of(role), token_text(token)->text));
    return make_control(r->tokenizer, token);
}

static hearth_error *read_tokens(const hx_tokenizer_folder *r) {
    const hx_json *added = hx_json_get(r->config, "added_tokens_decoder");
    HX_TRY(hx_error_context(hx_read_added_tokens(r->tokenizer, added), "%s/" CONFIG_FILE, r->path));
    HX_TRY(read_special_tokens(r->tokenizer, r->older_map));
    HX_TRY(read_special_tokens(r->tokenizer, r->config));
    return add_named_end_tokens(r->tokenizer);
}

static void read_truncation_side(hx_tokenizer *tokenizer, const hx_json *config) {
    const char *side = hx_json_text(hx_json_get(config, "truncation_side"));
    tokenizer->truncates_left = side && strcmp(side, "left") == 0;
}

hearth_error *hx_read_tokenizer_config(const hx_tokenizer_folder *r) {
    hx_tokenizer *tokenizer = r->tokenizer;
    const hx_json *processor = NULL;
    read_truncation_side(tokenizer, r->config);
    HX_TRY(read_tokens(r));
    HX_TRY(read_template_files(r));
    if (tokenizer->templates.count == 0)
        HX_TRY(hx_error_context(read_templates(tokenizer, r->config), "%s/" CONFIG_FILE, r->path));
    if (tokenizer->templates.count == 0)
        HX_TRY(read_json_beside(r, PROCESSOR_FILE, &processor));
    return hx_error_context(read_templates(tokenizer, processor), "%s/" PROCESSOR_FILE, r->path);
}
