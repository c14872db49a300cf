#include "providers/cpu/pack_cache.h"

#include <string.h>

#include "base/cache_folder.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/os/machine.h"

static const uint64_t cache_limit = (uint64_t)16 << 30;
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

static hx_cache_folder folder_of(const hx_pack *pack) {
    return (hx_cache_folder){pack->folder, HX_PACK_SUFFIX, cache_limit, false};
}

static const char *path_of(hx_arena *arena, const hx_pack *pack) {
    hx_cache_folder folder = folder_of(pack);
    return hx_cache_folder_path(arena, &folder, pack->key);
}

bool hx_pack_open(const hx_pack *pack, hx_mapping *mapping) {
    hx_arena arena = {0};
    const char *path = path_of(&arena, pack);
    bool sound = path && hx_error_ignore(hx_mapping_open(path, HX_MAP_HUGE, mapping)) && mapping->size == pack->size;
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

static hearth_error *create_in(hx_arena *arena, const hx_pack *pack, hx_new_file **file) {
    if (pack->size > cache_limit)
        return hx_error(HEARTH_SYSTEM, "the weights exceed its limit of %s", hx_format_bytes(cache_limit).text);
    hx_cache_folder folder = folder_of(pack);
    HX_TRY(hx_cache_folder_make_room(&folder, pack->size));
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

static void save_next_part(hx_pack_saver *saver) {
    size_t size = HX_MIN(HX_PACK_WRITE_STEP, saver->size - saver->written);
    /* Committing reports a failure again. */
    bool is_written = hx_error_ignore(hx_new_file_write(saver->file, saver->data + saver->written, size));
    saver->written += size;
    if (is_written && saver->written < saver->size)
        return;
    saver->error = hx_new_file_commit(saver->file);
    saver->file = NULL;
}

static void save_in_background(void *argument) {
    hx_pack_saver *saver = argument;
    hx_thread_give_way();
    while (saver->file && !atomic_load(&saver->is_awaited))
        save_next_part(saver);
}

void hx_pack_start_saving(hx_pack_saver *saver, hx_new_file *file, const uint8_t *data, size_t size) {
    *saver = (hx_pack_saver){.file = file, .data = data, .size = size};
    /* Without a thread, finishing does it all. */
    hx_error_ignore(hx_thread_start(save_in_background, saver, &saver->thread));
}

hearth_error *hx_pack_finish_saving(hx_pack_saver *saver) {
    atomic_store(&saver->is_awaited, true);
    if (saver->thread)
        hx_thread_join(saver->thread);
    while (saver->file)
        save_next_part(saver);
    return saver->error;
}
