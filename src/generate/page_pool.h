/* The pages of one model's KV cache. They come from the provider in slabs, as they are needed, so memory follows the
 * tokens in use and not the model's context length. The caller does the locking. */
#ifndef HX_GENERATE_PAGE_POOL_H
#define HX_GENERATE_PAGE_POOL_H

#include "exec/provider.h"

typedef struct hx_page_pool {
    hx_provider *provider;
    hx_page_kind kind; /* HX_PAGE_KINDS for recurrent states */
    size_t page_bytes, slab_pages;
    uint8_t **addresses; /* by page; NULL while its slab is not allocated */
    uint32_t *holders;
    size_t count, address_capacity, holder_capacity;
    size_t used_count;
    size_t first_unused; /* no page below it is free */
} hx_page_pool;

/* The budget only sizes the slabs: the caller keeps to it. */
hx_page_pool hx_page_pool_start(hx_provider *provider, hx_page_kind kind, size_t page_bytes, size_t budget);
/* With one holder. */
hearth_error *hx_page_take(hx_page_pool *pool, int32_t *page);
hearth_error *hx_page_copy(hx_page_pool *pool, int32_t to, int32_t from);
/* It is free once its last holder has. */
void hx_page_give_back(hx_page_pool *pool, int32_t page);
/* Returns the slabs that nobody uses to the provider. Addresses of pages in use stay as they are. */
void hx_page_pool_trim(hx_page_pool *pool);
/* Once every page is back. */
void hx_page_pool_free(hx_page_pool *pool);

#endif
