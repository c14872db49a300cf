/* An ONNX file with what lies around it: external data, and the settings of a GenAI or Optimum folder. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "formats/content.h"
#include "formats/folder.h"
#include "formats/opener.h"

enum { FINGERPRINTED_BYTES = 4096 };

/* NULL without memory. */
static const char *path_in(hx_opener *open, const char *folder, hx_string name) {
    const char *text = hx_arena_strndup(&open->scratch, name.data, name.size);
    return text ? hx_path_join(&open->scratch, folder, text) : NULL;
}

static hearth_error *add_file(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    HX_TRY(hx_opener_check_part(path));
    HX_TRY(hx_opener_map(open, path));
    const hx_mapping *file = &files->mappings[files->mapping_count - 1];
    files->fingerprint = hx_hash(file->data, HX_MIN(file->size, FINGERPRINTED_BYTES), files->fingerprint) | 1;
    return NULL;
}

/* ---- External data ---- */

static hearth_error *refuse_short_file(const hx_mapping *file, const hx_onnx_tensor *tensor) {
    hx_string start = {(const char *)file->data, file->size};
    HX_TRY(hx_string_starts_with(start, "version ") || hx_string_starts_with(start, "<") ? hx_explain_foreign(start)
                                                                                         : NULL);
    uint64_t end = tensor->offset + tensor->size;
    return hx_cut_file_error(end < tensor->offset ? UINT64_MAX : end, false, file->size);
}

static hearth_error *map_tensors(hx_opener *open, const char *path, hx_map *mapped) {
    hx_model_files *files = open->files;
    const char *folder = hx_path_parent(&open->scratch, path);
    if (!folder)
        return hx_no_memory();
    for (hx_onnx_tensor *tensor = files->onnx.external; tensor; tensor = tensor->next_external) {
        if (hx_map_get(mapped, tensor->location) < 0) {
            HX_TRY(hx_opener_check_name(tensor->location, hx_path_name(path), folder));
            if (!hx_map_put(mapped, tensor->location, (int32_t)files->mapping_count))
                return hx_no_memory();
            HX_TRY(add_file(open, path_in(open, folder, tensor->location)));
        }
        const hx_mapping *file = &files->mappings[hx_map_get(mapped, tensor->location)];
        if (tensor->offset > file->size || tensor->size > file->size - tensor->offset)
            return hx_error_context(refuse_short_file(file, tensor), "%s/%.*s", folder, HX_QUOTE(tensor->location));
        tensor->data = tensor->size ? file->data + tensor->offset : (const uint8_t *)"";
    }
    return NULL;
}

static hearth_error *read_model(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    HX_TRY(add_file(open, path));
    hx_string bytes = {(const char *)files->mappings[0].data, files->mappings[0].size};
    hearth_error *error = hx_content_of(bytes) == HX_CONTENT_ONNX
                              ? hx_onnx_read(&files->arena, bytes.data, bytes.size, &files->onnx)
                              : hx_refuse_content(bytes, "an ONNX model");
    HX_TRY(hx_error_context(error, "%s", path));
    hx_map mapped = {0};
    error = map_tensors(open, path, &mapped);
    hx_map_free(&mapped);
    return error;
}

/* ---- Folders ---- */

static const char *decoder_name(const hx_json *genai_config) {
    return hx_json_text(hx_json_get(hx_json_get(hx_json_get(genai_config, "model"), "decoder"), "filename"));
}

static hearth_error *find_decoder(hx_opener *open, const char **path) {
    const hx_model_files *files = open->files;
    const char *name = decoder_name(files->genai_config);
    if (!name)
        return hx_error(HEARTH_UNSUPPORTED,
                        HX_GENAI_CONFIG
                        " in %s has no model.decoder.filename; use a GenAI folder with a single decoder",
                        files->folder);
    HX_TRY(hx_opener_check_name(hx_string_of(name), HX_GENAI_CONFIG, files->folder));
    *path = hx_path_join(&open->scratch, files->folder, name);
    return *path ? NULL : hx_no_memory();
}

/* The name as the folder spells it may differ, so it is the files that are compared. */
static hearth_error *forget_unless_decoder(hx_opener *open) {
    hx_model_files *files = open->files;
    const char *name = decoder_name(files->genai_config);
    if (!name || !hx_opener_is_inside(hx_string_of(name))) {
        files->genai_config = NULL;
        return NULL;
    }
    const char *path = hx_path_join(&open->scratch, files->folder, name);
    if (!path)
        return hx_no_memory();
    hx_file_identity decoder = {0};
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind == HX_PATH_FILE)
        HX_TRY(hx_file_identify(path, &decoder));
    if (memcmp(&decoder, &files->mappings[0].identity, sizeof decoder) != 0)
        files->genai_config = NULL;
    return NULL;
}

static hearth_error *holds(hx_opener *open, const char *folder, const char *name, bool *found) {
    const char *path = folder ? hx_path_join(&open->scratch, folder, name) : NULL;
    hx_path_kind kind = HX_PATH_MISSING;
    hearth_error *error = path ? hx_path_examine(path, &kind) : hx_no_memory();
    *found = kind == HX_PATH_FILE;
    return error;
}

/* Whether the folder has a tokenizer, or what an image model has instead. */
static hearth_error *holds_companion(hx_opener *open, const char *folder, bool *found) {
    static const char *const names[] = {"tokenizer.json", "tokenizer_config.json", "vocab.txt",
                                        "preprocessor_config.json"};
    *found = false;
    for (size_t i = 0; i < HX_COUNT(names) && !*found; i++)
        HX_TRY(holds(open, folder, names[i], found));
    return NULL;
}

/* A repository keeps its settings and tokenizer one folder above its ONNX files. Damaged settings are an error only
 * beside a tokenizer, since a lone model may lie among anyone's files. */
static hearth_error *read_settings(hx_opener *open) {
    hx_model_files *files = open->files;
    bool found;
    HX_TRY(holds_companion(open, files->folder, &found));
    if (!found && !files->genai_config) {
        const char *above = hx_path_name(files->folder)[0] == '.' ? hx_path_join(&files->arena, files->folder, "..")
                                                                  : hx_path_parent(&files->arena, files->folder);
        HX_TRY(holds_companion(open, above, &found));
        if (found)
            HX_TRY(holds(open, above, "config.json", &found));
        if (found)
            files->folder = above;
    }
    hearth_error *error = hx_opener_read_object(open, &files->arena, "config.json", &files->config);
    if (!error)
        error = hx_opener_read_object(open, &files->arena, "generation_config.json", &files->generation_config);
    if (!error || found || hearth_error_status(error) == HEARTH_OUT_OF_MEMORY)
        return error;
    hearth_error_free(error);
    files->config = files->generation_config = NULL;
    return NULL;
}

hearth_error *hx_open_onnx(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    files->format = HX_FORMAT_ONNX;
    files->folder = hx_path_parent(&files->arena, path);
    if (!files->folder)
        return hx_no_memory();
    HX_TRY(hx_opener_read_object(open, &files->arena, HX_GENAI_CONFIG, &files->genai_config));
    bool is_config = files->genai_config && strcmp(hx_path_name(path), HX_GENAI_CONFIG) == 0;
    if (is_config)
        HX_TRY(find_decoder(open, &path));
    HX_TRY(read_model(open, path));
    if (files->genai_config && !is_config)
        HX_TRY(forget_unless_decoder(open));
    return read_settings(open);
}
