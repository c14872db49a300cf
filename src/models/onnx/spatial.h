/* ONNX's convolutions and pooling. Each moves its channels last and back; a pass then drops most of those moves. */
#ifndef HX_MODELS_ONNX_SPATIAL_H
#define HX_MODELS_ONNX_SPATIAL_H

#include "models/onnx/tensor_steps.h"

hx_onnx_importer hx_onnx_conv, hx_onnx_conv_integer, hx_onnx_q_linear_conv, hx_onnx_conv_transpose;

/* From the node's attributes, in the graph's arena. NULL after a failure. */
hx_window *hx_import_window(hx_import *import);

static inline hx_value_id hx_emit_channels_last(hx_import *import, hx_value_id x) {
    return hx_import_emit(import, HX_OP_CHANNELS_LAST, HX_INPUTS(x), HX_NO_ATTRIBUTES);
}

static inline hx_value_id hx_emit_channels_first(hx_import *import, hx_value_id x) {
    return hx_import_emit(import, HX_OP_CHANNELS_FIRST, HX_INPUTS(x), HX_NO_ATTRIBUTES);
}

static inline hx_value_id hx_emit_reshaped(hx_import *import, hx_value_id x, const int64_t *sizes, size_t rank) {
    return hx_import_emit(import, HX_OP_RESHAPE, HX_INPUTS(x, hx_import_add_ints(import, sizes, rank)),
                          HX_NO_ATTRIBUTES);
}

#endif
