/* MLX stores a quantised matrix as three tensors: X.weight, X.scales and X.biases. */
#ifndef HX_FORMATS_MLX_H
#define HX_FORMATS_MLX_H

#include "base/json.h"
#include "formats/tensor_index.h"

/* The settings in a config.json; NULL unless MLX quantised the model. */
const hx_json *hx_mlx_quantisation(const hx_json *config);
/* Gives each X.weight its real shape, its type and its planes. */
hearth_error *hx_mlx_join_tensors(const hx_json *quantisation, hx_tensor_index *index);

#endif
