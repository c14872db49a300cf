/* Weight encodings row by row, with the plain conversions that define their values. A block may sit at any address. */
#ifndef HX_TENSOR_ENCODING_H
#define HX_TENSOR_ENCODING_H

#include "tensor/code_format.h"

/* One element of an F32, F16 or BF16 array. */
float hx_float_at(hx_type type, const void *array, size_t index);
/* The same, or of the U8 scales of an hx_code_format. */
float hx_scale_at(hx_type type, const void *array, size_t index);
/* `count` is a whole number of blocks. */
void hx_dequantize(hx_type type, const void *data, size_t count, float *values);
/* To Q4_0 or Q8_0, with GGUF's reference rounding. */
void hx_quantize(hx_type type, const float *values, size_t count, void *data);

#endif
