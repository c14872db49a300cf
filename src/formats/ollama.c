#include "formats/ollama.h"

#include <string.h>

#include "base/os/file.h"

#define PULL_AGAIN "; pull or create the model again with Ollama"

enum { DIGEST_DIGITS = 64, LARGEST_SETTING = 4 << 20 };

bool hx_is_ollama_manifest(hx_string start) {
    return hx_string_starts_with(hx_string_trim(start), "{") &&
           hx_string_find(start, hx_string_of("\"schemaVersion\"")) != SIZE_MAX;
}

static hearth_error *find_blob(hx_arena *arena, const char *manifest, const hx_json *layer, const char **path) {
    static const char prefix[] = "sha256:";
    const char *digest = hx_json_text(hx_json_get(layer, "digest"));
    const char *digits = digest && hx_string_starts_with(hx_string_of(digest), prefix) ? digest + strlen(prefix) : "";
    if (strlen(digits) != DIGEST_DIGITS || strspn(digits, "0123456789abcdefABCDEF") != DIGEST_DIGITS)
        return hx_error(HEARTH_DAMAGED, "a layer has no sound digest" PULL_AGAIN);
    const char *folder = hx_path_parent(arena, manifest);
    *path = folder ? hx_arena_format(arena, "%s/../../../../blobs/sha256-%s", folder, digits) : NULL;
    if (!*path)
        return hx_no_memory();
    hx_path_kind kind;
    HX_TRY(hx_path_examine(*path, &kind));
    if (kind != HX_PATH_FILE)
        return hx_error(HEARTH_NOT_FOUND, "the store lacks blobs/sha256-%s" PULL_AGAIN, digits);
    return NULL;
}

static hearth_error *read_text(hx_arena *arena, const char *path, const char **text) {
    hx_buffer content = {0};
    hearth_error *error = hx_file_read(path, LARGEST_SETTING, &content);
    if (hearth_error_status(error) != HEARTH_SYSTEM)
        error = hx_error_as(error, HEARTH_DAMAGED);
    if (!error && content.size && !(*text = hx_arena_strndup(arena, content.data, content.size)))
        error = hx_no_memory();
    hx_buffer_free(&content);
    return error;
}

static hearth_error *read_messages(hx_arena *arena, const char *path, const hx_json **messages) {
    HX_TRY(hx_json_parse_file(arena, path, messages));
    bool is_sound = hx_json_is(*messages, HX_JSON_ARRAY);
    for (size_t i = 0; is_sound && i < (*messages)->count; i++)
        is_sound = hx_json_text(hx_json_get(&(*messages)->items[i], "role")) != NULL;
    return is_sound ? NULL : hx_error(HEARTH_DAMAGED, "its messages are not a list with roles" PULL_AGAIN);
}

/* The layers that it passes over, such as a licence or a projector for images, do not change the answer to a text. */
static hearth_error *read_layer(hx_arena *arena, const char *manifest, const hx_json *layer, hx_ollama_model *model) {
    static const char prefix[] = "application/vnd.ollama.image.";
    const char *type = hx_json_text(hx_json_get(layer, "mediaType")), *path = NULL;
    if (!type || !hx_string_starts_with(hx_string_of(type), prefix))
        return NULL;
    hx_string kind = hx_string_of(type + strlen(prefix));
    if (hx_string_is(kind, "tensor"))
        return hx_error(HEARTH_UNSUPPORTED, "it is stored as separate tensors; pull a tag of it that is a GGUF file");
    if (hx_string_is(kind, "adapter"))
        return hx_error(HEARTH_UNSUPPORTED, "its Modelfile has an ADAPTER, which Hearth does not read from the store; "
                                            "run the model that it was made FROM");
    if (hx_string_is(kind, "model"))
        return find_blob(arena, manifest, layer, &model->weights);
    bool is_template = hx_string_is(kind, "template") || hx_string_is(kind, "prompt");
    if (is_template || hx_string_is(kind, "system")) {
        HX_TRY(find_blob(arena, manifest, layer, &path));
        return read_text(arena, path, is_template ? &model->go_template : &model->system);
    }
    bool is_messages = hx_string_is(kind, "messages");
    if (!is_messages && !hx_string_is(kind, "params"))
        return NULL;
    HX_TRY(find_blob(arena, manifest, layer, &path));
    return is_messages ? read_messages(arena, path, &model->messages)
                       : hx_json_parse_file(arena, path, &model->parameters);
}

hearth_error *hx_ollama_read(hx_arena *arena, const char *manifest, hx_ollama_model *model) {
    const hx_json *root;
    *model = (hx_ollama_model){0};
    HX_TRY(hx_json_parse_file(arena, manifest, &root));
    const hx_json *layers = hx_json_get(root, "layers");
    for (size_t i = 0; layers && i < layers->count; i++)
        HX_TRY(hx_error_context(read_layer(arena, manifest, &layers->items[i], model), "%s", manifest));
    if (!model->weights)
        return hx_error(HEARTH_UNSUPPORTED, "%s names no weights, as with Ollama's cloud models; take a local model",
                        manifest);
    return NULL;
}
