#include "hub/blob.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "hub/remote.h"

enum { SHA1_DIGITS = 40, READ_BYTES = 1 << 20 };

typedef struct download {
    hx_http_sink sink;
    hx_hub *hub;
    const hx_hub_snapshot *snapshot;
    const hx_hub_file *file;
    hx_net_file partial;
    EVP_MD_CTX *hash;     /* of what the sink holds */
    uint64_t done_before; /* the progress without this file */
    bool overran;
} download;

static hearth_error *hash_failure(void) {
    return hx_error(HEARTH_UNSUPPORTED, "libcrypto cannot compute a file's hash; check its configuration");
}

static hearth_error *add_to_hash(download *d, const void *data, size_t size) {
    return EVP_DigestUpdate(d->hash, data, size) ? NULL : hash_failure();
}

/* A large file's digest is the SHA-256 of its content; a small one's is git's SHA-1, over a header too. */
static hearth_error *start_hash(download *d) {
    bool is_git = strlen(d->file->digest) == SHA1_DIGITS;
    if (!EVP_DigestInit_ex(d->hash, is_git ? EVP_sha1() : EVP_sha256(), NULL))
        return hash_failure();
    char header[32];
    int size = snprintf(header, sizeof header, "blob %" PRIu64, d->file->size);
    return is_git ? add_to_hash(d, header, (size_t)size + 1) : NULL;
}

static bool hash_matches(download *d) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    char text[2 * EVP_MAX_MD_SIZE + 1] = "";
    unsigned size = 0;
    EVP_DigestFinal_ex(d->hash, digest, &size);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", digest[i]);
    return strcmp(text, d->file->digest) == 0;
}

static hearth_error *write_part(hx_http_sink *sink, const char *data, size_t size) {
    download *d = (download *)sink;
    d->overran = size > d->file->size - sink->size;
    if (d->overran)
        return hx_error(HEARTH_NETWORK, "the hub sent more than the %" PRIu64 " bytes of %s; try again later",
                        d->file->size, d->file->path);
    HX_TRY(hx_net_file_write(&d->partial, sink->size, data, size));
    d->hub->progress.done = d->done_before + sink->size + size;
    return add_to_hash(d, data, size);
}

static hearth_error *restart(hx_http_sink *sink) {
    download *d = (download *)sink;
    sink->size = 0;
    d->hub->progress.done = d->done_before;
    HX_TRY(hx_net_file_resize(&d->partial, 0));
    return start_hash(d);
}

/* Takes up what an earlier run left. */
static hearth_error *resume(download *d) {
    uint64_t held;
    hx_hub_size_of(d->hub, d->partial.path, &held);
    HX_TRY(hx_hub_check(d->hub));
    /* An empty file is not cut: where locks do not work, another process may have just written to it. */
    if (held > d->file->size)
        return restart(&d->sink);
    HX_TRY(start_hash(d));
    char *block = hx_alloc(READ_BYTES, 1);
    hearth_error *error = block ? NULL : hx_no_memory();
    d->hub->progress.done = d->done_before + held;
    while (!error && d->sink.size < held) {
        size_t size = (size_t)HX_MIN(held - d->sink.size, READ_BYTES);
        error = hx_net_file_read(&d->partial, d->sink.size, block, size);
        if (!error)
            error = add_to_hash(d, block, size);
        if (!error)
            error = hx_hub_tick(d->hub);
        d->sink.size += size;
    }
    hx_free(block);
    return error;
}

/* Where locks do not work, another process writes the same bytes to the same file, and may be the one to name it. */
static hearth_error *publish(download *d) {
    hearth_error *error =
        hx_net_file_publish(&d->partial, hx_hub_blob_path(d->hub, d->snapshot->repo, d->file->digest));
    if (!error || !hx_hub_has_blob(d->hub, d->snapshot, d->file))
        return error;
    hearth_error_free(error);
    return NULL;
}

/* Bytes kept from an earlier try may be what is wrong, so a mismatch earns one more try from the start. */
static hearth_error *complete(download *d) {
    HX_TRY(resume(d));
    for (int tries = 0; tries < 2; tries++) {
        if (d->sink.size < d->file->size)
            HX_TRY(hx_hub_get_file(d->hub, d->snapshot, d->file, &d->sink));
        if (hash_matches(d))
            return publish(d);
        HX_TRY(restart(&d->sink));
    }
    return hx_error(HEARTH_NETWORK,
                    "%s does not match its hash on the hub and was discarded; try again, or from another network",
                    d->file->path);
}

static hearth_error *download_locked(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    download d = {.sink = {.write = write_part, .restart = restart},
                  .hub = hub,
                  .snapshot = snapshot,
                  .file = file,
                  .done_before = hub->progress.done};
    const char *path = hx_hub_partial_path(hub, snapshot->repo, file->digest);
    HX_TRY(hx_net_file_open(path, &d.partial));
    d.hash = EVP_MD_CTX_new();
    hearth_error *error = d.hash ? complete(&d) : hx_no_memory();
    EVP_MD_CTX_free(d.hash);
    hx_net_file_close(&d.partial);
    uint64_t held;
    if (error && hx_hub_size_of(hub, path, &held) && (!held || d.overran))
        hx_hub_failed(hub, hx_file_remove(path));
    return error;
}

static hearth_error *refuse_body(hx_http_sink *sink, const char *data, size_t size) {
    (void)sink, (void)data, (void)size;
    return hx_error(HEARTH_DAMAGED, "unverifiable");
}

static hearth_error *hold_nothing(hx_http_sink *sink) {
    (void)sink;
    return NULL;
}

/* A gated repository hides its digests from those without access; asking for the file brings the real reason. */
static hearth_error *explain_missing_digest(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    hearth_error *error =
        hx_hub_get_file(hub, snapshot, file, &(hx_http_sink){.write = refuse_body, .restart = hold_nothing});
    if (error && hearth_error_status(error) != HEARTH_DAMAGED)
        return error;
    hearth_error_free(error);
    return hx_error(HEARTH_NETWORK, "the hub gives no valid hash for %s, so it cannot be checked; check HF_ENDPOINT",
                    file->path);
}

hearth_error *hx_hub_await_lock(hx_hub *hub, const hx_net_file *lock, bool exclusive, const char *notice) {
    for (bool told = false; !hx_net_file_try_lock(lock, exclusive); told = true) {
        if (!told)
            hx_hub_notice(hub, notice);
        HX_TRY(hx_hub_wait(hub, 0.1));
    }
    return NULL;
}

hearth_error *hx_hub_fetch_blob(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    if (!file->digest)
        return explain_missing_digest(hub, snapshot, file);
    uint64_t done = hub->progress.done + file->size;
    hx_net_file lock;
    HX_TRY(hx_hub_open_lock(hub, snapshot->repo, file->digest, &lock));
    hearth_error *error = hx_hub_await_lock(
        hub, &lock, true, hx_hub_text(hub, "waiting for another process, which is downloading %s", file->path));
    if (!error && !hx_hub_has_blob(hub, snapshot, file))
        error = download_locked(hub, snapshot, file);
    hx_net_file_close(&lock);
    HX_TRY(error);
    hub->progress.done = done;
    return hx_hub_tick(hub);
}
