#include "hub/remote.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/number.h"
#include "words.h"

enum {
    MAX_TRIES = 5, /* in a row without getting further */
    MAX_PAUSE_SECONDS = 300,
    MAX_REASON_BYTES = 400,
    MAX_PAGES = 200,
    MAX_PAGE_BYTES = 32 << 20,
    MAX_FILES = 200000
};

typedef struct request {
    const char *url;
    const char *repo, *revision;
    const hx_hub_file *file; /* NULL for the API, whose answers are never resumed */
    hx_http_sink *sink;
} request;

/* ---- Refusals ---- */

static hearth_error *explain_access(hx_hub *hub, const request *asked, hx_string code, long status) {
    const char *cure = hub->has_token ? "check that your token (HF_TOKEN) is valid and may read it"
                                      : "set HF_TOKEN to a token that may read it";
    if (hx_string_is(code, "GatedRepo"))
        return hx_error(HEARTH_NOT_FOUND, "%s is gated; accept its terms at %s/%s, and %s", asked->repo, hub->endpoint,
                        asked->repo, cure);
    if (hx_string_is(code, "RevisionNotFound"))
        return hx_error(HEARTH_NOT_FOUND, "%s has no revision \"%s\"; check the branch, tag or commit", asked->repo,
                        asked->revision);
    /* Such as a repository that was disabled, or a token that lacks a permission. */
    hx_string reason = hx_http_header(hub->http, "x-error-message");
    if (status == 403 && reason.size)
        return hx_error(HEARTH_NOT_FOUND, "the hub denies access to %s: %.*s", asked->repo,
                        (int)HX_MIN(reason.size, MAX_REASON_BYTES), reason.data);
    if (asked->file && status == 404)
        return hx_error(HEARTH_NOT_FOUND, "the hub lists %s in %s but does not serve it; try again later",
                        asked->file->path, asked->repo);
    if (asked->file)
        return hx_error(HEARTH_NOT_FOUND, "the hub denies access to %s in %s; %s", asked->file->path, asked->repo,
                        cure);
    return hx_error(HEARTH_NOT_FOUND, "%s was not found on the hub; check the name, or if it is private, %s",
                    hx_hub_spell_name(hub, asked->repo, asked->revision, NULL), cure);
}

/* The seconds that the hub asks us to wait, or 0. Every answer tells when the quota is renewed, which matters only once
 * none of it remains. */
static double requested_pause(const hx_hub *hub, long status) {
    uint64_t remaining = 1, renewal = 0;
    for (hx_string rest = hx_http_header(hub->http, "ratelimit"); rest.size;) {
        hx_string field = hx_string_trim(hx_string_split(&rest, ';'));
        if (hx_net_drop_prefix(&field, "r="))
            hx_parse_uint(field, &remaining);
        else if (hx_net_drop_prefix(&field, "t="))
            hx_parse_uint(field, &renewal);
    }
    if (status == 429 && !remaining)
        return (double)HX_MAX(renewal, 1);
    double seconds;
    return (status == 429 || status == 503) && hx_http_retry_after(hub->http, &seconds) ? ceil(seconds) : 0;
}

static hearth_error *explain_status(hx_hub *hub, const request *asked, hx_http_result *result) {
    long status = result->status;
    bool is_denial = status == 401 || status == 403 || status == 404;
    if (is_denial && result->from_home)
        return explain_access(hub, asked, hx_http_header(hub->http, "x-error-code"), status);
    /* Another host's denial may be a signed address that has expired; the next try gets a new one. */
    result->transient = is_denial || status == 408 || status == 416 || status == 429 || status >= 500;
    if (status == 429)
        return hx_error(HEARTH_NETWORK, "the hub is limiting the rate of requests; try again later%s",
                        hub->has_token ? "" : ", or set HF_TOKEN for a higher limit");
    hx_string message = hx_http_header(hub->http, "x-error-message");
    return hx_error(HEARTH_NETWORK, "the hub answered with HTTP status %ld%s%.*s; try again later", status,
                    message.size ? ": " : "", (int)HX_MIN(message.size, MAX_REASON_BYTES), message.data);
}

/* ---- Retries ---- */

static hearth_error *empty_sink(hx_http_sink *sink) {
    HX_TRY(sink->restart(sink));
    sink->size = 0;
    return NULL;
}

static hearth_error *try_once(hx_hub *hub, const request *asked, hx_http_result *result) {
    hx_http_sink *sink = asked->sink;
    if (!asked->file)
        HX_TRY(empty_sink(sink));
    uint64_t wanted = sink->end || !asked->file ? sink->end : asked->file->size;
    hearth_error *error = hx_http_get(hub->http, asked->url, sink, result);
    hub->has_answered |= result->status != 0;
    if (error && !(result->transient && asked->file && sink->size && sink->size == wanted))
        return error;
    hearth_error_free(error);
    if (result->status == 416)
        HX_TRY(empty_sink(sink));
    if (result->status != 200 && result->status != 206)
        return explain_status(hub, asked, result);
    if (!asked->file || sink->size == wanted)
        return NULL;
    result->transient = true;
    return hx_error(HEARTH_NETWORK, "the hub sent %" PRIu64 " of the %" PRIu64 " bytes of %s; try again later",
                    sink->size, asked->file->size, asked->file->path);
}

/* A hub that has never answered is not tried again: without a network, the user should hear so at once. */
static hearth_error *get(hx_hub *hub, const request *asked) {
    uint64_t furthest = asked->sink->size;
    for (int tries = 1;; tries++) {
        hx_http_result result = {0};
        HX_TRY(hx_hub_check(hub));
        hearth_error *error = try_once(hub, asked, &result);
        if (asked->file && asked->sink->size > furthest) {
            furthest = asked->sink->size;
            tries = 0;
        }
        double pause = error ? requested_pause(hub, result.status) : 0;
        if (!error || !result.transient || !hub->has_answered || tries == MAX_TRIES || pause > MAX_PAUSE_SECONDS)
            return error;
        hearth_error_free(error);
        if (pause > 0)
            hx_hub_notice(hub, hx_hub_text(hub, "waiting %d s, as the hub asks", (int)pause));
        HX_TRY(hx_hub_wait(hub, pause > 0 ? pause : 0.1 * (1 << tries)));
    }
}

/* ---- The API ---- */

typedef struct page_sink {
    hx_http_sink sink;
    hx_buffer text;
} page_sink;

static hearth_error *not_a_hub(const hx_hub *hub) {
    return hx_error(HEARTH_NETWORK,
                    "%s does not answer as a model hub does; check HF_ENDPOINT, and whether this network needs a login",
                    hub->endpoint);
}

static hearth_error *write_page(hx_http_sink *sink, const char *data, size_t size) {
    hx_buffer *text = &((page_sink *)sink)->text;
    if (text->size + size > MAX_PAGE_BYTES)
        return hx_error(HEARTH_NETWORK, "the hub's answer is far too long; check HF_ENDPOINT");
    hx_buffer_append(text, data, size);
    return hx_buffer_check(text);
}

static hearth_error *restart_page(hx_http_sink *sink) {
    hx_buffer_cut(&((page_sink *)sink)->text, 0);
    return NULL;
}

static hearth_error *get_json(hx_hub *hub, request asked, hx_arena *arena, const hx_json **root) {
    page_sink page = {.sink = {.write = write_page, .restart = restart_page}};
    asked.sink = &page.sink;
    hearth_error *error = get(hub, &asked);
    if (!error && hx_hub_failed(hub, hx_json_parse(arena, hx_buffer_text(&page.text), page.text.size, root)))
        error = not_a_hub(hub);
    hx_buffer_free(&page.text);
    return error;
}

static const char *escape(hx_hub *hub, const char *text, const char *kept) {
    hx_buffer escaped = {0};
    hx_net_append_escaped(&escaped, text, kept);
    return hx_hub_take(hub, &escaped);
}

static hearth_error *ask_commit(hx_hub *hub, hx_hub_snapshot *snapshot) {
    request asked = {.repo = snapshot->repo, .revision = snapshot->revision};
    asked.url = hx_hub_text(hub, "%s/api/models/%s/revision/%s", hub->endpoint, snapshot->repo,
                            escape(hub, snapshot->revision, "-._~"));
    const hx_json *info;
    HX_TRY(get_json(hub, asked, &hub->arena, &info));
    const hx_json *commit = hx_json_get(info, "sha");
    if (!hx_json_text(commit) || !hx_hub_is_commit(commit->text))
        return not_a_hub(hub);
    snapshot->commit = commit->text.data;
    return NULL;
}

/* False if the entry is a file that cannot be kept. A gated repository hides its digests, so none is needed yet. */
static bool add_entry(hx_hub *hub, const hx_json *entry, hx_hub_files *files) {
    const char *type = hx_json_text(hx_json_get(entry, "type"));
    if (!type || strcmp(type, "file") != 0)
        return true;
    const hx_json *large = hx_json_get(entry, "lfs"), *content = large ? large : entry;
    const hx_json *path = hx_json_get(entry, "path"), *digest = hx_json_get(content, "oid");
    int64_t size = -1;
    if (!hx_json_int(hx_json_get(content, "size"), &size))
        hx_json_int(hx_json_get(entry, "size"), &size);
    if (!hx_json_text(path) || !hx_hub_is_safe_path(path->text) || size < 0)
        return false;
    hx_hub_file file = {hx_hub_text(hub, "%s", path->text.data), NULL, (uint64_t)size};
    if (hx_json_text(digest) && hx_hub_is_digest(digest->text))
        file.digest = hx_hub_text(hub, "%s", digest->text.data);
    hx_hub_add_file(hub, files, file);
    return true;
}

static hearth_error *ask_page(hx_hub *hub, request asked, hx_hub_files *files, size_t *skipped) {
    hx_arena arena = {0};
    const hx_json *entries = NULL;
    hearth_error *error = get_json(hub, asked, &arena, &entries);
    if (!error && !hx_json_is(entries, HX_JSON_ARRAY))
        error = not_a_hub(hub);
    for (size_t i = 0; !error && entries && i < entries->count; i++)
        *skipped += !add_entry(hub, &entries->items[i], files);
    hx_arena_free(&arena);
    return error;
}

static hearth_error *ask_files(hx_hub *hub, hx_hub_snapshot *snapshot) {
    request asked = {.repo = snapshot->repo, .revision = snapshot->revision ? snapshot->revision : snapshot->commit};
    asked.url =
        hx_hub_text(hub, "%s/api/models/%s/tree/%s?recursive=true", hub->endpoint, snapshot->repo, snapshot->commit);
    size_t skipped = 0;
    for (int page = 1; asked.url[0]; page++) {
        HX_TRY(ask_page(hub, asked, &snapshot->files, &skipped));
        hx_buffer next = {0};
        hearth_error *error = hx_http_next_page(hub->http, &next);
        asked.url = hx_hub_take(hub, &next);
        HX_TRY(error);
        if ((asked.url[0] && page == MAX_PAGES) || snapshot->files.count > MAX_FILES)
            return hx_error(HEARTH_UNSUPPORTED, "%s has too many files; download the model yourself, and give its path",
                            snapshot->repo);
    }
    if (skipped)
        hx_hub_notice(hub,
                      hx_hub_text(hub, "ignoring the files of %s with unsafe names (%zu)", snapshot->repo, skipped));
    hx_hub_sort_files(&snapshot->files);
    return hx_hub_check(hub);
}

hearth_error *hx_hub_ask_snapshot(hx_hub *hub, const hx_hub_name *name, hx_hub_snapshot *snapshot) {
    *snapshot = (hx_hub_snapshot){.repo = name->repo, .exhaustive = true};
    HX_TRY(hx_hub_connect(hub));
    if (name->revision && hx_hub_is_commit(hx_string_of(name->revision))) {
        snapshot->commit = name->revision;
    } else {
        snapshot->revision = name->revision ? name->revision : HX_HUB_MAIN;
        HX_TRY(ask_commit(hub, snapshot));
    }
    return ask_files(hub, snapshot);
}

hearth_error *hx_hub_get_file(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file,
                              hx_http_sink *sink) {
    const char *url = hx_hub_text(hub, "%s/%s/resolve/%s/%s", hub->endpoint, snapshot->repo, snapshot->commit,
                                  escape(hub, file->path, "-._~/"));
    return get(hub, &(request){url, snapshot->repo, snapshot->commit, file, sink});
}
