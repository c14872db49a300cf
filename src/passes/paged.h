/* Turns an exported decoder into one that attends over the paged cache. */
#ifndef HX_PASSES_PAGED_H
#define HX_PASSES_PAGED_H

#include "graph/decoder.h"
#include "graph/exported_decoder.h"

/* Takes a graph after hx_fold and before hx_fuse. On success the graph has moved into `decoder`, ready for
 * hx_fuse, and is left empty. HEARTH_UNSUPPORTED says why it has to run as exported, and leaves it as it was. */
hearth_error *hx_page_decoder(hx_graph *graph, const hx_exported_decoder *exported, hx_decoder *decoder);

#endif
