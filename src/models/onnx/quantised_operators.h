/* The step of the quantised operators that convolutions share. */
#ifndef HX_MODELS_ONNX_QUANTISED_OPERATORS_H
#define HX_MODELS_ONNX_QUANTISED_OPERATORS_H

#include "models/onnx/tensor_steps.h"

/* The scale and the zero are optional, as for HX_OP_DEQUANTISE. */
hx_value_id hx_emit_dequantise(hx_import *import, hx_value_id codes, hx_value_id scale, hx_value_id zero, int64_t axis);

#endif
