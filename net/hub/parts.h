/* The files that make up a variant, and whether the cache has them all. */
#ifndef HX_NET_HUB_PARTS_H
#define HX_NET_HUB_PARTS_H

#include "hub/variant.h"

typedef struct hx_hub_parts {
    hx_hub_files files;  /* first those that variants share, and last the variant's own file */
    const char *missing; /* a file that is needed and not among the snapshot's, or NULL */
    uint64_t bytes;
} hx_hub_parts;

/* Sharded safetensors are known only once their index is in the cache. */
hx_hub_parts hx_hub_parts_of(hx_hub *hub, const hx_hub_variant *variant);
/* Without the settings and tokenizer files that variants share. */
hx_hub_parts hx_hub_own_parts_of(hx_hub *hub, const hx_hub_variant *variant);
/* All the parts of a variant on the hub, where a missing file is an error. */
hearth_error *hx_hub_require_parts(hx_hub *hub, const hx_hub_variant *variant, hx_hub_parts *parts);
bool hx_hub_is_whole(hx_hub *hub, const hx_hub_variant *variant);
/* Whether another tool cached an embedding model, and never asked for the files that say how it pools. */
bool hx_hub_may_lack_modules(hx_hub *hub, const hx_hub_variant *variant);
/* Drops the variants that are not whole. */
hx_hub_variants hx_hub_keep_whole(hx_hub *hub, hx_hub_variants variants);
/* Its texts last for the call. */
hearth_hub_model hx_hub_describe(hx_hub *hub, const hx_hub_variant *variant);

#endif
