#include "providers/cpu/cpu.h"

hx_cpu_operator *const hx_cpu_exported_operators[HX_OP_COUNT] = {0};
