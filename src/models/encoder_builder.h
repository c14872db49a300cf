/* Builds the graph of any encoder family. */
#ifndef HX_MODELS_ENCODER_BUILDER_H
#define HX_MODELS_ENCODER_BUILDER_H

#include "graph/encoder.h"
#include "models/encoder_config.h"

/* Reads the `quantize` option. The graph's weights point into the files. Free the graph after a failure too. */
hearth_error *hx_build_encoder(const hx_model_files *files, const hx_encoder_config *config,
                               const hearth_options *options, hx_encoder *encoder, size_t *parameters);

#endif
