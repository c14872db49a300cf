#include "hub/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/memory.h"
#include "hub/name.h"

enum { LISTING_VERSION = 1, MAX_DEPTH = 64, MAX_LINK = 4096, MAX_REF_BYTES = 256 };

/* ---- Places ---- */

static const char *folder_name(hx_hub *hub, const char *repo) {
    hx_string rest = hx_string_of(repo), owner = hx_string_split(&rest, '/');
    return hx_hub_text(hub, "models--%.*s--%s", (int)owner.size, owner.data, rest.data);
}

const char *hx_hub_repo_folder(hx_hub *hub, const char *repo) {
    return hx_hub_text(hub, "%s/%s", hub->cache, folder_name(hub, repo));
}

const char *hx_hub_snapshot_path(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *path) {
    return hx_hub_text(hub, "%s/snapshots/%s%s%s", hx_hub_repo_folder(hub, snapshot->repo), snapshot->commit,
                       path[0] ? "/" : "", path);
}

const char *hx_hub_blob_path(hx_hub *hub, const char *repo, const char *digest) {
    return hx_hub_text(hub, "%s/blobs/%s", hx_hub_repo_folder(hub, repo), digest);
}

const char *hx_hub_partial_path(hx_hub *hub, const char *repo, const char *digest) {
    return hx_hub_text(hub, "%s.incomplete", hx_hub_blob_path(hub, repo, digest));
}

static const char *tree_path(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *suffix) {
    return hx_hub_text(hub, "%s/trees/%s%s", hx_hub_repo_folder(hub, snapshot->repo), snapshot->commit, suffix);
}

/* Under the shared name, the list would make huggingface_hub refuse a snapshot of one variant when offline. */
const char *hx_hub_listing_path(hx_hub *hub, const hx_hub_snapshot *snapshot) {
    return tree_path(hub, snapshot, ".hearth.json");
}

const char *hx_hub_ref_path(hx_hub *hub, const char *repo, const char *revision) {
    return hx_hub_text(hub, "%s/refs/%s", hx_hub_repo_folder(hub, repo), revision);
}

/* ---- Files ---- */

bool hx_hub_size_of(hx_hub *hub, const char *path, uint64_t *size) {
    hx_file_identity identity;
    bool found = hx_path_kind_of(path) == HX_PATH_FILE && !hx_hub_failed(hub, hx_file_identify(path, &identity));
    *size = found ? identity.size : 0;
    return found;
}

void hx_hub_add_file(hx_hub *hub, hx_hub_files *files, hx_hub_file file) {
    if (files->count == files->capacity) {
        size_t capacity = 2 * files->capacity + 16;
        hx_hub_file *items = hx_hub_array(hub, capacity, sizeof *items);
        if (!items)
            return;
        if (files->count)
            memcpy(items, files->items, files->count * sizeof *items);
        files->items = items;
        files->capacity = capacity;
    }
    files->items[files->count++] = file;
}

static int compare_files(const void *a, const void *b) {
    return strcmp(((const hx_hub_file *)a)->path, ((const hx_hub_file *)b)->path);
}

void hx_hub_sort_files(hx_hub_files *files) {
    if (!files->count)
        return;
    qsort(files->items, files->count, sizeof *files->items, compare_files);
    size_t count = 1;
    for (size_t i = 1; i < files->count; i++)
        if (compare_files(&files->items[count - 1], &files->items[i]) != 0)
            files->items[count++] = files->items[i];
    files->count = count;
}

const hx_hub_file *hx_hub_find_file(const hx_hub_files *files, const char *path) {
    hx_hub_file key = {.path = path};
    return files->count ? bsearch(&key, files->items, files->count, sizeof key, compare_files) : NULL;
}

hx_hub_files hx_hub_files_beginning_with(const hx_hub_files *files, const char *prefix) {
    size_t first = 0, count = 0;
    for (size_t end = files->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(files->items[middle].path, prefix) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (first + count < files->count &&
           hx_string_starts_with(hx_string_of(files->items[first + count].path), prefix))
        count++;
    return (hx_hub_files){count ? files->items + first : NULL, count, count};
}

static void walk(hx_hub *hub, const char *folder, const char *prefix, int depth, hx_hub_files *found) {
    const char **names;
    size_t count;
    if (depth > MAX_DEPTH || hx_hub_failed(hub, hx_folder_list(&hub->arena, folder, &names, &count)))
        return;
    char *target = hx_alloc(MAX_LINK, 1);
    hub->out_of_memory |= !target;
    for (size_t i = 0; target && i < count; i++) {
        const char *path = hx_hub_text(hub, "%s/%s", folder, names[i]);
        hx_hub_file file = {.path = hx_hub_text(hub, "%s%s", prefix, names[i])};
        bool is_link = hx_net_read_link(path, target, MAX_LINK);
        if (!is_link && hx_path_kind_of(path) == HX_PATH_FOLDER) {
            walk(hub, path, hx_hub_text(hub, "%s/", file.path), depth + 1, found);
            continue;
        }
        if (is_link && hx_hub_is_digest(hx_string_of(hx_path_name(target))))
            file.digest = hx_hub_text(hub, "%s", hx_path_name(target));
        hx_hub_size_of(hub, path, &file.size);
        hx_hub_add_file(hub, found, file);
    }
    hx_free(target);
}

hx_hub_files hx_hub_walk(hx_hub *hub, const char *folder) {
    hx_hub_files found = {0};
    walk(hub, folder, "", 0, &found);
    hx_hub_sort_files(&found);
    return found;
}

static bool has_size(hx_hub *hub, const char *path, uint64_t expected) {
    uint64_t size;
    return hx_hub_size_of(hub, path, &size) && size == expected;
}

bool hx_hub_is_linked(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    return has_size(hub, hx_hub_snapshot_path(hub, snapshot, file->path), file->size);
}

bool hx_hub_has_blob(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    return file->digest && has_size(hub, hx_hub_blob_path(hub, snapshot->repo, file->digest), file->size);
}

bool hx_hub_lacks(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *path) {
    if (snapshot->exhaustive)
        return !hx_hub_find_file(&snapshot->files, path);
    const char *folder = hx_hub_repo_folder(hub, snapshot->repo);
    return hx_path_kind_of(hx_hub_text(hub, "%s/.no_exist/%s/%s", folder, snapshot->commit, path)) == HX_PATH_FILE;
}

/* ---- Snapshots ---- */

static bool read_listing(hx_hub *hub, const char *path, hx_hub_snapshot *snapshot) {
    const hx_json *root;
    int64_t version = 0;
    if (hx_path_kind_of(path) != HX_PATH_FILE || hx_hub_failed(hub, hx_json_parse_file(&hub->arena, path, &root)))
        return false;
    const hx_json *files = hx_json_get(root, "files");
    hx_json_int(hx_json_get(root, "format_version"), &version);
    if (version != LISTING_VERSION || !hx_json_is(files, HX_JSON_OBJECT))
        return false;
    for (const hx_json *entry = files->items; entry < files->items + files->count; entry++) {
        const char *digest = hx_json_text(hx_json_get(entry, "lfs_sha256"));
        if (!digest)
            digest = hx_json_text(hx_json_get(entry, "blob_id"));
        if (digest && !hx_hub_is_digest(hx_string_of(digest)))
            digest = NULL;
        int64_t size;
        if (hx_hub_is_safe_path(entry->key) && hx_json_int(hx_json_get(entry, "size"), &size) && size >= 0)
            hx_hub_add_file(hub, &snapshot->files, (hx_hub_file){entry->key.data, digest, (uint64_t)size});
    }
    hx_hub_sort_files(&snapshot->files);
    return true;
}

void hx_hub_read_files(hx_hub *hub, hx_hub_snapshot *snapshot) {
    snapshot->exhaustive = read_listing(hub, hx_hub_listing_path(hub, snapshot), snapshot) ||
                           read_listing(hub, tree_path(hub, snapshot, ".json"), snapshot);
    if (!snapshot->exhaustive)
        snapshot->files = hx_hub_walk(hub, hx_hub_snapshot_path(hub, snapshot, ""));
}

const char *hx_hub_cached_commit(hx_hub *hub, const char *repo, const char *revision) {
    if (revision && hx_hub_is_commit(hx_string_of(revision)))
        return revision;
    const char *path = hx_hub_ref_path(hub, repo, revision ? revision : HX_HUB_MAIN);
    hx_buffer content = {0};
    bool found =
        hx_path_kind_of(path) == HX_PATH_FILE && !hx_hub_failed(hub, hx_file_read(path, MAX_REF_BYTES, &content));
    hx_string commit = hx_string_trim(hx_string_of(hx_hub_take(hub, &content)));
    return found && hx_hub_is_commit(commit) ? hx_hub_text(hub, "%.*s", (int)commit.size, commit.data) : NULL;
}

static void name_snapshots(hx_hub *hub, const char *repo, hx_hub_snapshot *snapshots, size_t count) {
    hx_hub_files refs = hx_hub_walk(hub, hx_hub_ref_path(hub, repo, ""));
    for (size_t r = 0; r < refs.count; r++) {
        const char *revision = refs.items[r].path, *commit = hx_hub_cached_commit(hub, repo, revision);
        if (hx_string_ends_with(hx_string_of(revision), HX_UNFINISHED_SUFFIX))
            continue;
        for (size_t i = 0; commit && i < count; i++)
            if (!strcmp(snapshots[i].commit, commit) && (!snapshots[i].revision || !strcmp(revision, HX_HUB_MAIN)))
                snapshots[i].revision = revision;
    }
}

static int64_t recency(hx_hub *hub, const hx_hub_snapshot *snapshot) {
    if (snapshot->revision && !strcmp(snapshot->revision, HX_HUB_MAIN))
        return INT64_MAX;
    hx_file_identity identity;
    return hx_hub_failed(hub, hx_file_identify(hx_hub_snapshot_path(hub, snapshot, ""), &identity))
               ? 0
               : identity.modified_ns;
}

static int compare_recency(const void *a, const void *b) {
    const hx_hub_snapshot *x = a, *y = b;
    return x->recency != y->recency ? (x->recency < y->recency) - (x->recency > y->recency)
                                    : strcmp(x->commit, y->commit);
}

size_t hx_hub_read_snapshots(hx_hub *hub, const char *repo, hx_hub_snapshot **snapshots) {
    const char **names, *folder = hx_hub_text(hub, "%s/snapshots", hx_hub_repo_folder(hub, repo));
    size_t name_count, count = 0;
    *snapshots = NULL;
    if (hx_hub_failed(hub, hx_folder_list(&hub->arena, folder, &names, &name_count)))
        return 0;
    hx_hub_snapshot *all = *snapshots = hx_hub_array(hub, name_count, sizeof *all);
    if (!all)
        return 0;
    for (size_t i = 0; i < name_count; i++)
        if (hx_hub_is_commit(hx_string_of(names[i])))
            all[count++] = (hx_hub_snapshot){.repo = repo, .commit = names[i]};
    name_snapshots(hub, repo, all, count);
    for (size_t i = 0; i < count; i++) {
        hx_hub_read_files(hub, &all[i]);
        all[i].recency = recency(hub, &all[i]);
    }
    qsort(all, count, sizeof *all, compare_recency);
    return count;
}

/* ---- Writing ---- */

static hearth_error *create_parent(hx_hub *hub, const char *path) {
    const char *parent = hx_path_parent(&hub->arena, path);
    return parent && !hub->out_of_memory ? hx_folder_create(parent) : hx_no_memory();
}

static hearth_error *write_file(hx_hub *hub, const char *path, const char *text) {
    hx_new_file *file;
    HX_TRY(create_parent(hub, path));
    HX_TRY(hx_new_file_create(path, &file));
    hearth_error *error = hx_new_file_write(file, text, strlen(text));
    if (!error)
        return hx_new_file_commit(file);
    hx_new_file_discard(file);
    return error;
}

hearth_error *hx_hub_open_lock(hx_hub *hub, const char *repo, const char *name, hx_net_file *lock) {
    const char *path =
        hx_hub_text(hub, "%s/.locks/%s/%s.lock", hub->cache, folder_name(hub, repo), name ? name : "hearth");
    HX_TRY(create_parent(hub, path));
    return hx_net_file_open_lock(path, lock);
}

hearth_error *hx_hub_begin_snapshot(hx_hub *hub, const hx_hub_snapshot *snapshot) {
    hx_json_writer writer = {0};
    hx_json_begin_object(&writer, NULL);
    hx_json_put_int(&writer, "format_version", LISTING_VERSION);
    hx_json_begin_object(&writer, "files");
    for (size_t i = 0; i < snapshot->files.count; i++) {
        hx_json_begin_object(&writer, snapshot->files.items[i].path);
        hx_json_put_uint(&writer, "size", snapshot->files.items[i].size);
        hx_json_put_text(&writer, "blob_id", snapshot->files.items[i].digest);
        hx_json_end_object(&writer);
    }
    hx_json_end_object(&writer);
    hx_json_end_object(&writer);
    const char *listing = hx_hub_take(hub, &writer.buffer);
    HX_TRY(write_file(hub, hx_hub_listing_path(hub, snapshot), listing));
    HX_TRY(hx_folder_create(hx_hub_snapshot_path(hub, snapshot, "")));
    return hx_folder_create(hx_hub_text(hub, "%s/blobs", hx_hub_repo_folder(hub, snapshot->repo)));
}

hearth_error *hx_hub_link_file(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    hx_buffer relative = {0};
    for (const char *slash = strchr(file->path, '/'); slash; slash = strchr(slash + 1, '/'))
        hx_buffer_append_text(&relative, "../");
    hx_buffer_format(&relative, "../../blobs/%s", file->digest);
    const char *target = hx_hub_take(hub, &relative), *blob = hx_hub_blob_path(hub, snapshot->repo, file->digest);
    const char *path = hx_hub_snapshot_path(hub, snapshot, file->path);
    HX_TRY(create_parent(hub, path));
    return hx_net_link(path, target, blob);
}

hearth_error *hx_hub_write_ref(hx_hub *hub, const hx_hub_snapshot *snapshot) {
    return write_file(hub, hx_hub_ref_path(hub, snapshot->repo, snapshot->revision), snapshot->commit);
}
