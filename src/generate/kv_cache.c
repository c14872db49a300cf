#include "generate/kv_cache.h"

#include <string.h>

#include "base/number.h"

/* Positions kept behind the window, so that a short rewind or a rejected draft does not start the sequence anew. */
enum { WINDOW_MARGIN = 128 };

static size_t pages_for(size_t positions) {
    return hx_divide_up(positions, HX_PAGE_POSITIONS);
}

hx_kv_cache hx_kv_start(const hx_page_layout *layout, hx_provider *provider, size_t budget, size_t step_tokens) {
    size_t span = layout->window + WINDOW_MARGIN + HX_MAX(step_tokens, HX_PAGE_POSITIONS);
    hx_kv_cache cache = {layout, .budget = budget, .most_window_pages = pages_for(span) + 1};
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        cache.pools[kind] = hx_page_pool_start(provider, (hx_page_kind)kind, layout->kind_bytes[kind], budget);
    cache.states = hx_states_start(provider, layout->state_bytes, budget);
    return cache;
}

void hx_kv_free(hx_kv_cache *cache) {
    hx_page_pool_free(&cache->states.pool);
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        hx_page_pool_free(&cache->pools[kind]);
}

hx_cache_view hx_kv_view(const hx_kv_cache *cache) {
    hx_cache_view view = {.layout = cache->layout, .states = cache->states.pool.addresses};
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        view.addresses[kind] = cache->pools[kind].addresses;
    return view;
}

void hx_kv_trim(hx_kv_cache *cache) {
    hx_page_pool_trim(&cache->states.pool);
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        hx_page_pool_trim(&cache->pools[kind]);
}

/* ---- The budget ---- */

static size_t most_pages(const hx_kv_cache *cache, size_t kind, size_t count) {
    return HX_MIN(pages_for(count), kind == HX_WINDOW_PAGE ? cache->most_window_pages : SIZE_MAX);
}

uint64_t hx_kv_bytes_alone(const hx_kv_cache *cache, size_t count) {
    uint64_t bytes = (uint64_t)cache->states.most * cache->layout->state_bytes;
    for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
        bytes += (uint64_t)most_pages(cache, kind, count) * cache->pools[kind].page_bytes;
    return bytes;
}

hearth_error *hx_kv_check_fit(const hx_kv_cache *cache, size_t count) {
    if (hx_kv_bytes_alone(cache, count) <= cache->budget)
        return NULL;
    size_t room = 0;
    while (hx_kv_bytes_alone(cache, room + HX_PAGE_POSITIONS) <= cache->budget)
        room += HX_PAGE_POSITIONS;
    return hx_error(HEARTH_OUT_OF_MEMORY,
                    "%zu tokens need %s of KV cache, but the memory budget leaves room for %zu tokens; raise `memory` "
                    "or `device_memory`, or shorten the text",
                    count, hx_format_bytes(hx_kv_bytes_alone(cache, count)).text, room);
}

static size_t holders_of(const hx_kv_cache *cache, const hx_sequence *sequence, size_t index, size_t kind) {
    int32_t page = sequence->pages[index][kind];
    return page == HX_NO_PAGE ? 0 : cache->pools[kind].holders[page];
}

static size_t missing_pages(const hx_kv_cache *cache, const hx_sequence *sequence, size_t kind, size_t count) {
    size_t own = 0, ready = sequence->computed / HX_PAGE_POSITIONS;
    for (size_t i = 0; i < sequence->page_count; i++)
        own += holders_of(cache, sequence, i, kind) == 1;
    ready += ready < sequence->page_count && holders_of(cache, sequence, ready, kind) == 1;
    size_t most = most_pages(cache, kind, count);
    return HX_MIN(pages_for(count) - ready, most - HX_MIN(own, most));
}

bool hx_kv_has_room(const hx_kv_cache *cache, const hx_sequence *sequence, size_t count) {
    uint64_t bytes = hx_states_bytes_with(&cache->states, sequence);
    for (size_t kind = 0; kind < HX_PAGE_KINDS && cache->budget != SIZE_MAX; kind++) {
        const hx_page_pool *pool = &cache->pools[kind];
        bytes += (uint64_t)(pool->used_count + missing_pages(cache, sequence, kind, count)) * pool->page_bytes;
    }
    return bytes <= cache->budget;
}

size_t hx_kv_share_of(const hx_kv_cache *cache, const hx_sequence *sequence) {
    size_t bytes = hx_states_share_of(&cache->states, sequence);
    for (size_t i = 0; i < sequence->page_count; i++)
        for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++) {
            size_t holders = holders_of(cache, sequence, i, kind);
            bytes += holders ? cache->pools[kind].page_bytes / holders : 0;
        }
    return bytes;
}

/* ---- A sequence's pages ---- */

static size_t first_page_seen(size_t position, size_t window) {
    return position >= window ? (position + 1 - window) / HX_PAGE_POSITIONS : 0;
}

size_t hx_kv_resume_point(const hx_kv_cache *cache, const hx_sequence *sequence, size_t length) {
    length = hx_states_resume_point(&cache->states, sequence, length);
    return sequence->first_window_page <= first_page_seen(length, cache->layout->window) ? length : 0;
}

static void let_go(hx_kv_cache *cache, hx_sequence *sequence, size_t index, size_t kind) {
    if (sequence->pages[index][kind] != HX_NO_PAGE)
        hx_page_give_back(&cache->pools[kind], sequence->pages[index][kind]);
    sequence->pages[index][kind] = HX_NO_PAGE;
}

static void slide_window(hx_kv_cache *cache, hx_sequence *sequence) {
    size_t window = cache->layout->window;
    while (window && sequence->first_window_page < first_page_seen(sequence->computed, window + WINDOW_MARGIN))
        let_go(cache, sequence, sequence->first_window_page++, HX_WINDOW_PAGE);
}

static hearth_error *make_own(hx_kv_cache *cache, hx_sequence *sequence, size_t index, size_t kind) {
    hx_page_pool *pool = &cache->pools[kind];
    size_t holders = holders_of(cache, sequence, index, kind);
    int32_t page;
    if (!pool->page_bytes || holders == 1)
        return NULL;
    HX_TRY(hx_page_take(pool, &page));
    hearth_error *error = holders ? hx_page_copy(pool, page, sequence->pages[index][kind]) : NULL;
    if (error) {
        hx_page_give_back(pool, page);
        return error;
    }
    let_go(cache, sequence, index, kind);
    sequence->pages[index][kind] = page;
    return NULL;
}

static bool reserve(hx_sequence *sequence, size_t length) {
    return HX_RESERVE(sequence->tokens, sequence->token_capacity, length) &&
           HX_RESERVE(sequence->pages, sequence->page_capacity, pages_for(length));
}

hearth_error *hx_kv_extend(hx_kv_cache *cache, hx_sequence *sequence, size_t end) {
    if (!reserve(sequence, end))
        return hx_no_memory();
    slide_window(cache, sequence);
    for (; sequence->page_count < pages_for(end); sequence->page_count++)
        for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
            sequence->pages[sequence->page_count][kind] = HX_NO_PAGE;
    for (size_t i = sequence->computed / HX_PAGE_POSITIONS; i < pages_for(end); i++)
        for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
            HX_TRY(make_own(cache, sequence, i, kind));
    return NULL;
}

void hx_kv_cut(hx_kv_cache *cache, hx_sequence *sequence, size_t length) {
    for (; sequence->page_count > pages_for(length); sequence->page_count--)
        for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
            let_go(cache, sequence, sequence->page_count - 1, kind);
    hx_states_cut(&cache->states, sequence, length);
    sequence->computed = length;
    if (!length)
        sequence->first_window_page = 0;
}

bool hx_kv_borrow(hx_kv_cache *cache, hx_sequence *sequence, const hx_sequence *lender, size_t length) {
    if (!reserve(sequence, length))
        return false;
    hx_kv_cut(cache, sequence, 0);
    sequence->computed = length;
    sequence->variant = lender->variant;
    sequence->page_count = pages_for(length);
    sequence->first_window_page = lender->first_window_page;
    memcpy(sequence->tokens, lender->tokens, length * sizeof *sequence->tokens);
    memcpy(sequence->pages, lender->pages, sequence->page_count * sizeof *sequence->pages);
    for (size_t i = 0; i < sequence->page_count; i++)
        for (size_t kind = 0; kind < HX_PAGE_KINDS; kind++)
            if (sequence->pages[i][kind] != HX_NO_PAGE)
                cache->pools[kind].holders[sequence->pages[i][kind]]++;
    hx_states_borrow(&cache->states, sequence, lender, length);
    slide_window(cache, sequence);
    return true;
}

void hx_kv_clear(hx_kv_cache *cache, hx_sequence *sequence) {
    hx_kv_cut(cache, sequence, 0);
    hx_free(sequence->tokens);
    hx_free(sequence->pages);
}
