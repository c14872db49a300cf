/* A file is a header, the prompt's tokens up to the page's end, and the page of each kind. */
#include "generate/prompt_store.h"

#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "base/os/mapping.h"

typedef struct page_header {
    char magic[8];
    uint64_t key;
    hx_variant variant;
    uint64_t checksum; /* of the pages, as no file waits for the disk */
} page_header;

static size_t token_bytes(size_t index) {
    return (index + 1) * HX_PAGE_POSITIONS * sizeof(int32_t);
}

static size_t file_bytes(size_t index, const hx_cache_view *view) {
    return sizeof(page_header) + token_bytes(index) + view->layout->page_bytes;
}

static page_header header_of(const hx_prompt_store *store, const hx_request *request, const void *pages, size_t size) {
    return (page_header){
        {'H', 'R', 'T', 'H', 'P', 'A', 'G', 'E'}, store->key, request->variant, hx_hash(pages, size, store->key)};
}

/* The index leads the name, so that of pages used together the later ones are evicted first. */
static const char *path_of(hx_arena *arena, const hx_prompt_store *store, const hx_request *request, size_t index) {
    uint64_t seed = hx_hash(&request->variant, sizeof request->variant, store->key);
    uint64_t name = (uint64_t)index << 48 | hx_hash(request->tokens, token_bytes(index), seed) >> 16;
    return hx_cache_folder_path(arena, &store->folder, name);
}

/* ---- Reading ---- */

static bool is_sound(const hx_prompt_store *store, const hx_request *request, size_t index, const hx_cache_view *view,
                     const hx_buffer *file) {
    if (file->size != file_bytes(index, view))
        return false;
    const char *tokens = file->data + sizeof(page_header);
    page_header expected = header_of(store, request, tokens + token_bytes(index), view->layout->page_bytes);
    return memcmp(file->data, &expected, sizeof expected) == 0 &&
           memcmp(tokens, request->tokens, token_bytes(index)) == 0;
}

static hearth_error *upload(hx_provider *provider, const int32_t *pages, const hx_cache_view *view, const char *bytes) {
    for (size_t kind = 0; kind < HX_PAGE_KINDS; bytes += view->layout->kind_bytes[kind++])
        if (view->layout->kind_bytes[kind])
            HX_TRY(provider->calls->upload(provider, view->addresses[kind][pages[kind]], bytes,
                                           view->layout->kind_bytes[kind]));
    return NULL;
}

bool hx_prompt_store_read(hx_prompt_store *store, const hx_request *request, size_t index, const hx_cache_view *view) {
    hx_arena arena = {0};
    hx_buffer file = {0};
    const char *path = path_of(&arena, store, request, index);
    size_t size = file_bytes(index, view);
    bool found = path && hx_path_kind_of(path) == HX_PATH_FILE && hx_buffer_reserve(&file, size + 1) &&
                 hx_error_ignore(hx_file_read_start(path, file.data, size + 1, &file.size));
    if (found && !is_sound(store, request, index, view, &file)) {
        hx_error_ignore(hx_file_remove(path));
        found = false;
    }
    found = found && hx_error_ignore(upload(store->provider, request->sequence->pages[index], view,
                                            file.data + size - view->layout->page_bytes));
    hx_buffer_free(&file);
    hx_arena_free(&arena);
    return found;
}

/* ---- Writing ---- */

static hearth_error *download(hx_provider *provider, const int32_t *pages, const hx_cache_view *view, char *bytes) {
    for (size_t kind = 0; kind < HX_PAGE_KINDS; bytes += view->layout->kind_bytes[kind++])
        if (view->layout->kind_bytes[kind])
            HX_TRY(provider->calls->download(provider, bytes, view->addresses[kind][pages[kind]],
                                             view->layout->kind_bytes[kind]));
    return NULL;
}

static hearth_error *write_page(hx_arena *arena, const hx_prompt_store *store, const hx_request *request, size_t index,
                                const hx_cache_view *view) {
    const char *path = path_of(arena, store, request, index);
    size_t size = file_bytes(index, view), page_bytes = view->layout->page_bytes;
    char *file = hx_arena_alloc(arena, size, 1);
    if (!path || !file)
        return hx_no_memory();
    HX_TRY(download(store->provider, request->sequence->pages[index], view, file + size - page_bytes));
    page_header header = header_of(store, request, file + size - page_bytes, page_bytes);
    memcpy(file, &header, sizeof header);
    memcpy(file + sizeof header, request->tokens, token_bytes(index));
    return hx_file_write_private(path, file, size);
}

/* Marks the stored pages among the first `count` as used, the later ones first. */
static void touch_pages(const hx_prompt_store *store, const hx_request *request, size_t count) {
    hx_arena arena = {0};
    for (size_t index = count; index-- > 0;) {
        const char *path = path_of(&arena, store, request, index);
        if (path)
            hx_file_touch(path);
    }
    hx_arena_free(&arena);
}

static bool is_stored(const hx_prompt_store *store, const hx_request *request, size_t index) {
    hx_arena arena = {0};
    const char *path = path_of(&arena, store, request, index);
    bool exists = path && hx_path_kind_of(path) == HX_PATH_FILE;
    hx_arena_free(&arena);
    return exists;
}

static hearth_error *write_pages(const hx_prompt_store *store, hx_request *request, size_t count,
                                 const hx_cache_view *view) {
    while (request->stored_pages < count && is_stored(store, request, request->stored_pages))
        request->stored_pages++;
    /* Pages beyond one that a window has dropped could never be reached. */
    if (request->stored_pages >= count || request->stored_pages < request->sequence->first_window_page)
        return NULL;
    touch_pages(store, request, request->stored_pages);
    HX_TRY(hx_cache_folder_make_room(&store->folder, (count - request->stored_pages) * file_bytes(count - 1, view)));
    for (; request->stored_pages < count; request->stored_pages++) {
        hx_arena arena = {0};
        hearth_error *error = write_page(&arena, store, request, request->stored_pages, view);
        hx_arena_free(&arena);
        HX_TRY(error);
    }
    return NULL;
}

void hx_prompt_store_write(hx_prompt_store *store, hx_request *request, size_t end, const hx_cache_view *view) {
    size_t count = HX_MIN(end, request->first_wanted) / HX_PAGE_POSITIONS;
    /* A prompt over the limit keeps its start. */
    while (count && (uint64_t)count * file_bytes(count - 1, view) > store->folder.limit)
        count--;
    hearth_error *error = write_pages(store, request, count, view);
    if (end == request->count)
        touch_pages(store, request, request->stored_pages);
    if (error && !store->has_complained)
        hx_notice(store->options, "the prompt cache is not written, which only costs speed: %s",
                  hearth_error_message(error));
    store->has_complained |= error != NULL;
    hearth_error_free(error);
}
