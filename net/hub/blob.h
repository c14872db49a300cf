/* One file's download: locked, resumed, hashed, and only then given its name. */
#ifndef HX_NET_HUB_BLOB_H
#define HX_NET_HUB_BLOB_H

#include "hub/snapshot.h"

/* Adds the file's size to the progress as it comes. */
hearth_error *hx_hub_fetch_blob(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file);
/* Waits for as long as another process holds the lock, and says so with `notice`. */
hearth_error *hx_hub_await_lock(hx_hub *hub, const hx_net_file *lock, bool exclusive, const char *notice);

#endif
