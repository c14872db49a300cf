#include "hub/parts.h"

#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "formats/mlx.h"
#include "hub/name.h"

static const char *const config_names[] = {"config.json",
                                           "generation_config.json",
                                           "genai_config.json",
                                           "preprocessor_config.json",
                                           "modules.json",
                                           "sentence_bert_config.json",
                                           "config_sentence_transformers.json"};
static const char *const tokenizer_names[] = {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
                                              "chat_template.jinja", "chat_template.json"};

static void add(hx_hub *hub, hx_hub_parts *parts, const hx_hub_file *file) {
    hx_hub_add_file(hub, &parts->files, *file);
    if (__builtin_add_overflow(parts->bytes, file->size, &parts->bytes))
        parts->bytes = UINT64_MAX;
}

static void add_present(hx_hub *hub, const hx_hub_variant *variant, const char *folder, const char *const *names,
                        size_t count, hx_hub_parts *parts) {
    for (size_t i = 0; i < count; i++) {
        const hx_hub_file *file =
            hx_hub_find_file(&variant->snapshot->files, hx_hub_text(hub, "%s%s", folder, names[i]));
        if (file)
            add(hub, parts, file);
    }
}

static void add_beginning_with(hx_hub *hub, const hx_hub_variant *variant, const char *prefix, hx_hub_parts *parts) {
    hx_hub_files files = hx_hub_files_beginning_with(&variant->snapshot->files, prefix);
    for (size_t i = 0; i < files.count; i++)
        if (&files.items[i] != variant->file)
            add(hub, parts, &files.items[i]);
}

/* For a file that nearly every model has: it is missing unless it is known not to exist. */
static void expect(hx_hub *hub, const hx_hub_variant *variant, const char *folder, const char *name,
                   hx_hub_parts *parts) {
    const char *path = hx_hub_text(hub, "%s%s", folder, name);
    if (!hx_hub_find_file(&variant->snapshot->files, path) && !hx_hub_lacks(hub, variant->snapshot, path))
        parts->missing = path;
}

static void add_settings(hx_hub *hub, const hx_hub_variant *variant, const char *folder, hx_hub_parts *parts) {
    add_present(hub, variant, folder, config_names, HX_COUNT(config_names), parts);
    for (int module = 1; module <= 9; module++) {
        hx_hub_files files =
            hx_hub_files_beginning_with(&variant->snapshot->files, hx_hub_text(hub, "%s%d_", folder, module));
        for (size_t i = 0; i < files.count && !hub->out_of_memory; i++) {
            const char *path = files.items[i].path, *name = hx_path_name(path);
            bool is_needed = !strcmp(name, "config.json") ||
                             (!strcmp(name, "model.safetensors") && variant->kind != HX_HUB_TOKENIZER);
            if (is_needed && hx_hub_is_in_module(path + strlen(folder)))
                add(hub, parts, &files.items[i]);
        }
    }
}

static void add_shared(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    const char *folder = hx_hub_tokenizer_folder(hub, variant);
    const char *outer = hx_hub_is_genai(hub, variant) ? folder : hx_hub_outer_folder(hub, variant);
    add_settings(hub, variant, variant->folder, parts);
    if (strcmp(outer, variant->folder) != 0)
        add_settings(hub, variant, outer, parts);
    add_present(hub, variant, folder, tokenizer_names, HX_COUNT(tokenizer_names), parts);
    add_beginning_with(hub, variant, hx_hub_text(hub, "%sadditional_chat_templates/", folder), parts);

    const hx_hub_file *tokenizer = hx_hub_tokenizer_in(hub, variant->snapshot, folder);
    if (tokenizer && !strcmp(hx_path_name(tokenizer->path), "vocab.json"))
        add_present(hub, variant, folder, (const char *const[]){"merges.txt"}, 1, parts);
    if (tokenizer && tokenizer != variant->file)
        add(hub, parts, tokenizer);
    if (variant->kind != HX_HUB_ONNX)
        expect(hub, variant, folder, tokenizer ? "tokenizer_config.json" : "tokenizer.json", parts);
    if (variant->kind == HX_HUB_SAFETENSORS)
        expect(hub, variant, folder, "config.json", parts);
}

static void add_splits(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    hx_string stem;
    unsigned number, count;
    if (!hx_hub_parse_split(variant->file->path, &stem, &number, &count))
        return;
    for (unsigned i = 1; i <= count && !parts->missing; i++) {
        const char *path = hx_hub_split_path(hub, stem, i, count);
        const hx_hub_file *file = hx_hub_find_file(&variant->snapshot->files, path);
        if (!file)
            parts->missing = path;
        else if (i != number)
            add(hub, parts, file);
    }
}

static void add_mapped(hx_hub *hub, const hx_hub_variant *variant, const hx_json *map, hx_hub_parts *parts) {
    const hx_hub_files *files = &variant->snapshot->files;
    bool *named = hx_hub_array(hub, files->count, sizeof *named);
    hx_buffer path = {0};
    for (size_t i = 0; named && i < map->count; i++) {
        const char *name = hx_json_text(&map->items[i]);
        hx_buffer_cut(&path, 0);
        hx_buffer_format(&path, "%s%s", variant->folder, name ? name : "");
        hub->out_of_memory |= path.failed;
        const hx_hub_file *file = hx_hub_find_file(files, hx_buffer_text(&path));
        if (file)
            named[file - files->items] = true;
        else if (!parts->missing)
            parts->missing = hx_hub_text(hub, "%s", hx_buffer_text(&path));
    }
    hx_buffer_free(&path);
    for (size_t i = 0; named && i < files->count; i++)
        if (named[i] && &files->items[i] != variant->file)
            add(hub, parts, &files->items[i]);
}

static void add_shards(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    const hx_hub_snapshot *snapshot = variant->snapshot;
    const char *path = hx_hub_has_blob(hub, snapshot, variant->file)
                           ? hx_hub_blob_path(hub, snapshot->repo, variant->file->digest)
                           : hx_hub_snapshot_path(hub, snapshot, variant->file->path);
    hx_arena arena = {0};
    const hx_json *index = NULL;
    const hx_json *map =
        hx_hub_failed(hub, hx_json_parse_file(&arena, path, &index)) ? NULL : hx_json_get(index, "weight_map");
    if (map && map->kind == HX_JSON_OBJECT && map->count)
        add_mapped(hub, variant, map, parts);
    else
        parts->missing = "a sound " HX_HUB_INDEX;
    hx_arena_free(&arena);
}

/* Exporters name it model.onnx_data, model.onnx.data or model.data. */
static void add_external_data(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    const char *path = variant->file->path;
    add_beginning_with(hub, variant, path, parts);
    const char *other = hx_hub_text(hub, "%.*s.data", (int)(strlen(path) - strlen(".onnx")), path);
    add_present(hub, variant, "", &other, 1, parts);
}

static bool is_index(const hx_hub_variant *variant) {
    return variant->kind == HX_HUB_SAFETENSORS && !strcmp(hx_path_name(variant->file->path), HX_HUB_INDEX);
}

static void add_own(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    if (variant->kind == HX_HUB_GGUF)
        add_splits(hub, variant, parts);
    else if (variant->kind == HX_HUB_ONNX)
        add_external_data(hub, variant, parts);
    else if (is_index(variant))
        add_shards(hub, variant, parts);
    add(hub, parts, variant->file);
}

hx_hub_parts hx_hub_parts_of(hx_hub *hub, const hx_hub_variant *variant) {
    hx_hub_parts parts = {0};
    if (variant->kind != HX_HUB_GGUF && variant->kind != HX_HUB_OTHER)
        add_shared(hub, variant, &parts);
    add_own(hub, variant, &parts);
    return parts;
}

hx_hub_parts hx_hub_own_parts_of(hx_hub *hub, const hx_hub_variant *variant) {
    hx_hub_parts parts = {0};
    add_own(hub, variant, &parts);
    return parts;
}

hearth_error *hx_hub_require_parts(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts) {
    *parts = hx_hub_parts_of(hub, variant);
    if (!parts->missing)
        return NULL;
    return hx_error(HEARTH_NOT_FOUND, "%s lacks %s on the hub; choose another variant or revision", hub->progress.name,
                    parts->missing);
}

bool hx_hub_is_whole(hx_hub *hub, const hx_hub_variant *variant) {
    if (!hx_hub_is_linked(hub, variant->snapshot, variant->file))
        return false;
    hx_hub_parts parts = hx_hub_parts_of(hub, variant);
    for (size_t i = 0; i < parts.files.count; i++)
        if (!hx_hub_is_linked(hub, variant->snapshot, &parts.files.items[i]))
            return false;
    return !parts.missing && !hub->out_of_memory;
}

bool hx_hub_may_lack_modules(hx_hub *hub, const hx_hub_variant *variant) {
    const hx_hub_snapshot *snapshot = variant->snapshot;
    const hx_json *config;
    if (variant->kind != HX_HUB_SAFETENSORS || hx_hub_find_file(&snapshot->files, "modules.json") ||
        hx_hub_lacks(hub, snapshot, "modules.json") ||
        hx_hub_failed(hub,
                      hx_json_parse_file(&hub->arena, hx_hub_snapshot_path(hub, snapshot, "config.json"), &config)))
        return false;
    const hx_json *classes = hx_json_get(config, "architectures");
    const char *name = hx_json_is(classes, HX_JSON_ARRAY) && classes->count ? hx_json_text(classes->items) : NULL;
    return name && (strstr(name, "ForMaskedLM") || !(strstr(name, "For") || strstr(name, "LMHead")));
}

hx_hub_variants hx_hub_keep_whole(hx_hub *hub, hx_hub_variants variants) {
    hx_hub_variants whole = {variants.items, 0};
    for (size_t i = 0; i < variants.count; i++)
        if (hx_hub_is_whole(hub, &variants.items[i]))
            whole.items[whole.count++] = variants.items[i];
    return whole;
}

/* A repository's own safetensors, and its tokenizer, go by its bare name unless that could mean another model. */
static bool goes_without_choice(hx_hub *hub, const hx_hub_variant *variant) {
    if (variant->kind == HX_HUB_TOKENIZER)
        return !variant->folder[0];
    if (variant->kind != HX_HUB_SAFETENSORS || !variant->tag.size)
        return false;
    hx_hub_variants whole = hx_hub_keep_whole(hub, hx_hub_match(hub, variant->snapshot, NULL));
    return whole.count == 0 || (whole.count == 1 && whole.items[0].file == variant->file);
}

static bool opens_as_folder(hx_hub *hub, const hx_hub_variant *variant) {
    return hx_hub_is_genai(hub, variant) || variant->kind == HX_HUB_TOKENIZER || is_index(variant) ||
           !strcmp(hx_path_name(variant->file->path), "model.safetensors");
}

static bool is_mlx(hx_hub *hub, const hx_hub_variant *variant) {
    const char *path = hx_hub_snapshot_path(hub, variant->snapshot, hx_hub_text(hub, "%sconfig.json", variant->folder));
    hx_arena arena = {0};
    const hx_json *config;
    bool is_quantised = !hx_hub_failed(hub, hx_json_parse_file(&arena, path, &config)) && hx_mlx_quantisation(config);
    hx_arena_free(&arena);
    return is_quantised;
}

/* In hearth_inspect's words. */
static const char *format_of(hx_hub *hub, const hx_hub_variant *variant) {
    static const char *const formats[] = {[HX_HUB_GGUF] = "gguf",
                                          [HX_HUB_SAFETENSORS] = "safetensors",
                                          [HX_HUB_ONNX] = "onnx",
                                          [HX_HUB_TOKENIZER] = "other",
                                          [HX_HUB_OTHER] = "other"};
    if (hx_hub_is_genai(hub, variant))
        return "genai";
    return variant->kind == HX_HUB_SAFETENSORS && is_mlx(hub, variant) ? "mlx" : formats[variant->kind];
}

hearth_hub_model hx_hub_describe(hx_hub *hub, const hx_hub_variant *variant) {
    const hx_hub_snapshot *snapshot = variant->snapshot;
    const char *path = variant->file->path;
    if (opens_as_folder(hub, variant))
        path = hx_hub_text(hub, "%.*s", (int)HX_MAX(strlen(variant->folder), 1) - 1, variant->folder);
    return (hearth_hub_model){
        .name = hx_hub_spell_name(hub, snapshot->repo, snapshot->revision ? snapshot->revision : snapshot->commit,
                                  goes_without_choice(hub, variant) ? NULL : hx_hub_choice_of(hub, variant)),
        .path = hx_hub_snapshot_path(hub, snapshot, path),
        .format = format_of(hub, variant),
        .bytes = hx_hub_parts_of(hub, variant).bytes,
    };
}
