/* From an ONNX file to a graph that is ready for a provider. */
#ifndef HX_API_ONNX_GRAPH_H
#define HX_API_ONNX_GRAPH_H

#include "api/model.h"

/* Finds the ports and whether it is a decoder, and gives the model its paged graph or else the one as exported. */
hearth_error *hx_read_onnx_graph(hearth_model *model);
/* Imports a paged model again, into `as_exported`. */
hearth_error *hx_reread_onnx_graph(hearth_model *model);

#endif
