#include "tensor/type.h"

#include "base/text.h"

static const hx_type_info types[HX_TYPE_COUNT] = {
    [HX_NO_TYPE] = {"none", 1, 0},
    [HX_F32] = {"F32", 1, 4},
    [HX_F16] = {"F16", 1, 2},
    [HX_BF16] = {"BF16", 1, 2},
    [HX_F64] = {"F64", 1, 8},
    [HX_I8] = {"I8", 1, 1},
    [HX_I16] = {"I16", 1, 2},
    [HX_I32] = {"I32", 1, 4},
    [HX_I64] = {"I64", 1, 8},
    [HX_U8] = {"U8", 1, 1},
    [HX_U16] = {"U16", 1, 2},
    [HX_U32] = {"U32", 1, 4},
    [HX_U64] = {"U64", 1, 8},
    [HX_BOOL] = {"BOOL", 1, 1},
    [HX_STRING] = {"STRING", 1, sizeof(hx_string)},
    [HX_Q4_0] = {"Q4_0", 32, 18},
    [HX_Q8_0] = {"Q8_0", 32, 34},
    [HX_Q6_K] = {"Q6_K", 256, 210},
    [HX_INT4] = {"INT4", 32, 20},
    [HX_INT4_ZERO] = {"INT4_ZERO", 32, 21},
    [HX_INT4_ZERO_16] = {"INT4_ZERO_16", 32, 26},
    [HX_INT8_ZERO] = {"INT8_ZERO", 32, 37},
    [HX_INT8_ZERO_16] = {"INT8_ZERO_16", 32, 42},
};

const hx_type_info *hx_type_info_of(hx_type type) {
    return &types[type];
}
