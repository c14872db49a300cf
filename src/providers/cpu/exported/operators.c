#include "providers/cpu/exported/exported.h"

hx_cpu_operator *const hx_cpu_exported_operators[HX_OP_COUNT] = {
    [HX_OP_ROTARY] = hx_cpu_rotary,
    [HX_OP_GROUP_ATTENTION] = hx_cpu_exported_attention,
    [HX_OP_MULTI_HEAD_ATTENTION] = hx_cpu_exported_attention,
};
