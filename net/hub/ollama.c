#include "hub/ollama.h"

#include <string.h>

#include "base/memory.h"
#include "formats/ollama.h"
#include "hub/snapshot.h"
#include "words.h"

#define PREFIX "ollama:"
#define USUAL_HOST "registry.ollama.ai"
#define USUAL_OWNER "library"
#define USUAL_TAG "latest"

enum { MOST_STORES = 2 };

/* The folders of manifests. Ollama keeps its own home when it runs as a Linux service. */
static size_t find_stores(hx_hub *hub, const char *stores[MOST_STORES]) {
    const char *named = hx_net_variable("OLLAMA_MODELS"), *home = hx_net_home();
    size_t count = 0;
    if (named) {
        stores[count++] = hx_hub_text(hub, "%s/manifests", named);
        return count;
    }
    if (home)
        stores[count++] = hx_hub_text(hub, "%s/.ollama/models/manifests", home);
#ifdef __linux__
    stores[count++] = "/usr/share/ollama/.ollama/models/manifests";
#endif
    return count;
}

/* The shortest name of the manifest at HOST/OWNER/NAME/TAG; NULL for any other path. */
static const char *name_of(hx_hub *hub, const char *path) {
    hx_string tag = hx_string_of(path), name = tag;
    hx_string_split(&tag, '/');
    hx_string_split(&tag, '/');
    hx_string_split(&tag, '/');
    if (!tag.size || tag.data[0] == '.' || strchr(tag.data, '/'))
        return NULL;
    name.size -= tag.size + 1;
    if (hx_net_drop_prefix(&name, USUAL_HOST "/"))
        hx_net_drop_prefix(&name, USUAL_OWNER "/");
    return hx_hub_text(hub, PREFIX "%.*s:%s", (int)name.size, name.data, tag.data);
}

/* The same form for what a user typed. */
static const char *shortest_name(hx_hub *hub, const char *text) {
    hx_string name = hx_string_of(text + strlen(PREFIX));
    if (!hx_net_drop_prefix(&name, "https://"))
        hx_net_drop_prefix(&name, "http://");
    if (!hx_net_drop_prefix(&name, USUAL_HOST "/"))
        hx_net_drop_prefix(&name, "ollama.com/");
    hx_net_drop_prefix(&name, USUAL_OWNER "/");
    return hx_hub_text(hub, PREFIX "%s%s", name.data, strchr(hx_path_name(name.data), ':') ? "" : ":" USUAL_TAG);
}

/* The preferred store's first, and each name once. `digest` holds the name. */
static hx_hub_files find_manifests(hx_hub *hub) {
    const char *stores[MOST_STORES];
    hx_hub_files found = {0};
    for (size_t s = 0, count = find_stores(hub, stores); s < count; s++) {
        hx_hub_files files = hx_hub_walk(hub, stores[s]);
        size_t earlier = found.count;
        for (size_t i = 0; i < files.count; i++) {
            const char *name = name_of(hub, files.items[i].path);
            for (size_t e = 0; name && e < earlier; e++)
                name = strcmp(found.items[e].digest, name) ? name : NULL;
            if (name)
                hx_hub_add_file(hub, &found,
                                (hx_hub_file){hx_hub_text(hub, "%s/%s", stores[s], files.items[i].path), name, 0});
        }
    }
    return found;
}

static hearth_hub_model describe(hx_hub *hub, const hx_hub_file *manifest) {
    hearth_hub_model model = {.name = manifest->digest, .path = manifest->path, .format = "other"};
    hx_ollama_model layers;
    if (!hx_hub_failed(hub, hx_ollama_read(&hub->arena, manifest->path, &layers)) &&
        hx_hub_size_of(hub, layers.weights, &model.bytes))
        model.format = "gguf";
    return model;
}

bool hx_is_ollama_name(const char *text) {
    return text && hx_string_starts_with(hx_string_of(text), PREFIX);
}

hearth_error *hx_ollama_find(hx_hub *hub, const char *text, hearth_hub_model *model) {
    if (!text[strlen(PREFIX)])
        return hx_error(HEARTH_INVALID_INPUT, "give a name after \"" PREFIX "\", as 'hearth list' shows them");
    const char *wanted = shortest_name(hub, text), *nearest = NULL;
    hx_hub_files manifests = find_manifests(hub);
    for (size_t i = 0; i < manifests.count; i++) {
        const char *name = manifests.items[i].digest;
        if (hx_string_equal_any_case(hx_string_of(name), hx_string_of(wanted))) {
            *model = describe(hub, &manifests.items[i]);
            return NULL;
        }
        if (!nearest || hx_edit_distance(wanted, name) < hx_edit_distance(wanted, nearest))
            nearest = name;
    }
    const char *stores[MOST_STORES];
    const char *place = find_stores(hub, stores) ? stores[0] : "Ollama's store";
    return hx_error(HEARTH_NOT_FOUND, "%s is not in %s; get it with 'ollama pull %s', or %s%s", wanted, place,
                    text + strlen(PREFIX), nearest ? "take " : "name Ollama's store in OLLAMA_MODELS",
                    nearest ? nearest : "");
}

void hx_ollama_list(hx_hub *hub, hearth_hub_model_callback *callback, void *user) {
    hx_hub_files manifests = find_manifests(hub);
    for (size_t i = 0; i < manifests.count; i++) {
        hearth_hub_model model = describe(hub, &manifests.items[i]);
        if (hub->out_of_memory || !callback(&model, user))
            return;
    }
}
