/* A folder of files that may go at any time. It is the user's choice and may hold their own files too, so only names of
 * 16 hexadecimal digits and the suffix count. */
#ifndef HX_BASE_CACHE_FOLDER_H
#define HX_BASE_CACHE_FOLDER_H

#include "base/os/file.h"

#define HX_PACK_SUFFIX ".pack"
#define HX_PROMPT_STORE_SUFFIX ".kv"

typedef struct hx_cache_folder {
    const char *path, *suffix;
    uint64_t limit; /* bytes */
    bool is_private;
} hx_cache_folder;

bool hx_is_cache_file(const char *name, const char *suffix);
/* NULL without memory. */
const char *hx_cache_folder_path(hx_arena *arena, const hx_cache_folder *folder, uint64_t name);
/* Creates the folder, and removes the least recently used files until `size` more bytes are within the limit. Of files
 * used together the higher names go first. Fails if the disk is nearly full. */
hearth_error *hx_cache_folder_make_room(const hx_cache_folder *folder, uint64_t size);

#endif
