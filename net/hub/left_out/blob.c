/* In place of blob.c, which needs libcrypto, in a build without the network. A pull fails before it gets here. */
#include "hub/blob.h"

static hearth_error *refuse(void) {
    return hx_error(HEARTH_NETWORK, "downloading was left out of this build of Hearth");
}

hearth_error *hx_hub_fetch_blob(hx_hub *hub, const hx_hub_snapshot *snapshot, const hx_hub_file *file) {
    (void)hub, (void)snapshot, (void)file;
    return refuse();
}

hearth_error *hx_hub_await_lock(hx_hub *hub, const hx_net_file *lock, bool exclusive, const char *notice) {
    (void)hub, (void)lock, (void)exclusive, (void)notice;
    return refuse();
}
