#include "graph/operator_info.h"

const hx_operator_info hx_ml_operators[HX_OP_COUNT] = {{0}};
