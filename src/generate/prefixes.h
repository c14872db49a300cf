/* Every sequence of one model that holds pages: who may start from whose, and who loses them when memory is short. A
 * shared sequence stays on, ownerless, after its release. The caller does the locking. */
#ifndef HX_GENERATE_PREFIXES_H
#define HX_GENERATE_PREFIXES_H

#include "generate/kv_cache.h"

typedef struct hx_prefixes {
    hx_kv_cache cache;
    hx_sequence *sequences;
    size_t ownerless_bytes; /* the most that those hold, though the latest always stays */
    uint64_t tickets;
} hx_prefixes;

/* Hears that a request has come, on the caller's thread. */
void hx_prefixes_admit(hx_prefixes *prefixes, const hx_request *request);
/* Cuts the request's sequence to what it can reuse, and then gives it the longest start that any other holds. */
void hx_prefixes_align(hx_prefixes *prefixes, hx_request *request);
/* Whether `leader` is about to compute enough of what `request` needs to be worth waiting for. */
bool hx_prefixes_leads(const hx_request *leader, const hx_request *request);
/* Takes pages from others until the request fits. False if it has to wait for an older answer. */
bool hx_prefixes_make_room(hx_prefixes *prefixes, const hx_request *request);
/* Makes the pages and snapshots of a step ready. When the provider runs out before the budget does, it takes pages or
 * has to wait likewise. */
hearth_error *hx_prefixes_extend(hx_prefixes *prefixes, const hx_request *request, size_t end, bool *must_wait);
/* Keeps an ownerless copy of a shared sequence as it is now, unless memory is short. */
void hx_prefixes_remember(hx_prefixes *prefixes, const hx_sequence *sequence);
void hx_prefixes_release(hx_prefixes *prefixes, hx_sequence *sequence);
/* Once every owned sequence is released. */
void hx_prefixes_free(hx_prefixes *prefixes);

#endif
