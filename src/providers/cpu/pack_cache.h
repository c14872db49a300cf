/* Packed weights on disk, to be mapped at the next start. A pack is named after its key, which covers all that its
 * bytes depend on, so it is never stale; it may be deleted at any time. */
#ifndef HX_PROVIDERS_CPU_PACK_CACHE_H
#define HX_PROVIDERS_CPU_PACK_CACHE_H

#include "base/os/mapping.h"

/* A pack starts with a header of this size, which counts in `size`. */
enum { HX_PACK_HEADER_SIZE = 64 };

typedef struct hx_pack {
    const char *folder;
    uint64_t key;
    size_t size;
} hx_pack;

/* False if there is no such pack, or it is not as it was written. */
bool hx_pack_open(const hx_pack *pack, hx_mapping *mapping);

/* Makes room by removing the least recently used packs, creates the file and fills in its header, for the caller to
 * write first. */
hearth_error *hx_pack_create(const hx_pack *pack, uint8_t header[HX_PACK_HEADER_SIZE], hx_new_file **file);

#endif
