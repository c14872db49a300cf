/* Two small ONNX models whose results a test can work out. Free each buffer once its model is freed. */
#ifndef TESTS_SUPPORT_TINY_ONNX_H
#define TESTS_SUPPORT_TINY_ONNX_H

#include "base/text.h"

enum { COUNTER_VOCABULARY = 8 };

/* a and b, float32 [batch, 2], and words, string [count] -> sum = a + b, and twice, the words two times over. */
hx_buffer tiny_onnx_adder(void);
/* A decoder with a past and positions, for one sequence. A token's logit is three times how often it has come. */
hx_buffer tiny_onnx_counter(void);

#endif
