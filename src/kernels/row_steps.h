/* Puts the steps on one row into the table. The file that includes this first defines them, for its instruction set. */
#ifndef HX_KERNELS_ROW_STEPS_H
#define HX_KERNELS_ROW_STEPS_H

#include "kernels/kernels.h"

static void install_row_steps(hx_kernels *kernels) {
    kernels->add = add;
    kernels->blend = blend;
    kernels->activate[HX_NO_ACTIVATION] = identity;
    kernels->activate[HX_RELU] = relu;
    kernels->activate[HX_SIGMOID] = sigmoid;
    kernels->activate[HX_TANH] = hyperbolic_tangent;
    kernels->activate[HX_SILU] = silu;
    kernels->activate[HX_GELU] = gelu;
    kernels->activate[HX_GELU_TANH] = gelu_tanh;
    kernels->rms_norm = rms_norm;
    kernels->layer_norm = layer_norm;
    kernels->scale = scale_by;
}

#endif
