#ifndef HX_TENSOR_ACTIVATION_H
#define HX_TENSOR_ACTIVATION_H

/* The functions that have tuned kernels, and that a linear node can apply to its result. */
typedef enum hx_activation {
    HX_NO_ACTIVATION,
    HX_RELU,
    HX_SIGMOID,
    HX_TANH,
    HX_SILU,
    HX_GELU,
    HX_GELU_TANH,
    HX_ACTIVATION_COUNT
} hx_activation;

#endif
