/* Floats to GGUF's encodings, with searched scales. hx_quantize is the quick, plain rounding used at load. */
#ifndef HX_CONVERT_ENCODE_H
#define HX_CONVERT_ENCODE_H

#include "tensor/type.h"

/* `type` is a float, Q4_0, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K or Q6_K, and `count` a whole number of its blocks. Only the
 * quantised types read `importance`, which is hx_weigh_columns's. False if a value is not finite, or too large for the
 * type. */
bool hx_encode(hx_type type, const float *values, const float *importance, size_t count, uint8_t *data);

#endif
