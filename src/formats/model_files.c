#include "formats/model_files.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "formats/content.h"
#include "formats/folder.h"
#include "formats/mlx.h"
#include "formats/opener.h"
#include "formats/safetensors.h"

static void close_weights(hx_model_files *files) {
    hx_gguf_free(&files->gguf);
    hx_tensor_index_free(&files->tensors);
    while (files->mapping_count)
        hx_mapping_close(&files->mappings[--files->mapping_count]);
    files->fingerprint = 0;
}

/* Maps a file and indexes its tensors. `gguf` is NULL for a safetensors file. */
static hearth_error *add_file(hx_opener *open, const char *path, hx_gguf *gguf) {
    hx_model_files *files = open->files;
    HX_TRY(hx_opener_map(open, path));
    const hx_mapping *file = &files->mappings[files->mapping_count - 1];
    size_t header_size = 0;
    hearth_error *error = gguf ? hx_gguf_read(file->data, file->size, gguf, &files->tensors)
                               : hx_safetensors_read(file->data, file->size, &files->tensors, &header_size);
    if (error)
        return hx_error_context(error, "%s", path);
    files->fingerprint = hx_hash(file->data, gguf ? gguf->header_size : header_size, files->fingerprint) | 1;
    return NULL;
}

static hearth_error *add_part(hx_opener *open, const char *path, hx_gguf *gguf) {
    HX_TRY(hx_opener_check_part(path));
    return add_file(open, path, gguf);
}

/* ---- GGUF ---- */

static int64_t split_key(const hx_gguf *gguf, const char *key) {
    int64_t value = 0;
    hx_gguf_int(gguf, key, &value);
    return value;
}

static hearth_error *check_gguf_part(const hx_gguf *part, const char *path, size_t index, size_t count) {
    if (split_key(part, "split.no") == (int64_t)index && split_key(part, "split.count") == (int64_t)count)
        return NULL;
    return hx_error(HEARTH_DAMAGED, "%s is not part %zu of %zu, as its name says; download all parts again", path,
                    index + 1, count);
}

static hearth_error *add_gguf_part(hx_opener *open, const hx_part_name *name, size_t index) {
    hx_gguf later = {0}, *part = index == 0 ? &open->files->gguf : &later;
    const char *path = hx_part_path(&open->scratch, name, index);
    hearth_error *error = add_part(open, path, part);
    if (!error)
        error = check_gguf_part(part, path, index, name->count);
    hx_gguf_free(&later);
    return error;
}

static hearth_error *open_gguf(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    files->format = HX_FORMAT_GGUF;
    HX_TRY(add_file(open, path, &files->gguf));
    int64_t count = split_key(&files->gguf, "split.count");
    if (count <= 1)
        return NULL;
    hx_part_name name = hx_part_name_of(path);
    if ((int64_t)name.count != count)
        return hx_error(HEARTH_NOT_FOUND,
                        "%s is one of %" PRId64
                        " parts, and its name does not lead to the others; name them as in NAME-00001-of-%05" PRId64
                        ".gguf",
                        path, count, count);
    /* The model's keys are in the first part. */
    if (split_key(&files->gguf, "split.no") != 0)
        close_weights(files);
    for (size_t index = files->mapping_count; index < name.count; index++)
        HX_TRY(add_gguf_part(open, &name, index));
    int64_t expected = (int64_t)files->tensors.count;
    hx_gguf_int(&files->gguf, "split.tensors.count", &expected);
    if (expected != (int64_t)files->tensors.count)
        return hx_error(HEARTH_DAMAGED,
                        "the parts of %s hold %zu tensors instead of %" PRId64 "; download all parts again", path,
                        files->tensors.count, expected);
    return NULL;
}

/* ---- Hugging Face folders ---- */

static hearth_error *add_listed_shards(hx_opener *open, const hx_json *weight_map, hx_map *added) {
    const char *folder = open->files->folder;
    for (size_t i = 0; i < weight_map->count; i++) {
        const hx_json *shard = &weight_map->items[i];
        HX_TRY(hx_opener_check_name(hx_json_text(shard) ? shard->text : hx_string_of(""), HX_SHARD_INDEX, folder));
        if (hx_map_get(added, shard->text) >= 0)
            continue;
        if (!hx_map_put(added, shard->text, 0))
            return hx_no_memory();
        HX_TRY(add_part(open, hx_path_join(&open->scratch, folder, shard->text.data), NULL));
    }
    return NULL;
}

static hearth_error *open_listed_shards(hx_opener *open, const hx_json *weight_map) {
    const hx_model_files *files = open->files;
    if (!hx_json_is(weight_map, HX_JSON_OBJECT) || weight_map->count == 0)
        return hx_error(HEARTH_DAMAGED, HX_SHARD_INDEX " in %s has no weight_map; download it again", files->folder);
    hx_map added = {0};
    hearth_error *error = add_listed_shards(open, weight_map, &added);
    hx_map_free(&added);
    for (size_t i = 0; !error && i < weight_map->count; i++) {
        const hx_json *shard = &weight_map->items[i];
        if (!hx_tensor_index_find(&files->tensors, shard->key.data))
            error =
                hx_error(HEARTH_DAMAGED, "%.*s in %s lacks the tensor \"%.*s\" that the index lists" HX_GET_IT_AGAIN,
                         HX_QUOTE(shard->text), files->folder, HX_QUOTE(shard->key));
    }
    return error;
}

static bool lists_shard(const hx_json *weight_map, const char *name) {
    for (size_t i = 0; weight_map && i < weight_map->count; i++)
        if (hx_string_is(weight_map->items[i].text, name))
            return true;
    return false;
}

/* `path` is the index or a weight file, which brings along the shards that belong with it. */
static hearth_error *open_safetensors_weights(hx_opener *open, const char *path) {
    const hx_json *index;
    HX_TRY(hx_opener_read_object(open, &open->scratch, HX_SHARD_INDEX, &index));
    const hx_json *weight_map = hx_json_get(index, "weight_map");
    if (strcmp(hx_path_name(path), HX_SHARD_INDEX) == 0 || lists_shard(weight_map, hx_path_name(path)))
        return open_listed_shards(open, weight_map);
    hx_part_name name = hx_part_name_of(path);
    for (size_t i = 0; i < name.count; i++)
        HX_TRY(add_part(open, hx_part_path(&open->scratch, &name, i), NULL));
    return name.count ? NULL : add_file(open, path, NULL);
}

static hearth_error *open_safetensors(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    files->format = HX_FORMAT_SAFETENSORS;
    files->folder = hx_path_parent(&files->arena, path);
    if (!files->folder)
        return hx_no_memory();
    HX_TRY(hx_opener_read_object(open, &files->arena, "config.json", &files->config));
    if (!files->config)
        return hx_error(
            HEARTH_NOT_FOUND,
            "%s has no config.json to describe its weights; download that file from the model's repository too",
            files->folder);
    HX_TRY(hx_opener_read_object(open, &files->arena, "generation_config.json", &files->generation_config));
    HX_TRY(open_safetensors_weights(open, path));
    const hx_json *quantisation = hx_mlx_quantisation(files->config);
    return quantisation ? hx_error_context(hx_mlx_join_tensors(quantisation, &files->tensors), "%s", files->folder)
                        : NULL;
}

/* ---- Adapters ---- */

static hearth_error *find_adapter(hx_opener *open, const char *folder, const char **path) {
    const char *pickle = hx_path_join(&open->scratch, folder, "adapter_model.bin");
    *path = hx_path_join(&open->scratch, folder, "adapter_model.safetensors");
    if (!pickle || !*path)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(*path, &kind));
    if (kind != HX_PATH_MISSING)
        return NULL;
    if (hx_path_kind_of(pickle) != HX_PATH_MISSING)
        return hx_error(HEARTH_UNSUPPORTED, "%s holds only " HX_NO_PICKLES, folder);
    hearth_error *error = hx_folder_find_model(&open->scratch, folder, path);
    if (hearth_error_status(error) != HEARTH_NOT_FOUND && hearth_error_status(error) != HEARTH_UNSUPPORTED)
        return error;
    hearth_error_free(error);
    return hx_error(HEARTH_NOT_FOUND, "%s holds no adapter_model.safetensors; name the adapter's own folder or file",
                    folder);
}

static hearth_error *open_adapter(hx_opener *open, const char *path) {
    hx_model_files *files = open->files;
    hx_file_start start;
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind == HX_PATH_FOLDER)
        HX_TRY(find_adapter(open, path, &path));
    HX_TRY(hx_read_file_start(path, &start));
    hx_string bytes = {start.bytes, start.size};
    if (hx_content_of(bytes) == HX_CONTENT_GGUF)
        return open_gguf(open, path);
    if (hx_content_of(bytes) != HX_CONTENT_SAFETENSORS)
        return hx_error_context(hx_refuse_content(bytes, "a GGUF or safetensors adapter"), "%s", path);
    files->format = HX_FORMAT_SAFETENSORS;
    if (!(files->folder = hx_path_parent(&files->arena, path)))
        return hx_no_memory();
    HX_TRY(hx_opener_read_object(open, &files->arena, HX_ADAPTER_CONFIG, &files->config));
    if (!files->config)
        return hx_error(HEARTH_NOT_FOUND, "%s has no " HX_ADAPTER_CONFIG "; name a folder that PEFT saved",
                        files->folder);
    return add_file(open, path, NULL);
}

/* ---- Any ---- */

static hearth_error *open_path(hx_opener *open, const char *path) {
    hx_path_kind kind;
    HX_TRY(hx_path_examine(path, &kind));
    if (kind == HX_PATH_FOLDER)
        HX_TRY(hx_folder_find_model(&open->scratch, path, &path));
    hx_file_start start;
    HX_TRY(hx_read_file_start(path, &start));
    hx_string bytes = {start.bytes, start.size};
    hx_content content = hx_content_of(bytes);
    if (content == HX_CONTENT_GGUF)
        return open_gguf(open, path);
    if (hx_is_ollama_manifest(bytes)) {
        HX_TRY(hx_ollama_read(&open->files->arena, path, &open->files->ollama));
        return open_gguf(open, open->files->ollama.weights);
    }
    if (content == HX_CONTENT_SAFETENSORS || strcmp(hx_path_name(path), HX_SHARD_INDEX) == 0)
        return open_safetensors(open, path);
    if (content == HX_CONTENT_ONNX || strcmp(hx_path_name(path), HX_GENAI_CONFIG) == 0)
        return hx_open_onnx(open, path);
    return hx_error_context(hx_refuse_content(bytes, "a GGUF, safetensors or ONNX model"), "%s", path);
}

static hearth_error *open_onnx_bytes(hx_model_files *files, hx_string bytes) {
    files->format = HX_FORMAT_ONNX;
    HX_TRY(hx_onnx_read(&files->arena, bytes.data, bytes.size, &files->onnx));
    if (files->onnx.external)
        return hx_error(HEARTH_UNSUPPORTED, "it keeps weights in the file \"%.*s\"; open it by its path",
                        HX_QUOTE(files->onnx.external->location));
    return NULL;
}

static hearth_error *open_bytes(hx_model_files *files, hx_string bytes) {
    if (hx_content_of(bytes) == HX_CONTENT_ONNX)
        return open_onnx_bytes(files, bytes);
    if (hx_content_of(bytes) == HX_CONTENT_SAFETENSORS)
        return hx_error(HEARTH_UNSUPPORTED,
                        "safetensors weights need the other files of their folder; open it by its path");
    HX_TRY(hx_gguf_read((const uint8_t *)bytes.data, bytes.size, &files->gguf, &files->tensors));
    if (split_key(&files->gguf, "split.count") > 1)
        return hx_error(HEARTH_UNSUPPORTED, "the file is one part of a split model; open it by its path");
    return NULL;
}

/* NULL without memory. */
static hx_model_files *create(const char *path) {
    hx_model_files *files = hx_alloc(1, sizeof *files);
    if (files && (files->path = hx_arena_strndup(&files->arena, path, strlen(path))))
        return files;
    hx_model_files_free(files);
    return NULL;
}

static hearth_error *keep_unless_failed(hx_model_files **files, hearth_error *error) {
    if (error) {
        hx_model_files_free(*files);
        *files = NULL;
    }
    return error;
}

static hearth_error *open_with(hearth_error *(*fill)(hx_opener *, const char *), const char *path, hx_mapping_mode mode,
                               hx_model_files **files) {
    *files = create(path);
    if (!*files)
        return hx_no_memory();
    hx_opener open = {.files = *files, .mode = mode};
    hearth_error *error = fill(&open, path);
    hx_arena_free(&open.scratch);
    return keep_unless_failed(files, error);
}

hearth_error *hx_model_files_open(const char *path, hx_mapping_mode mode, hx_model_files **files) {
    return open_with(open_path, path, mode, files);
}

hearth_error *hx_adapter_files_open(const char *path, hx_model_files **files) {
    return open_with(open_adapter, path, HX_MAP, files);
}

hearth_error *hx_model_files_open_memory(const void *data, size_t size, hx_model_files **files) {
    *files = create("memory");
    if (!*files)
        return hx_no_memory();
    (*files)->borrowed = data ? (hx_string){data, size} : hx_string_of("");
    hearth_error *error = open_bytes(*files, (*files)->borrowed);
    return keep_unless_failed(files, hx_error_context(error, "the model in memory"));
}

const char *hx_format_name(hx_format format) {
    static const char *const names[] = {
        [HX_FORMAT_GGUF] = "gguf", [HX_FORMAT_SAFETENSORS] = "safetensors", [HX_FORMAT_ONNX] = "onnx"};
    return names[format];
}

void hx_model_files_release(const hx_model_files *files, const void *start, size_t size) {
    for (size_t i = 0; i < files->mapping_count; i++)
        hx_mapping_release(&files->mappings[i], start, size);
}

void hx_model_files_free(hx_model_files *files) {
    if (!files)
        return;
    close_weights(files);
    hx_free(files->mappings);
    hx_arena_free(&files->arena);
    hx_free(files);
}
