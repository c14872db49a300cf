/* Prompts' pages on disk, a file each. No failure here fails a request: a page that cannot be read is computed. One
 * thread calls it at a time, but processes may share the folder. */
#ifndef HX_GENERATE_PROMPT_STORE_H
#define HX_GENERATE_PROMPT_STORE_H

#include "base/cache_folder.h"
#include "exec/provider.h"
#include "generate/tier.h"

typedef struct hx_prompt_store {
    hx_cache_folder folder;
    uint64_t key;                  /* of all that the pages' bits depend on, but the tokens and their variant */
    hx_provider *provider;         /* that holds the pages */
    const hearth_options *options; /* for notices */
    bool has_complained;
} hx_prompt_store;

/* Fills the page of the request's sequence at `index`, which is its own. False, with the page unchanged, if the store
 * lacks it. */
bool hx_prompt_store_read(hx_prompt_store *store, const hx_request *request, size_t index, const hx_cache_view *view);
/* Likewise for the recurrent state after whole pages. */
bool hx_prompt_store_has_state(const hx_prompt_store *store, const hx_request *request, size_t length);
bool hx_prompt_store_read_state(hx_prompt_store *store, const hx_request *request, hx_snapshot snapshot,
                                const hx_cache_view *view);
/* Adds the pages that the first `end` tokens fill, and the states at landmarks among them. */
void hx_prompt_store_write(hx_prompt_store *store, hx_request *request, size_t end, const hx_cache_view *view);

#endif
