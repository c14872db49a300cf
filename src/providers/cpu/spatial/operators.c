#include "providers/cpu/spatial/spatial.h"

hx_cpu_operator *const hx_cpu_spatial_operators[HX_OP_COUNT] = {
    [HX_OP_CHANNELS_LAST] = hx_cpu_move_channels,
    [HX_OP_CHANNELS_FIRST] = hx_cpu_move_channels,
    [HX_OP_CONV] = hx_cpu_conv,
    [HX_OP_OVERLAP_ADD] = hx_cpu_overlap_add,
    [HX_OP_POOL] = hx_cpu_pool_windows,
};
