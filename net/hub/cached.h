/* What the cache holds for a name. */
#ifndef HX_NET_HUB_CACHED_H
#define HX_NET_HUB_CACHED_H

#include "hub/name.h"
#include "hub/parts.h"

typedef struct hx_hub_cached {
    hx_hub_snapshot *snapshots; /* all of the repository's */
    size_t count;
    const hx_hub_snapshot *current; /* the one that the name's revision means; may be NULL */
    /* Those to look in, in order: the current one and, if the name has no revision, those that no branch names. */
    const hx_hub_snapshot **candidates;
    size_t candidate_count;
} hx_hub_cached;

hx_hub_cached hx_hub_read_cached(hx_hub *hub, const hx_hub_name *name);
/* The names of the repository's whole variants, for a message; "" if there are none. */
const char *hx_hub_cached_names(hx_hub *hub, const hx_hub_cached *cached);

#endif
