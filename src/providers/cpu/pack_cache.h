/* Packed weights on disk, to be mapped at the next start. A pack is named after its key, which covers all that its
 * bytes depend on, so it is never stale; it may be deleted at any time. */
#ifndef HX_PROVIDERS_CPU_PACK_CACHE_H
#define HX_PROVIDERS_CPU_PACK_CACHE_H

#include <stdatomic.h>

#include "base/os/mapping.h"
#include "base/os/thread.h"

/* A pack starts with a header of this size, which counts in `size`. */
enum { HX_PACK_HEADER_SIZE = 64 };
/* A file that was written in such steps can be mapped on huge pages. */
enum { HX_PACK_WRITE_STEP = 2 << 20 };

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

/* Writes and commits a created pack on a thread of its own, so that the first answer does not wait for the disk. */
typedef struct hx_pack_saver {
    hx_thread *thread;
    hx_new_file *file;
    const uint8_t *data;
    size_t size, written;
    atomic_bool is_awaited; /* then the waiting thread does the rest, since the other gives way to everything */
    hearth_error *error;
} hx_pack_saver;

/* Takes the file. The saver and the data must stay until hx_pack_finish_saving. */
void hx_pack_start_saving(hx_pack_saver *saver, hx_new_file *file, const uint8_t *data, size_t size);
/* Completes it, once, and tells how it went. It takes a zeroed saver too. */
hearth_error *hx_pack_finish_saving(hx_pack_saver *saver);

#endif
