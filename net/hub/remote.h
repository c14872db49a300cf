/* The hub's routes, with retries, and its refusals put into words. */
#ifndef HX_NET_HUB_REMOTE_H
#define HX_NET_HUB_REMOTE_H

#include "hub/name.h"
#include "hub/snapshot.h"

/* Connects, and asks which commit the name means now and what files that has. */
hearth_error *hx_hub_ask_snapshot(hx_hub *hub, const hx_hub_name *name, hx_hub_snapshot *snapshot);
/* Fills the sink, from what it holds, up to its end or the file's. */
hearth_error *hx_hub_get_file(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file,
                              hx_http_sink *sink);

#endif
