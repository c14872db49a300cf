/* ONNX Runtime's own operators, as language models use them. */
#ifndef HX_MODELS_ONNX_CONTRIB_OPERATORS_H
#define HX_MODELS_ONNX_CONTRIB_OPERATORS_H

#include "models/onnx/importer.h"

void hx_import_matmul_n_bits(hx_import *import);
void hx_import_gather_block_quantized(hx_import *import);
void hx_import_rotary_embedding(hx_import *import);
void hx_import_group_query_attention(hx_import *import);
void hx_import_multi_head_attention(hx_import *import);

/* Fails if the node uses what Hearth lacks. */
void hx_import_lack(hx_import *import, bool is_used, const char *feature);
/* `addend` may be absent. */
hx_value_id hx_import_plus(hx_import *import, hx_value_id x, hx_value_id addend);

#endif
