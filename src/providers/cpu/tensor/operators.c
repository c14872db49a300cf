#include "providers/cpu/cpu.h"

hx_cpu_operator *const hx_cpu_tensor_operators[HX_OP_COUNT] = {0};
