#include "tensor/type.h"

static const hx_type_info types[HX_TYPE_COUNT] = {
    [HX_NO_TYPE] = {"none", 1, 0}, [HX_F32] = {"F32", 1, 4},       [HX_F16] = {"F16", 1, 2},
    [HX_BF16] = {"BF16", 1, 2},    [HX_I32] = {"I32", 1, 4},       [HX_Q4_0] = {"Q4_0", 32, 18},
    [HX_Q8_0] = {"Q8_0", 32, 34},  [HX_Q6_K] = {"Q6_K", 256, 210},
};

const hx_type_info *hx_type_info_of(hx_type type) {
    return &types[type];
}
