#include "hub/pull.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "hub/blob.h"

static bool is_stored(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    return hx_hub_has_blob(hub, snapshot, file) || hx_hub_is_linked(hub, snapshot, file);
}

/* Sets the progress's total, says what is coming, and checks that it has room. */
static hearth_error *announce(hx_hub *hub, const hx_hub_variant *variant, const hx_hub_files *absent) {
    const char *repo = variant->snapshot->repo;
    uint64_t total = 0, held = 0;
    for (const hx_hub_file *file = absent->items; file < absent->items + absent->count; file++) {
        uint64_t size = 0;
        if (file->digest)
            hx_hub_size_of(hub, hx_hub_partial_path(hub, repo, file->digest), &size);
        if (__builtin_add_overflow(total, file->size, &total))
            total = UINT64_MAX;
        held += HX_MIN(size, file->size);
    }
    uint64_t room = hx_folder_free_space(hx_hub_repo_folder(hub, repo));
    if (total - held > room)
        return hx_error(HEARTH_SYSTEM, "%s needs %s, and the disk of %s has %s free", hub->progress.name,
                        hx_format_bytes(total - held).text, hub->cache, hx_format_bytes(room).text);
    const char *what = variant->kind == HX_HUB_TOKENIZER ? "the tokenizer" : hx_hub_choice_of(hub, variant);
    hx_hub_notice(hub, hx_hub_text(hub, "%s %s of %s (%s)", held ? "resuming" : "downloading", what, repo,
                                   hx_format_bytes(total).text));
    hub->progress.done = 0;
    hub->progress.total = total;
    return NULL;
}

static hx_hub_files absent_files(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_files *files) {
    hx_hub_files absent = {0};
    for (size_t i = 0; i < files->count; i++)
        if (!is_stored(hub, snapshot, &files->items[i]))
            hx_hub_add_file(hub, &absent, files->items[i]);
    return absent;
}

/* The variant's own file comes last, so that no reader finds the weights without what they need. */
static hearth_error *link_files(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_files *files) {
    for (const hx_hub_file *file = files->items; file < files->items + files->count; file++) {
        if (hx_hub_is_linked(hub, snapshot, file))
            continue;
        /* Without links a blob moves, so another file with the same content may have taken it. */
        if (!hx_hub_has_blob(hub, snapshot, file)) {
            hub->progress.done -= HX_MIN(hub->progress.done, file->size);
            HX_TRY(hx_hub_fetch_blob(hub, snapshot, file));
        }
        HX_TRY(hx_hub_link_file(hub, snapshot, file));
    }
    return hx_hub_check(hub);
}

static hearth_error *download(hx_hub *hub, const hx_hub_variant *variant) {
    const hx_hub_snapshot *snapshot = variant->snapshot;
    if (!strcmp(hx_path_name(variant->file->path), HX_HUB_INDEX) && !is_stored(hub, snapshot, variant->file)) {
        hub->progress.total = variant->file->size;
        HX_TRY(hx_hub_fetch_blob(hub, snapshot, variant->file));
    }
    hx_hub_parts parts;
    HX_TRY(hx_hub_require_parts(hub, variant, &parts));
    hx_hub_files absent = absent_files(hub, snapshot, &parts.files);
    if (absent.count)
        HX_TRY(announce(hub, variant, &absent));
    for (size_t i = 0; i < absent.count; i++)
        HX_TRY(hx_hub_fetch_blob(hub, snapshot, &absent.items[i]));
    HX_TRY(hx_hub_check(hub));
    return link_files(hub, snapshot, &parts.files);
}

/* The revision's other variants stay under their names, if the new commit has not changed them. */
static hearth_error *carry_over(hx_hub *hub, const hx_hub_snapshot *previous, const hx_hub_snapshot *snapshot) {
    hx_hub_variants kept = hx_hub_keep_whole(hub, hx_hub_all_variants(hub, previous));
    for (size_t i = 0; i < kept.count; i++) {
        hx_hub_variants same = hx_hub_match(hub, snapshot, kept.items[i].file->path);
        if (!same.count)
            continue;
        hx_hub_parts parts = hx_hub_parts_of(hub, &same.items[0]);
        if (!parts.missing && !absent_files(hub, snapshot, &parts.files).count && !hub->out_of_memory)
            HX_TRY(link_files(hub, snapshot, &parts.files));
    }
    return NULL;
}

/* The revision moves last: until then it means the model that was whole before. */
static hearth_error *pull_locked(hx_hub *hub, const hx_hub_variant *variant, const hx_hub_snapshot *previous,
                                 bool moves) {
    HX_TRY(hx_hub_begin_snapshot(hub, variant->snapshot));
    HX_TRY(download(hub, variant));
    if (moves && previous)
        HX_TRY(carry_over(hub, previous, variant->snapshot));
    return moves ? hx_hub_write_ref(hub, variant->snapshot) : NULL;
}

/* Whether the cache knows it as whole, by whichever list of files it has. */
static bool is_settled(hx_hub *hub, const hx_hub_variant *variant) {
    hx_hub_snapshot cached = {.repo = variant->snapshot->repo, .commit = variant->snapshot->commit};
    hx_hub_read_files(hub, &cached);
    hx_hub_variant same = *variant;
    same.snapshot = &cached;
    same.file = hx_hub_find_file(&cached.files, variant->file->path);
    return same.file && hx_hub_is_whole(hub, &same) && hx_hub_is_whole(hub, variant);
}

hearth_error *hx_hub_pull(hx_hub *hub, const hx_hub_variant *variant, const hx_hub_snapshot *previous) {
    const hx_hub_snapshot *snapshot = variant->snapshot;
    bool moves = snapshot->revision && (!previous || strcmp(previous->commit, snapshot->commit) != 0);
    if (!moves && is_settled(hub, variant))
        return NULL;
    hx_net_file lock = {0};
    hearth_error *error = hx_hub_open_lock(hub, snapshot->repo, NULL, &lock);
    if (!error)
        error = hx_hub_await_lock(hub, &lock, false, "waiting for another process, which is removing a variant");
    if (!error)
        error = pull_locked(hub, variant, previous, moves);
    hx_net_file_close(&lock);
    return hx_hub_cure(error, "give the hub cache room and permission, or name another folder in HF_HUB_CACHE");
}
