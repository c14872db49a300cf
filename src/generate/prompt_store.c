/* A file is a header, the prompt's tokens up to the page's end, and the page of each kind or else the recurrent
 * state there. */
#include "generate/prompt_store.h"

#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/os/mapping.h"
#include "generate/states.h"

typedef struct page_header {
    char magic[8];
    uint64_t key;
    hx_variant variant;
    uint64_t checksum; /* of the pages, as no file waits for the disk */
} page_header;

/* What one file holds, and where the provider has that. */
typedef struct record {
    size_t index; /* of the page */
    bool is_state;
    uint8_t *parts[HX_PAGE_KINDS];
    size_t part_bytes[HX_PAGE_KINDS], bytes;
} record;

static record page_record(const hx_request *request, size_t index, const hx_cache_view *view) {
    record page = {index, .bytes = view->layout->page_bytes};
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++) {
        page.part_bytes[kind] = view->layout->kind_bytes[kind];
        page.parts[kind] = page.part_bytes[kind] ? view->addresses[kind][request->sequence->pages[index][kind]] : NULL;
    }
    return page;
}

static record state_record(hx_snapshot snapshot, const hx_cache_view *view) {
    size_t bytes = view->layout->state_bytes;
    return (record){snapshot.length / HX_PAGE_POSITIONS - 1, true, {view->states[snapshot.page]}, {bytes}, bytes};
}

static size_t token_bytes(size_t index) {
    return (index + 1) * HX_PAGE_POSITIONS * sizeof(int32_t);
}

static size_t file_bytes(size_t index, size_t content_bytes) {
    return sizeof(page_header) + token_bytes(index) + content_bytes;
}

static page_header header_of(const hx_prompt_store *store, const hx_request *request, const void *pages, size_t size) {
    return (page_header){
        {'H', 'R', 'T', 'H', 'P', 'A', 'G', 'E'}, store->key, request->variant, hx_hash(pages, size, store->key)};
}

/* The index leads the name, so that of pages used together the later ones are evicted first. */
static const char *path_of(hx_arena *arena, const hx_prompt_store *store, const hx_request *request, size_t index,
                           bool is_state) {
    uint64_t seed = hx_hash(&request->variant, sizeof request->variant, store->key + is_state);
    uint64_t name = (uint64_t)index << 48 | hx_hash(request->tokens, token_bytes(index), seed) >> 16;
    return hx_cache_folder_path(arena, &store->folder, name);
}

static bool is_stored(const hx_prompt_store *store, const hx_request *request, size_t index, bool is_state) {
    hx_arena arena = {0};
    const char *path = path_of(&arena, store, request, index, is_state);
    bool exists = path && hx_path_kind_of(path) == HX_PATH_FILE;
    hx_arena_free(&arena);
    return exists;
}

/* ---- Reading ---- */

static bool is_sound(const hx_prompt_store *store, const hx_request *request, const record *wanted,
                     const hx_buffer *file) {
    if (file->size != file_bytes(wanted->index, wanted->bytes))
        return false;
    const char *tokens = file->data + sizeof(page_header);
    page_header expected = header_of(store, request, tokens + token_bytes(wanted->index), wanted->bytes);
    return memcmp(file->data, &expected, sizeof expected) == 0 &&
           memcmp(tokens, request->tokens, token_bytes(wanted->index)) == 0;
}

static hearth_error *upload(hx_provider *provider, const record *wanted, const char *bytes) {
    for (size_t i = 0; i < HX_PAGE_KINDS; bytes += wanted->part_bytes[i++])
        if (wanted->part_bytes[i])
            HX_TRY(provider->calls->upload(provider, wanted->parts[i], bytes, wanted->part_bytes[i]));
    return NULL;
}

static bool read_record(const hx_prompt_store *store, const hx_request *request, record wanted) {
    hx_arena arena = {0};
    hx_buffer file = {0};
    const char *path = path_of(&arena, store, request, wanted.index, wanted.is_state);
    size_t size = file_bytes(wanted.index, wanted.bytes);
    bool found = path && hx_path_kind_of(path) == HX_PATH_FILE && hx_buffer_reserve(&file, size + 1) &&
                 hx_error_ignore(hx_file_read_start(path, file.data, size + 1, &file.size));
    if (found && !is_sound(store, request, &wanted, &file)) {
        hx_error_ignore(hx_file_remove(path));
        found = false;
    }
    if (found && wanted.is_state)
        hx_file_touch(path);
    found = found && hx_error_ignore(upload(store->provider, &wanted, file.data + size - wanted.bytes));
    hx_buffer_free(&file);
    hx_arena_free(&arena);
    return found;
}

bool hx_prompt_store_read(hx_prompt_store *store, const hx_request *request, size_t index, const hx_cache_view *view) {
    return read_record(store, request, page_record(request, index, view));
}

bool hx_prompt_store_has_state(const hx_prompt_store *store, const hx_request *request, size_t length) {
    return length % HX_PAGE_POSITIONS == 0 && is_stored(store, request, length / HX_PAGE_POSITIONS - 1, true);
}

bool hx_prompt_store_read_state(hx_prompt_store *store, const hx_request *request, hx_snapshot snapshot,
                                const hx_cache_view *view) {
    return read_record(store, request, state_record(snapshot, view));
}

/* ---- Writing ---- */

static hearth_error *fill_file(const hx_prompt_store *store, const hx_request *request, const record *given,
                               char *file) {
    char *content = file + file_bytes(given->index, 0), *next = content;
    for (size_t i = 0; i < HX_PAGE_KINDS; next += given->part_bytes[i++])
        if (given->part_bytes[i])
            HX_TRY(store->provider->calls->download(store->provider, next, given->parts[i], given->part_bytes[i]));
    page_header header = header_of(store, request, content, given->bytes);
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, request->tokens, token_bytes(given->index));
    return NULL;
}

static hearth_error *write_record(const hx_prompt_store *store, const hx_request *request, record given) {
    hx_arena arena = {0};
    size_t size = file_bytes(given.index, given.bytes);
    const char *path = path_of(&arena, store, request, given.index, given.is_state);
    char *file = hx_arena_alloc(&arena, size, 1);
    hearth_error *error = path && file ? fill_file(store, request, &given, file) : hx_no_memory();
    if (!error)
        error = hx_file_write_private(path, file, size);
    hx_arena_free(&arena);
    return error;
}

/* Marks the stored pages among the first `count` as used, the later ones first. */
static void touch_pages(const hx_prompt_store *store, const hx_request *request, size_t count) {
    hx_arena arena = {0};
    for (size_t index = count; index-- > 0;) {
        const char *path = path_of(&arena, store, request, index, false);
        if (path)
            hx_file_touch(path);
    }
    hx_arena_free(&arena);
}

static hearth_error *write_pages(const hx_prompt_store *store, hx_request *request, size_t count,
                                 const hx_cache_view *view) {
    while (request->stored_pages < count && is_stored(store, request, request->stored_pages, false))
        request->stored_pages++;
    /* Pages beyond one that a window has dropped could never be reached. */
    if (request->stored_pages >= count || request->stored_pages < request->sequence->first_window_page)
        return NULL;
    touch_pages(store, request, request->stored_pages);
    HX_TRY(hx_cache_folder_make_room(&store->folder, (count - request->stored_pages) *
                                                         file_bytes(count - 1, view->layout->page_bytes)));
    for (; request->stored_pages < count; request->stored_pages++)
        HX_TRY(write_record(store, request, page_record(request, request->stored_pages, view)));
    return NULL;
}

/* Of those that this step made. */
static hearth_error *write_states(const hx_prompt_store *store, const hx_request *request, const hx_cache_view *view) {
    const hx_sequence *sequence = request->sequence;
    for (size_t i = 0; i < sequence->snapshot_count; i++) {
        size_t length = sequence->snapshots[i].length;
        if (length <= sequence->computed || length > request->stored_pages * HX_PAGE_POSITIONS ||
            !hx_is_landmark(request, length) || hx_prompt_store_has_state(store, request, length))
            continue;
        record state = state_record(sequence->snapshots[i], view);
        if (file_bytes(state.index, state.bytes) > store->folder.limit / 2)
            break;
        HX_TRY(hx_cache_folder_make_room(&store->folder, file_bytes(state.index, state.bytes)));
        HX_TRY(write_record(store, request, state));
    }
    return NULL;
}

void hx_prompt_store_write(hx_prompt_store *store, hx_request *request, size_t end, const hx_cache_view *view) {
    size_t count = HX_MIN(end, request->first_wanted) / HX_PAGE_POSITIONS;
    /* A prompt over the limit keeps its start. */
    while (count && (uint64_t)count * file_bytes(count - 1, view->layout->page_bytes) > store->folder.limit)
        count--;
    hearth_error *error = write_pages(store, request, count, view);
    if (!error)
        error = write_states(store, request, view);
    if (end == request->count)
        touch_pages(store, request, request->stored_pages);
    if (error && !store->has_complained)
        hx_notice(store->options, "the prompt cache is not written, which only costs speed: %s",
                  hearth_error_message(error));
    store->has_complained |= error != NULL;
    hearth_error_free(error);
}
