/* The operators that go between floats and integer codes. */
#ifndef HX_GRAPH_QUANTISED_OPERATORS_H
#define HX_GRAPH_QUANTISED_OPERATORS_H

#include "tensor/coded_row.h"
#include "tensor/tensor.h"

// clang-format off
#define HX_QUANTISED_OPERATORS                                                                                       \
    HX_OP_QUANTISE,         /* x, scale, zero -> x / scale + zero in the zero's type, rounded to even and saturated */ \
    HX_OP_DEQUANTISE,       /* codes, optional scale and zero -> (codes - zero) * scale; I32 without a scale */      \
    HX_OP_DYNAMIC_QUANTISE, /* x -> U8 codes, and the scale and zero that span its values and 0 */                   \
    HX_OP_ADD_CODES,        /* U8 a, b, which broadcast -> the U8 codes of the sum of their values */                \
    HX_OP_CODE_ROWS         /* x, optional I32 offsets of texts -> U8 rows as tensor/coded_row.h has them */
// clang-format on

enum { HX_QUANTISED_VALUES, HX_QUANTISED_SCALE, HX_QUANTISED_ZERO };

typedef struct hx_quantised_attributes {
    /* A scale or zero is one number, a vector along this axis, or of the values' rank and broadcast. */
    int64_t axis;
    /* Of coded rows. With a scale of 0 it is found as for a dynamic quantisation: of each text, or else of all. */
    hx_coding coding;
    hx_coding addends[2]; /* of a sum, whose own is `coding` */
    size_t columns;       /* of the floats that become coded rows */
} hx_quantised_attributes;

/* The shape in which a scale or zero broadcasts to the values. False if there is none. */
bool hx_quantised_parameter_shape(const hx_shape *values, const hx_shape *parameter, int64_t axis, hx_shape *shape);

#endif
