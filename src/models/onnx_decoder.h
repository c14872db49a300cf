/* Recognises a decoder among imported ONNX graphs. passes/paged.h then tries to move it to the paged tier. */
#ifndef HX_MODELS_ONNX_DECODER_H
#define HX_MODELS_ONNX_DECODER_H

#include "formats/model_files.h"
#include "graph/exported_decoder.h"
#include "graph/port.h"

/* Matches the graph's ports with the names in genai_config.json, or else with the usual ones. Call it after hx_fold.
 * HEARTH_UNSUPPORTED says why the graph is no decoder; it can still run as a session. */
hearth_error *hx_find_onnx_decoder(const hx_model_files *files, hx_ported_graph *ported, hx_exported_decoder *decoder);

#endif
