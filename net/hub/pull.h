/* Brings one variant into the cache. */
#ifndef HX_NET_HUB_PULL_H
#define HX_NET_HUB_PULL_H

#include "hub/parts.h"

/* `variant` is of the hub's snapshot; `previous`, which may be NULL, is the one that its revision meant until now.
 * Writes nothing if the cache is up to date. */
hearth_error *hx_hub_pull(hx_hub *hub, const hx_hub_variant *variant, const hx_hub_snapshot *previous);

#endif
