#include "hub/cached.h"

#include <string.h>

#include "base/arguments.h"
#include "hub/ollama.h"
#include "words.h"

hx_hub_cached hx_hub_read_cached(hx_hub *hub, const hx_hub_name *name) {
    hx_hub_cached cached = {0};
    cached.count = hx_hub_read_snapshots(hub, name->repo, &cached.snapshots);
    cached.candidates = hx_hub_array(hub, cached.count, sizeof *cached.candidates);
    if (!cached.candidates)
        return (hx_hub_cached){0};
    const char *commit = hx_hub_cached_commit(hub, name->repo, name->revision);
    for (size_t i = 0; i < cached.count; i++) {
        hx_hub_snapshot *snapshot = &cached.snapshots[i];
        bool is_current = commit && !strcmp(snapshot->commit, commit);
        if (is_current)
            cached.current = snapshot;
        if (is_current && name->revision)
            snapshot->revision = name->revision;
        if (is_current || (!name->revision && !snapshot->revision))
            cached.candidates[cached.candidate_count++] = snapshot;
    }
    return cached;
}

/* False once the callback has ended the list. */
static bool visit(hx_hub *hub, const hx_hub_snapshot *snapshots, size_t count, hearth_hub_model_callback *callback,
                  void *user) {
    for (size_t s = 0; s < count; s++) {
        hx_hub_variants whole = hx_hub_keep_whole(hub, hx_hub_all_variants(hub, &snapshots[s]));
        for (size_t i = 0; i < whole.count; i++) {
            hearth_hub_model model = hx_hub_describe(hub, &whole.items[i]);
            if (hub->out_of_memory || !callback(&model, user))
                return false;
        }
    }
    return true;
}

static bool append_name(const hearth_hub_model *model, void *user) {
    hx_buffer *names = user;
    hx_buffer_format(names, "%s%s", names->size ? ", " : "", model->name);
    return true;
}

const char *hx_hub_cached_names(hx_hub *hub, const hx_hub_cached *cached) {
    hx_buffer names = {0};
    visit(hub, cached->snapshots, cached->count, append_name, &names);
    return hx_hub_take(hub, &names);
}

/* NULL unless the folder is a model repository's. */
static const char *repo_of_folder(hx_hub *hub, const char *folder) {
    hx_string rest = hx_string_of(folder);
    const char *dashes = hx_net_drop_prefix(&rest, "models--") ? strstr(rest.data, "--") : NULL;
    if (!dashes)
        return NULL;
    const char *repo = hx_hub_text(hub, "%.*s/%s", (int)(dashes - rest.data), rest.data, dashes + 2);
    return hx_hub_is_repo(hx_string_of(repo)) ? repo : NULL;
}

static hearth_error *list(hx_hub *hub, hearth_hub_model_callback *callback, void *user) {
    HX_TRY(hx_hub_find_cache(hub));
    const char **folders = NULL;
    size_t folder_count = 0;
    if (hx_path_kind_of(hub->cache) != HX_PATH_MISSING)
        HX_TRY(hx_folder_list(&hub->arena, hub->cache, &folders, &folder_count));
    for (size_t i = 0; i < folder_count; i++) {
        const char *repo = repo_of_folder(hub, folders[i]);
        hx_hub_snapshot *snapshots = NULL;
        size_t count = repo ? hx_hub_read_snapshots(hub, repo, &snapshots) : 0;
        if (!visit(hub, snapshots, count, callback, user))
            return NULL;
    }
    hx_ollama_list(hub, callback, user);
    return NULL;
}

hearth_error *hearth_hub_list(const hearth_hub_settings *settings, hearth_hub_model_callback *callback, void *user) {
    HX_REQUIRE(callback);
    hx_hub hub;
    hearth_error *error = hx_hub_start(&hub, settings);
    if (!error)
        error = list(&hub, callback, user);
    return hx_hub_finish(&hub, error, NULL);
}
