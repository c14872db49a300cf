/* Builds the graph of any decoder family. */
#ifndef HX_MODELS_BUILDER_H
#define HX_MODELS_BUILDER_H

#include "graph/decoder.h"
#include "models/config.h"

/* Reads the `quantize` option. The graph's weights point into the files. Free the graph after a failure too. */
hearth_error *hx_build_decoder(const hx_model_files *files, const hx_decoder_config *config,
                               const hearth_options *options, hx_decoder *decoder, size_t *parameters);

#endif
