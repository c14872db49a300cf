/* Recognises an ONNX graph that takes a text's tokens and gives their states, or one row for the text. */
#ifndef HX_MODELS_ONNX_ENCODER_H
#define HX_MODELS_ONNX_ENCODER_H

#include "formats/model_files.h"
#include "graph/encoder.h"
#include "graph/port.h"

/* Gives `encoder` all but a graph. HEARTH_UNSUPPORTED says why it is none. */
hearth_error *hx_find_onnx_encoder(const hx_model_files *files, const hx_ported_graph *ported,
                                   hx_exported_encoder *roles, hx_encoder *encoder);

#endif
