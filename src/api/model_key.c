/* Sets up the prompt store, whose key stands for everything that a page's bits depend on. */
#include "api/model.h"
#include "base/hash.h"
#include "base/options.h"
#include "providers/cpu/provider.h"

enum { HASHED_AT_ONCE = 64 << 20 };

static uint64_t hash_text(const char *text, uint64_t seed) {
    hx_string string = hx_string_of(text);
    return hx_hash(string.data, string.size, seed);
}

static uint64_t hash_json(const hx_json *json, uint64_t hash) {
    if (!json)
        return hx_mix(hash + 1);
    hash = hx_hash(json->text.data, json->text.size, hx_hash(json->key.data, json->key.size, hash + json->count));
    for (size_t i = 0; i < json->count; i++)
        hash = hash_json(&json->items[i], hash);
    return hash;
}

static uint64_t hash_weights(const hx_model_files *files) {
    uint64_t hash = 0;
    for (const hx_mapping *file = files->mappings; file < files->mappings + files->mapping_count; file++)
        for (size_t at = 0; at < file->size; at += HASHED_AT_ONCE) {
            size_t size = HX_MIN(HASHED_AT_ONCE, file->size - at);
            hash = hx_hash(file->data + at, size, hash);
            hx_mapping_release(file, file->data + at, size);
        }
    return files->borrowed.size ? hx_hash(files->borrowed.data, files->borrowed.size, 0) : hash;
}

/* Gigabytes take too long to hash at every start, so the result is noted under the files' fingerprint. */
static uint64_t noted_hash_of_weights(const hx_model_files *files, const hx_cache_folder *folder,
                                      uint64_t fingerprint) {
    hx_arena arena = {0};
    const char *path = fingerprint ? hx_cache_folder_path(&arena, folder, fingerprint) : NULL;
    uint64_t note[2];
    size_t size;
    if (path && hx_path_kind_of(path) == HX_PATH_FILE &&
        hx_error_ignore(hx_file_read_start(path, note, sizeof note, &size)) && size == sizeof note &&
        note[1] == hx_mix(note[0] ^ fingerprint)) {
        hx_file_touch(path);
    } else {
        note[0] = hash_weights(files);
        note[1] = hx_mix(note[0] ^ fingerprint);
        if (path && hx_error_ignore(hx_cache_folder_make_room(folder, sizeof note)))
            hx_error_ignore(hx_file_write_private(path, note, sizeof note));
    }
    hx_arena_free(&arena);
    return note[0];
}

hx_prompt_store *hx_model_open_store(hearth_model *model, uint64_t fingerprint) {
    static const hx_option settings[] = {HX_OPTION_QUANTIZE, HX_OPTION_ACTIVATIONS, HX_OPTION_KV_TYPE};
    const hearth_options *options = model->options;
    hx_cache_folder folder = {hx_option_text(options, HX_OPTION_PROMPT_CACHE), HX_PROMPT_STORE_SUFFIX,
                              hx_option_uint(options, HX_OPTION_PROMPT_CACHE_LIMIT), .is_private = true};
    if (!folder.path)
        return NULL;
    uint64_t key = noted_hash_of_weights(model->files, &folder, fingerprint) ^ model->adapter_hash;
    key = hash_json(model->files->genai_config, hash_json(model->files->config, key));
    for (size_t i = 0; i < HX_COUNT(settings); i++)
        key = hash_text(hx_option_text(options, settings[i]), key);
    key = hash_text(hx_cpu_kernel_level(options), hash_text(model->choice.name, key));
    if (model->share.gpu)
        key = hx_hash(model->share.placement.on_device, model->decoder.graph.node_count,
                      hash_text(model->share.gpu->name, key));
    model->store =
        (hx_prompt_store){folder, hash_text(hearth_version(), key), hx_model_provider(model), options, false};
    return &model->store;
}
