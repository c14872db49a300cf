#include "formats/folder.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/file.h"
#include "formats/content.h"

hx_part_name hx_part_name_of(const char *path) {
    const size_t width = strlen("-00002-of-00005");
    const char *name = hx_path_name(path), *dot = strrchr(name, '.');
    const char *end = dot ? dot : name + strlen(name);
    if ((size_t)(end - name) < width)
        return (hx_part_name){0};
    const char *start = end - width;
    uint64_t number, count;
    if (*start != '-' || !hx_parse_uint((hx_string){start + 1, 5}, &number) || memcmp(start + 6, "-of-", 4) != 0 ||
        !hx_parse_uint((hx_string){start + 10, 5}, &count) || number == 0 || number > count)
        return (hx_part_name){0};
    return (hx_part_name){{path, (size_t)(start - path)}, hx_string_of(start + 6), (size_t)count};
}

const char *hx_part_path(hx_arena *arena, const hx_part_name *name, size_t index) {
    return hx_arena_format(arena, "%.*s-%05zu%s", (int)name->before.size, name->before.data, index + 1,
                           name->after.data);
}

typedef struct listing {
    hx_arena *arena;
    const char *folder;
    const char **names;
    size_t count;
} listing;

static bool holds(const listing *folder, const char *prefix, const char *suffix) {
    for (size_t i = 0; i < folder->count; i++) {
        hx_string name = hx_string_of(folder->names[i]);
        if (hx_string_starts_with(name, prefix) && hx_string_ends_with(name, suffix))
            return true;
    }
    return false;
}

static bool holds_name(const listing *folder, const char *name) {
    for (size_t i = 0; i < folder->count; i++)
        if (strcmp(folder->names[i], name) == 0)
            return true;
    return false;
}

/* Hidden files, adapters, image encoders and draft heads lie beside models and have their suffixes. */
static bool is_companion(hx_string name) {
    return hx_string_starts_with(name, ".") || hx_string_starts_with(name, "adapter_model.") ||
           hx_string_starts_with(name, "mtp-") || hx_string_find(name, hx_string_of("mmproj")) != SIZE_MAX;
}

static bool are_parts_of_one_model(const char *path, const char *other_path) {
    hx_part_name a = hx_part_name_of(path), b = hx_part_name_of(other_path);
    return a.count && hx_string_equal(a.before, b.before) && hx_string_equal(a.after, b.after);
}

static bool holds_weights(const char *path) {
    hx_file_start start;
    hearth_error_free(hx_read_file_start(path, &start));
    return hx_content_of((hx_string){start.bytes, start.size}) != HX_CONTENT_OTHER;
}

/* Looks among the files with this suffix, or by content if it is "". `found` stays NULL if there is none. */
static hearth_error *find_only_model(const listing *folder, const char *suffix, const char **found) {
    hx_buffer names = {0};
    size_t models = 0;
    for (size_t i = 0; i < folder->count && !names.failed; i++) {
        hx_string name = hx_string_of(folder->names[i]);
        if (is_companion(name) || !hx_string_ends_with(name, suffix))
            continue;
        const char *path = hx_path_join(folder->arena, folder->folder, name.data);
        names.failed = !path;
        if (!path || (*suffix ? hx_path_kind_of(path) == HX_PATH_FOLDER : !holds_weights(path)) ||
            (*found && are_parts_of_one_model(path, *found)))
            continue;
        hx_buffer_format(&names, "%s%s", models++ ? ", " : "", name.data);
        *found = path;
    }
    hearth_error *error = hx_buffer_check(&names);
    if (!error && models > 1)
        error = hx_error(HEARTH_NOT_FOUND, "%s holds %zu models; give the path of one of them: %s", folder->folder,
                         models, names.data);
    hx_buffer_free(&names);
    return error;
}

static hearth_error *explain_absence(const listing *folder) {
    const char *path = folder->folder;
    if (holds(folder, "pytorch_model", ".bin") || holds(folder, "", ".pth") || holds(folder, "", ".pt"))
        return hx_error(HEARTH_UNSUPPORTED, "%s holds only " HX_NO_PICKLES, path);
    if (holds_name(folder, HX_ADAPTER_CONFIG))
        return hx_error(HEARTH_UNSUPPORTED, "%s holds only " HX_LONE_ADAPTER, path);
    if (holds_name(folder, "snapshots"))
        return hx_error(HEARTH_NOT_FOUND, "%s holds no weights itself; give one of the folders in its \"snapshots\"",
                        path);
    return hx_error(
        HEARTH_NOT_FOUND,
        "%s holds no weights: no GGUF, safetensors or ONNX file; check the path, or download the model again", path);
}

/* Takes the first of these names that the folder holds, unless something is found already. */
static hearth_error *find_named(const listing *folder, const char *const *names, const char **found) {
    for (; *names && !*found; names++)
        if (holds_name(folder, *names) && !(*found = hx_path_join(folder->arena, folder->folder, *names)))
            return hx_no_memory();
    return NULL;
}

static hearth_error *find_onnx(const listing *folder, const char **found) {
    /* Optimum's names; its quantised forms lie beside them. */
    static const char *const standard_names[] = {"model.onnx", "decoder_model_merged.onnx", NULL};
    HX_TRY(find_named(folder, standard_names, found));
    return *found ? NULL : find_only_model(folder, ".onnx", found);
}

static hearth_error *find_in_onnx_folder(const listing *folder, const char **found) {
    listing inner = {.arena = folder->arena, .folder = hx_path_join(folder->arena, folder->folder, "onnx")};
    if (!inner.folder)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(inner.folder, &kind));
    if (kind != HX_PATH_FOLDER)
        return NULL;
    HX_TRY(hx_folder_list(inner.arena, inner.folder, &inner.names, &inner.count));
    return find_onnx(&inner, found);
}

hearth_error *hx_folder_find_model(hx_arena *arena, const char *folder, const char **path) {
    /* The last two in transformers' order. */
    static const char *const standard_names[] = {HX_GENAI_CONFIG, "model.safetensors", HX_SHARD_INDEX, NULL};
    static const char *const suffixes[] = {".gguf", ".safetensors"};
    *path = NULL;
    listing files = {.arena = arena, .folder = folder};
    HX_TRY(hx_folder_list(arena, folder, &files.names, &files.count));
    /* A repository of GGUF files often keeps the original's JSON files too. */
    bool prefer_gguf =
        holds(&files, "", ".gguf") && !(holds_name(&files, "config.json") && holds(&files, "", ".safetensors"));
    if (!prefer_gguf)
        HX_TRY(find_named(&files, standard_names, path));
    for (size_t i = 0; i < HX_COUNT(suffixes) && !*path; i++)
        HX_TRY(find_only_model(&files, suffixes[i], path));
    HX_TRY(find_onnx(&files, path));
    if (!*path)
        HX_TRY(find_only_model(&files, "", path));
    if (!*path)
        HX_TRY(find_in_onnx_folder(&files, path));
    return *path ? NULL : explain_absence(&files);
}
