/* The hub cache, as the hub's own tools lay it out. A snapshot is one commit of a repository:
 *
 *   models--OWNER--REPO/blobs/DIGEST                  a file's content; DIGEST.incomplete while it comes
 *                       snapshots/COMMIT/PATH         a link to the blob
 *                       refs/REVISION                 the commit that a branch or tag meant when last asked
 *                       trees/COMMIT.hearth.json      every file of the commit; other tools write COMMIT.json
 *                       .no_exist/COMMIT/PATH         a file that another tool found the commit to lack
 *   .locks/models--OWNER--REPO/DIGEST.lock
 */
#ifndef HX_NET_HUB_SNAPSHOT_H
#define HX_NET_HUB_SNAPSHOT_H

#include "hub/hub.h"
#include "system.h"

typedef struct hx_hub_file {
    const char *path;   /* in the repository */
    const char *digest; /* NULL if unknown */
    uint64_t size;
} hx_hub_file;

/* Lives in the call's arena. */
typedef struct hx_hub_files {
    hx_hub_file *items;
    size_t count, capacity;
} hx_hub_files;

typedef struct hx_hub_snapshot {
    const char *repo, *commit;
    const char *revision; /* the branch or tag that leads here; NULL if none does */
    hx_hub_files files;   /* ordered by path */
    /* The files are all that the commit has. Otherwise they are only those that some tool put in the cache. */
    bool exhaustive;
    int64_t recency; /* greater for a snapshot that changed later */
} hx_hub_snapshot;

/* ---- Places ---- */

const char *hx_hub_repo_folder(hx_hub *hub, const char *repo);
/* An empty `path` gives the snapshot's own folder. */
const char *hx_hub_snapshot_path(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *path);
const char *hx_hub_blob_path(hx_hub *hub, const char *repo, const char *digest);
const char *hx_hub_partial_path(hx_hub *hub, const char *repo, const char *digest);
const char *hx_hub_listing_path(hx_hub *hub, const hx_hub_snapshot *snapshot);
const char *hx_hub_ref_path(hx_hub *hub, const char *repo, const char *revision);

/* ---- Reading. What cannot be read counts as absent. ---- */

/* False, with a size of 0, unless the path leads to a file. */
bool hx_hub_size_of(hx_hub *hub, const char *path, uint64_t *size);
void hx_hub_add_file(hx_hub *hub, hx_hub_files *files, hx_hub_file file);
/* Keeps one file of each path. */
void hx_hub_sort_files(hx_hub_files *files);
/* Lists what a folder and its sub-folders hold, without entering links. A link's digest is the blob that it names. */
hx_hub_files hx_hub_walk(hx_hub *hub, const char *folder);
/* The files must be in order. */
const hx_hub_file *hx_hub_find_file(const hx_hub_files *files, const char *path);
/* Likewise. It gives a view of those whose path begins so. */
hx_hub_files hx_hub_files_beginning_with(const hx_hub_files *files, const char *prefix);
/* Whether the file is in the snapshot's folder, at its full size. */
bool hx_hub_is_linked(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file);
bool hx_hub_has_blob(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file);
/* Whether it is certain that the commit has no such file. */
bool hx_hub_lacks(hx_hub *hub, const hx_hub_snapshot *snapshot, const char *path);

/* Fills in the files of a snapshot that has its repository and commit. */
void hx_hub_read_files(hx_hub *hub, hx_hub_snapshot *snapshot);
/* The commit that a revision, or NULL for the main branch, means in the cache; NULL if none. */
const char *hx_hub_cached_commit(hx_hub *hub, const char *repo, const char *revision);
/* A repository's snapshots: that of the main branch, then the others from the newest. */
size_t hx_hub_read_snapshots(hx_hub *hub, const char *repo, hx_hub_snapshot **snapshots);

/* ---- Writing ---- */

/* `name` is a digest, or NULL for the whole repository: downloads share that lock, and a removal takes it alone. */
hearth_error *hx_hub_open_lock(hx_hub *hub, const char *repo, const char *name, hx_net_file *lock);
/* Makes the snapshot's folders and saves its list of files, by which an unfinished download is known as one. */
hearth_error *hx_hub_begin_snapshot(hx_hub *hub, const hx_hub_snapshot *snapshot);
hearth_error *hx_hub_link_file(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file);
/* Points the snapshot's revision at it. */
hearth_error *hx_hub_write_ref(hx_hub *hub, const hx_hub_snapshot *snapshot);

#endif
