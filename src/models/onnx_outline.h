/* What can be told of an ONNX model without importing its operators, for one that another runtime computes. */
#ifndef HX_MODELS_ONNX_OUTLINE_H
#define HX_MODELS_ONNX_OUTLINE_H

#include "formats/onnx.h"
#include "graph/exported_decoder.h"
#include "graph/port.h"

/* A graph of the model's inputs and outputs, without nodes. Free it after a failure too. */
hearth_error *hx_onnx_outline(const hx_onnx_model *model, hx_ported_graph *outline);

/* These read from the file's nodes what hx_gives_probabilities and hx_find_onnx_decoder read from imported ones. */
bool hx_onnx_gives_probabilities(const hx_onnx_graph *graph, size_t output);
void hx_onnx_complete_decoder(const hx_onnx_graph *graph, hx_exported_decoder *decoder);

/* The elements of its initializers, so packed codes count by the byte, and tables and scales count too. */
size_t hx_onnx_count_parameters(const hx_onnx_graph *graph);
/* In subgraphs and functions too. */
bool hx_onnx_uses(const hx_onnx_model *model, const char *op_type);

#endif
