/* The pages that sequences hold. Several may hold one page, and whoever writes to it first takes a copy. The caller
 * does the locking. */
#ifndef HX_GENERATE_KV_CACHE_H
#define HX_GENERATE_KV_CACHE_H

#include "generate/states.h"

typedef struct hx_kv_cache {
    const hx_page_layout *layout;
    hx_page_pool pools[HX_PAGE_KINDS];
    size_t budget;            /* bytes; SIZE_MAX for none */
    size_t most_window_pages; /* that one sequence holds */
    hx_states states;
} hx_kv_cache;

/* No call of hx_kv_extend goes more than `step_tokens`, or one page, ahead. */
hx_kv_cache hx_kv_start(const hx_page_layout *layout, hx_provider *provider, size_t budget, size_t step_tokens);
/* Once every sequence is cleared. */
void hx_kv_free(hx_kv_cache *cache);
hx_cache_view hx_kv_view(const hx_kv_cache *cache);
/* Gives unused memory back to the provider. */
void hx_kv_trim(hx_kv_cache *cache);

/* What a sequence of this length takes by itself. */
uint64_t hx_kv_bytes_alone(const hx_kv_cache *cache, size_t count);
/* Fails if a sequence of this length exceeds the budget by itself. */
hearth_error *hx_kv_check_fit(const hx_kv_cache *cache, size_t count);
/* Whether the budget lets the sequence grow to `count` tokens beside the others. */
bool hx_kv_has_room(const hx_kv_cache *cache, const hx_sequence *sequence, size_t count);
/* The sequence's bytes, each page's divided among those that hold it. */
size_t hx_kv_share_of(const hx_kv_cache *cache, const hx_sequence *sequence);

/* The longest start of its first `length` tokens from which it can go on: a window may have dropped what that needs,
 * and a recurrent state is there only at snapshots. */
size_t hx_kv_resume_point(const hx_kv_cache *cache, const hx_sequence *sequence, size_t length);
/* Makes the positions from `computed` up to `end` ready to be written, and lets go of those far behind the window. */
hearth_error *hx_kv_extend(hx_kv_cache *cache, hx_sequence *sequence, size_t end);
/* Keeps the first `length` tokens, from which it can resume, and no page beyond them. */
void hx_kv_cut(hx_kv_cache *cache, hx_sequence *sequence, size_t length);
/* Makes the sequence the first `length` tokens of another. False, with nothing changed, without memory. */
bool hx_kv_borrow(hx_kv_cache *cache, hx_sequence *sequence, const hx_sequence *lender, size_t length);
/* Cuts it to nothing and frees its arrays. */
void hx_kv_clear(hx_kv_cache *cache, hx_sequence *sequence);

#endif
