/* The steps of the quantised operators that others share. */
#ifndef HX_MODELS_ONNX_QUANTISED_OPERATORS_H
#define HX_MODELS_ONNX_QUANTISED_OPERATORS_H

#include "models/onnx/tensor_operators.h"

/* The scale and the zero are optional, as for HX_OP_DEQUANTISE. */
hx_value_id hx_emit_dequantise(hx_import *import, hx_value_id codes, hx_value_id scale, hx_value_id zero, int64_t axis);
/* A matrix product in floats, plus an optional bias. Each side is its codes, scale and optional zero. */
hx_value_id hx_emit_scaled_product(hx_import *import, const hx_value_id a[3], const hx_value_id b[3], hx_value_id bias);

#endif
