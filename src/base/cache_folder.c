#include "base/cache_folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const uint64_t spare_disk = (uint64_t)1 << 30;

const char *hx_cache_folder_path(hx_arena *arena, const hx_cache_folder *folder, uint64_t name) {
    const char *file_name = hx_arena_format(arena, "%016" PRIx64 "%s", name, folder->suffix);
    return file_name ? hx_path_join(arena, folder->path, file_name) : NULL;
}

typedef struct cached_file {
    const char *path;
    hx_file_identity identity;
} cached_file;

static int by_latest_use(const void *a, const void *b) {
    const cached_file *first = a, *second = b;
    if (first->identity.changed_ns == second->identity.changed_ns)
        return strcmp(first->path, second->path);
    return first->identity.changed_ns < second->identity.changed_ns ? 1 : -1;
}

bool hx_is_cache_file(const char *name, const char *suffix) {
    return strspn(name, "0123456789abcdef") == 16 && hx_string_starts_with(hx_string_of(name + 16), suffix) &&
           (!name[16 + strlen(suffix)] || hx_string_ends_with(hx_string_of(name), HX_UNFINISHED_SUFFIX));
}

static hearth_error *evict(hx_arena *arena, const hx_cache_folder *folder, uint64_t total) {
    const char **names;
    size_t name_count, count = 0;
    HX_TRY(hx_folder_list(arena, folder->path, &names, &name_count));
    cached_file *files = hx_arena_alloc(arena, name_count + 1, sizeof *files);
    if (!files)
        return hx_no_memory();
    for (size_t i = 0; i < name_count; i++) {
        files[count].path =
            hx_is_cache_file(names[i], folder->suffix) ? hx_path_join(arena, folder->path, names[i]) : NULL;
        count += files[count].path && hx_error_ignore(hx_file_identify(files[count].path, &files[count].identity));
    }
    qsort(files, count, sizeof *files, by_latest_use);
    for (size_t i = 0; i < count; i++) {
        total += files[i].identity.size;
        if (total > folder->limit)
            hx_error_ignore(hx_file_remove(files[i].path));
    }
    return NULL;
}

hearth_error *hx_cache_folder_make_room(const hx_cache_folder *folder, uint64_t size) {
    hx_arena arena = {0};
    HX_TRY(folder->is_private ? hx_folder_create_private(folder->path) : hx_folder_create(folder->path));
    hearth_error *error = evict(&arena, folder, size);
    hx_arena_free(&arena);
    if (!error && hx_folder_free_space(folder->path) < size + HX_MIN(spare_disk, size))
        return hx_error(HEARTH_SYSTEM, "the disk that holds %s is nearly full", folder->path);
    return error;
}
