/* The `quantize` option. */
#ifndef HX_MODELS_QUANTIZE_H
#define HX_MODELS_QUANTIZE_H

#include "graph/graph.h"

/* HX_NO_TYPE unless the options ask for one. */
hx_type hx_quantize_type(const hearth_options *options);
/* Marks the float weights of an imported graph, and returns whether there were any. Those with a row for each of a
 * decoder's `vocabulary` tokens get Q8_0, as the output layer of a built decoder does. */
bool hx_quantize_weights(hx_graph *graph, hx_type type, size_t vocabulary);
void hx_notice_nothing_quantized(const hearth_options *options);

#endif
