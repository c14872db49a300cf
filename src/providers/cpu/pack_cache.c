#include "providers/cpu/pack_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"

#define SUFFIX ".pack"
static const uint64_t cache_limit = (uint64_t)16 << 30, spare_disk = (uint64_t)1 << 30;
static const int64_t second_ns = 1000000000;

typedef struct pack_header {
    char magic[8];
    uint64_t key, size;
    /* The file's own modification time. Hashing gigabytes at each start is too slow, but any write changes this. */
    int64_t modified_ns;
} pack_header;

static pack_header header_of(const hx_pack *pack, int64_t modified_ns) {
    return (pack_header){{'H', 'R', 'T', 'H', 'P', 'A', 'C', 'K'}, pack->key, pack->size, modified_ns};
}

static const char *path_of(hx_arena *arena, const hx_pack *pack) {
    const char *name = hx_arena_format(arena, "%016" PRIx64 SUFFIX, pack->key);
    return name ? hx_path_join(arena, pack->folder, name) : NULL;
}

/* For steps that the cache can do without. */
static bool succeeded(hearth_error *error) {
    hearth_error_free(error);
    return !error;
}

bool hx_pack_open(const hx_pack *pack, hx_mapping *mapping) {
    hx_arena arena = {0};
    const char *path = path_of(&arena, pack);
    bool sound = path && succeeded(hx_mapping_open(path, HX_MAP_HUGE, mapping)) && mapping->size == pack->size;
    if (sound) {
        pack_header expected = header_of(pack, mapping->identity.modified_ns);
        sound = memcmp(mapping->data, &expected, sizeof expected) == 0;
    }
    if (sound)
        hx_file_touch(path);
    else
        hx_mapping_close(mapping);
    hx_arena_free(&arena);
    return sound;
}

typedef struct cached_file {
    const char *path;
    hx_file_identity identity;
} cached_file;

static int by_latest_use(const void *a, const void *b) {
    int64_t first = ((const cached_file *)a)->identity.changed_ns,
            second = ((const cached_file *)b)->identity.changed_ns;
    return (first < second) - (first > second);
}

/* The folder is the user's choice, and may hold their own files too. */
static bool is_ours(const char *name) {
    return strspn(name, "0123456789abcdef") == 16 && hx_string_starts_with(hx_string_of(name + 16), SUFFIX) &&
           (!name[16 + strlen(SUFFIX)] || hx_string_ends_with(hx_string_of(name), HX_UNFINISHED_SUFFIX));
}

static hearth_error *make_room(hx_arena *arena, const hx_pack *pack) {
    const char **names;
    size_t name_count, count = 0;
    HX_TRY(hx_folder_list(arena, pack->folder, &names, &name_count));
    cached_file *files = hx_arena_alloc(arena, name_count + 1, sizeof *files);
    if (!files)
        return hx_no_memory();
    for (size_t i = 0; i < name_count; i++) {
        files[count].path = is_ours(names[i]) ? hx_path_join(arena, pack->folder, names[i]) : NULL;
        count += files[count].path && succeeded(hx_file_identify(files[count].path, &files[count].identity));
    }
    qsort(files, count, sizeof *files, by_latest_use);
    uint64_t total = pack->size;
    for (size_t i = 0; i < count; i++) {
        total += files[i].identity.size;
        if (total > cache_limit)
            succeeded(hx_file_remove(files[i].path));
    }
    return NULL;
}

static hearth_error *create_in(hx_arena *arena, const hx_pack *pack, hx_new_file **file) {
    if (pack->size > cache_limit)
        return hx_error(HEARTH_SYSTEM, "the weights exceed its limit of %s", hx_format_bytes(cache_limit).text);
    HX_TRY(hx_folder_create(pack->folder));
    HX_TRY(make_room(arena, pack));
    if (hx_folder_free_space(pack->folder) < pack->size + HX_MIN(spare_disk, pack->size))
        return hx_error(HEARTH_SYSTEM, "the disk that holds %s is nearly full", pack->folder);
    const char *path = path_of(arena, pack);
    return path ? hx_new_file_create(path, file) : hx_no_memory();
}

hearth_error *hx_pack_create(const hx_pack *pack, uint8_t header[HX_PACK_HEADER_SIZE], hx_new_file **file) {
    hx_arena arena = {0};
    hearth_error *error = create_in(&arena, pack, file);
    hx_arena_free(&arena);
    if (error)
        return error;
    /* In the past, and on an even second, which every file system can store. */
    pack_header fields = header_of(pack, (hx_wall_clock_ns() / (2 * second_ns) - 1) * 2 * second_ns);
    hx_new_file_set_modified(*file, fields.modified_ns);
    memset(header, 0, HX_PACK_HEADER_SIZE);
    memcpy(header, &fields, sizeof fields);
    return NULL;
}
