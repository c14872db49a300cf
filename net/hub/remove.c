/* Deletes one variant, whole or unfinished, and then whatever only it used. */
#include <string.h>

#include "hub/cached.h"
#include "hub/ollama.h"

static const char permission_cure[] = "check that you may change the hub cache";

typedef struct removal {
    hx_hub *hub;
    hx_hub_name name;
    hx_hub_cached cached;
    hx_hub_files linked; /* by digest in place of path: every blob that a snapshot links to */
    uint64_t freed;
    bool left_in_store; /* a blob was itself a link, into huggingface_hub's store for all repositories */
} removal;

static bool exists(const char *path) {
    return hx_path_kind_of(path) != HX_PATH_MISSING || hx_net_is_link(path);
}

static void read_linked(removal *r) {
    hx_hub *hub = r->hub;
    hx_hub_files links = hx_hub_walk(hub, hx_hub_text(hub, "%s/snapshots", hx_hub_repo_folder(hub, r->name.repo)));
    r->linked = (hx_hub_files){0};
    for (size_t i = 0; i < links.count; i++)
        if (links.items[i].digest)
            hx_hub_add_file(hub, &r->linked, (hx_hub_file){.path = links.items[i].digest});
    hx_hub_sort_files(&r->linked);
}

static bool is_in_a_snapshot(removal *r, const char *digest) {
    return hx_hub_find_file(&r->linked, digest) ||
           hx_net_is_hard_linked(hx_hub_blob_path(r->hub, r->name.repo, digest));
}

/* ---- Finding the variant ---- */

/* Whether any of its own files is in the snapshot, or was on its way there. */
static bool is_begun(removal *r, const hx_hub_variant *variant) {
    hx_hub *hub = r->hub;
    hx_hub_parts parts =
        variant->kind == HX_HUB_TOKENIZER ? hx_hub_parts_of(hub, variant) : hx_hub_own_parts_of(hub, variant);
    for (size_t i = 0; i < parts.files.count; i++) {
        const hx_hub_file *file = &parts.files.items[i];
        if (exists(hx_hub_snapshot_path(hub, variant->snapshot, file->path)))
            return true;
        if (file->digest && !is_in_a_snapshot(r, file->digest) &&
            (exists(hx_hub_blob_path(hub, r->name.repo, file->digest)) ||
             exists(hx_hub_partial_path(hub, r->name.repo, file->digest))))
            return true;
    }
    return false;
}

static hx_hub_variants keep_begun(removal *r, hx_hub_variants variants) {
    hx_hub_variants begun = {variants.items, 0};
    for (size_t i = 0; i < variants.count; i++)
        if (is_begun(r, &variants.items[i]))
            begun.items[begun.count++] = variants.items[i];
    return begun;
}

/* A bare name means what it would run; failing that, whatever else there is. */
static hx_hub_variants find_in(removal *r, const hx_hub_snapshot *snapshot) {
    hx_hub *hub = r->hub;
    const char *choice = r->name.choice;
    hx_hub_variants found = hx_hub_keep_whole(hub, hx_hub_match(hub, snapshot, choice));
    if (!found.count)
        found = keep_begun(r, hx_hub_match(hub, snapshot, choice));
    if (!found.count && !choice)
        found = keep_begun(r, hx_hub_match_tokenizer(hub, snapshot, NULL));
    return found;
}

static hearth_error *not_cached(removal *r, const char *text) {
    const char *others = hx_hub_cached_names(r->hub, &r->cached);
    return hx_error(HEARTH_NOT_FOUND, "%s is not in the cache at %s; %s%s", text, r->hub->cache,
                    others[0] ? "it has " : "check the name", others);
}

/* ---- Deleting ---- */

static hearth_error *remove_file(removal *r, const char *path) {
    uint64_t size = 0;
    bool is_link = hx_net_is_link(path) || hx_net_is_hard_linked(path);
    if (!is_link && !hx_hub_size_of(r->hub, path, &size))
        return hx_hub_check(r->hub);
    HX_TRY(hx_hub_check(r->hub));
    HX_TRY(hx_file_remove(path));
    r->freed += size;
    return NULL;
}

/* Also removes the folders that this leaves empty, below `root`. */
static hearth_error *remove_inside(removal *r, const char *root, const char *path) {
    HX_TRY(remove_file(r, hx_hub_text(r->hub, "%s/%s", root, path)));
    for (size_t size = strlen(path); size--;)
        if (path[size] == '/' && !hx_net_remove_folder(hx_hub_text(r->hub, "%s/%.*s", root, (int)size, path)))
            break;
    return NULL;
}

static hearth_error *remove_tree(removal *r, const char *root) {
    hx_hub_files files = hx_hub_walk(r->hub, root);
    for (size_t i = 0; i < files.count; i++)
        HX_TRY(remove_inside(r, root, files.items[i].path));
    hx_net_remove_folder(root);
    return NULL;
}

/* The files of the snapshot's other variants, in order. */
static hx_hub_files files_to_keep(removal *r, const hx_hub_variant *variant) {
    hx_hub_variants others = keep_begun(r, hx_hub_all_variants(r->hub, variant->snapshot));
    hx_hub_files kept = {0};
    for (size_t v = 0; v < others.count; v++) {
        if (others.items[v].file == variant->file)
            continue;
        hx_hub_parts parts = hx_hub_parts_of(r->hub, &others.items[v]);
        for (size_t i = 0; i < parts.files.count; i++)
            hx_hub_add_file(r->hub, &kept, parts.files.items[i]);
    }
    hx_hub_sort_files(&kept);
    return kept;
}

static hearth_error *remove_blob(removal *r, const char *digest) {
    if (!digest || is_in_a_snapshot(r, digest))
        return NULL;
    const char *path = hx_hub_blob_path(r->hub, r->name.repo, digest);
    r->left_in_store |= hx_net_is_link(path);
    HX_TRY(remove_file(r, path));
    return remove_file(r, hx_hub_partial_path(r->hub, r->name.repo, digest));
}

/* The variant's own file goes first, so that it stops being whole at once. Only what the walk found is deleted: that
 * never leads out of the snapshot. */
static hearth_error *remove_files(removal *r, const hx_hub_variant *variant, const hx_hub_files *kept) {
    const char *root = hx_hub_snapshot_path(r->hub, variant->snapshot, "");
    hx_hub_files files = hx_hub_parts_of(r->hub, variant).files, present = hx_hub_walk(r->hub, root);
    for (size_t i = files.count; i--;)
        if (!hx_hub_find_file(kept, files.items[i].path) && hx_hub_find_file(&present, files.items[i].path))
            HX_TRY(remove_inside(r, root, files.items[i].path));
    read_linked(r);
    for (size_t i = 0; i < files.count; i++)
        if (!hx_hub_find_file(kept, files.items[i].path))
            HX_TRY(remove_blob(r, files.items[i].digest));
    return NULL;
}

/* huggingface_hub counts a ref to a missing snapshot as damage. */
static hearth_error *remove_empty_snapshot(removal *r, const hx_hub_snapshot *snapshot) {
    hx_hub *hub = r->hub;
    const char *folder = hx_hub_repo_folder(hub, snapshot->repo), *refs = hx_hub_text(hub, "%s/refs", folder);
    if (!hx_net_remove_folder(hx_hub_snapshot_path(hub, snapshot, "")))
        return NULL;
    uint64_t freed = r->freed; /* records are not the model's bytes */
    hx_hub_files revisions = hx_hub_walk(hub, refs);
    for (size_t i = 0; i < revisions.count; i++) {
        const char *commit = hx_hub_cached_commit(hub, snapshot->repo, revisions.items[i].path);
        if (commit && !strcmp(commit, snapshot->commit))
            HX_TRY(remove_inside(r, refs, revisions.items[i].path));
    }
    HX_TRY(remove_file(r, hx_hub_listing_path(hub, snapshot)));
    if (hx_net_remove_folder(hx_hub_text(hub, "%s/snapshots", folder))) {
        hx_net_remove_folder(hx_hub_text(hub, "%s/blobs", folder));
        hx_net_remove_folder(hx_hub_text(hub, "%s/trees", folder));
        hx_net_remove_folder(refs);
        HX_TRY(remove_tree(r, folder));
    }
    r->freed = freed;
    return NULL;
}

static void tell_what_stays(removal *r, const hx_hub_variant *variant) {
    hx_hub *hub = r->hub;
    if (r->left_in_store)
        hx_hub_notice(hub, "huggingface_hub keeps its own copy of the weights; `hf cache prune` frees that");
    for (size_t i = 0; i < r->cached.count; i++) {
        hx_hub_variants same = hx_hub_keep_whole(hub, hx_hub_match(hub, &r->cached.snapshots[i], variant->file->path));
        if (same.count)
            hx_hub_notice(hub, hx_hub_text(hub, "another revision stays in the cache: %s",
                                           hx_hub_describe(hub, &same.items[0]).name));
    }
}

static hearth_error *remove_locked(removal *r, const char *text, hearth_hub_model *model) {
    r->cached = hx_hub_read_cached(r->hub, &r->name);
    read_linked(r);
    hx_hub_variants found = {0};
    for (size_t i = 0; i < r->cached.candidate_count && !found.count; i++)
        found = find_in(r, r->cached.candidates[i]);
    if (!found.count)
        return not_cached(r, text);
    if (found.count > 1)
        return hx_error(HEARTH_INVALID_INPUT, "%s fits several variants in the cache; add a colon and one of: %s", text,
                        hx_hub_list_choices(r->hub, found));
    hx_hub_variant variant = found.items[0];
    *model = hx_hub_describe(r->hub, &variant);
    hx_hub_files kept = files_to_keep(r, &variant);
    if (hx_hub_find_file(&kept, variant.file->path))
        return hx_error(HEARTH_INVALID_INPUT, "%s is part of a model in the cache; remove that model: %s", text,
                        hx_hub_cached_names(r->hub, &r->cached));
    HX_TRY(remove_files(r, &variant, &kept));
    if (!kept.count)
        HX_TRY(remove_empty_snapshot(r, variant.snapshot));
    model->bytes = r->freed;
    tell_what_stays(r, &variant);
    return NULL;
}

static hearth_error *remove_named(hx_hub *hub, const char *text, hearth_hub_model *model) {
    removal r = {.hub = hub};
    if (hx_is_ollama_name(text))
        return hx_error(HEARTH_INVALID_INPUT, "%s belongs to Ollama, whose store is only read; use 'ollama rm %s'",
                        text, strchr(text, ':') + 1);
    HX_TRY(hx_hub_parse_name(hub, text, &r.name));
    if (!r.name.repo || hx_path_kind_of(text) != HX_PATH_MISSING)
        return hx_error(HEARTH_INVALID_INPUT, "%s is a path, and only hub models are removed; name one as %s", text,
                        r.name.repo ? "hf.co/owner/repo" : "owner/repo");
    HX_TRY(hx_hub_find_cache(hub));
    hx_net_file lock = {0};
    if (hx_path_kind_of(hx_hub_repo_folder(hub, r.name.repo)) == HX_PATH_FOLDER)
        HX_TRY(hx_hub_cure(hx_hub_open_lock(hub, r.name.repo, NULL, &lock), permission_cure));
    hearth_error *error =
        !lock.path || hx_net_file_try_lock(&lock, true)
            ? hx_hub_cure(remove_locked(&r, text, model), permission_cure)
            : hx_error(HEARTH_SYSTEM, "another process is using %s in the cache; try again when its download ends",
                       r.name.repo);
    hx_net_file_close(&lock);
    return error;
}

hearth_error *hearth_hub_remove(const char *name, const hearth_hub_settings *settings, hearth_hub_model **removed) {
    if (removed)
        *removed = NULL;
    hx_hub hub;
    hearth_hub_model model = {0};
    hearth_error *error = hx_hub_start(&hub, settings);
    if (!error)
        error = remove_named(&hub, name, &model);
    if (!error && removed)
        error = hx_hub_export(&model, removed);
    return hx_hub_finish(&hub, error, removed);
}
