/* A stand-in for a variant that is not downloaded: in a temporary folder, sparse files of the right sizes that hold the
 * headers and no weights. It can be inspected as the real one would be. */
#ifndef HX_NET_HUB_HEADERS_H
#define HX_NET_HUB_HEADERS_H

#include "hub/parts.h"

/* From here on the call's cache is the temporary folder. */
hearth_error *hx_hub_fetch_headers(hx_hub *hub, const hx_hub_variant *variant);
/* Removes the folder, if there is one. Takes the error over, and leaves the folder out of its message. */
hearth_error *hx_hub_drop_headers(hx_hub *hub, const hearth_hub_model *model, hearth_error *error);

#endif
