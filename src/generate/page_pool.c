#include "generate/page_pool.h"

enum { SLAB_BYTES = 8 << 20 }; /* a few huge pages */

hx_page_pool hx_page_pool_start(hx_provider *provider, hx_page_kind kind, size_t page_bytes, size_t budget) {
    return (hx_page_pool){provider, kind, page_bytes,
                          .slab_pages = HX_MAX(1, HX_MIN(SLAB_BYTES, budget) / HX_MAX(1, page_bytes))};
}

static hearth_error *allocate_slab(hx_page_pool *pool, size_t first) {
    size_t end = first + pool->slab_pages;
    if (end > INT32_MAX || !HX_RESERVE(pool->addresses, pool->address_capacity, end) ||
        !HX_RESERVE(pool->holders, pool->holder_capacity, end))
        return hx_no_memory();
    const hx_provider_class *calls = pool->provider->calls;
    bool is_on_device = calls->allocate_pages && pool->kind < HX_PAGE_KINDS;
    uint8_t *slab = is_on_device ? calls->allocate_pages(pool->provider, pool->kind, pool->slab_pages)
                                 : calls->allocate(pool->provider, pool->slab_pages * pool->page_bytes);
    if (!slab && is_on_device)
        return hx_error(HEARTH_OUT_OF_MEMORY,
                        "%s has no memory left for the KV cache; if others use the device too, lower `device_memory`",
                        calls->name);
    if (!slab)
        return hx_no_memory();
    for (size_t page = first; page < end; page++) {
        pool->addresses[page] = slab + (page - first) * pool->page_bytes;
        pool->holders[page] = 0;
    }
    pool->count = HX_MAX(pool->count, end);
    return NULL;
}

/* The lowest free page comes first, which lets the higher slabs empty. */
hearth_error *hx_page_take(hx_page_pool *pool, int32_t *page) {
    size_t found = pool->first_unused;
    while (found < pool->count && pool->holders[found])
        found++;
    if (found == pool->count || !pool->addresses[found])
        HX_TRY(allocate_slab(pool, found));
    pool->holders[found] = 1;
    pool->used_count++;
    pool->first_unused = found + 1;
    *page = (int32_t)found;
    return NULL;
}

hearth_error *hx_page_copy(hx_page_pool *pool, int32_t to, int32_t from) {
    return pool->provider->calls->copy(pool->provider, pool->addresses[to], pool->addresses[from], pool->page_bytes);
}

void hx_page_give_back(hx_page_pool *pool, int32_t page) {
    if (--pool->holders[page])
        return;
    pool->used_count--;
    pool->first_unused = HX_MIN(pool->first_unused, (size_t)page);
}

void hx_page_pool_trim(hx_page_pool *pool) {
    for (size_t first = 0; first < pool->count; first += pool->slab_pages) {
        bool wanted = false;
        for (size_t page = first; page < first + pool->slab_pages; page++)
            wanted |= pool->holders[page] > 0;
        if (wanted || !pool->addresses[first])
            continue;
        pool->provider->calls->release(pool->provider, pool->addresses[first], pool->slab_pages * pool->page_bytes);
        for (size_t page = first; page < first + pool->slab_pages; page++)
            pool->addresses[page] = NULL;
    }
}

void hx_page_pool_free(hx_page_pool *pool) {
    hx_page_pool_trim(pool);
    hx_free(pool->addresses);
    hx_free(pool->holders);
    *pool = (hx_page_pool){0};
}
