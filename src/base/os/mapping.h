/* Whole files in memory, and large blocks straight from the system. */
#ifndef HX_BASE_OS_MAPPING_H
#define HX_BASE_OS_MAPPING_H

#include "base/os/file.h"

typedef enum hx_mapping_mode {
    HX_MAP,      /* read-only, paged in on use */
    HX_MAP_HUGE, /* likewise, on huge pages where the system can: for data that is read whole, again and again */
    HX_MAP_COPY  /* a private copy, which later changes to the file cannot reach */
} hx_mapping_mode;

/* A zeroed mapping may be closed. An empty file maps to size 0. */
typedef struct hx_mapping {
    const uint8_t *data;
    size_t size;
    hx_mapping_mode mode;
    hx_file_identity identity;
} hx_mapping;

hearth_error *hx_mapping_open(const char *path, hx_mapping_mode mode, hx_mapping *mapping);
/* Stops counting the pages that hold this range as resident; they come back when read. Leaves a copy alone, and ignores
 * a range that starts elsewhere. */
void hx_mapping_release(const hx_mapping *mapping, const void *start, size_t size);
/* Takes this range of an HX_MAP_HUGE mapping back to small pages, read as they are touched. */
void hx_mapping_expect_sparse(const hx_mapping *mapping, const void *start, size_t size);
void hx_mapping_close(hx_mapping *mapping);

/* Zeroed, page-aligned, and resident only once touched. `huge` asks for huge pages. NULL on failure. */
void *hx_pages_alloc(size_t size, bool huge);
void hx_pages_free(void *pages, size_t size);

#endif
