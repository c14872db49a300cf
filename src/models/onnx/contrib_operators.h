/* ONNX Runtime's own operators, as language models use them. */
#ifndef HX_MODELS_ONNX_CONTRIB_OPERATORS_H
#define HX_MODELS_ONNX_CONTRIB_OPERATORS_H

#include "models/onnx/tensor_steps.h"

void hx_import_matmul_n_bits(hx_import *import);
void hx_import_gather_block_quantized(hx_import *import);
void hx_import_rotary_embedding(hx_import *import);
void hx_import_group_query_attention(hx_import *import);
void hx_import_multi_head_attention(hx_import *import);

#endif
