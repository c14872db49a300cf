/* One layer of attention and a dynamically quantised product, spelled out as exporters do. */
#ifndef TESTS_SUPPORT_TINY_ONNX_ENCODER_H
#define TESTS_SUPPORT_TINY_ONNX_ENCODER_H

#include "base/text.h"

enum { ENCODER_TOKENS = 4, ENCODER_WIDTH = 8 };

/* input_ids and attention_mask -> states, and before the product heads, both [batch, tokens, ENCODER_WIDTH]. */
hx_buffer tiny_onnx_encoder(void);

#endif
