/* The generic tensor operators. They take any element type that makes sense, and broadcast as NumPy does. A negative
 * axis or index counts from the end. Shapes, axes and indices given as inputs are I32 or I64. */
#ifndef HX_GRAPH_TENSOR_OPERATORS_H
#define HX_GRAPH_TENSOR_OPERATORS_H

#include "tensor/type.h"

// clang-format off
#define HX_TENSOR_OPERATORS                                                                                 \
    HX_OP_UNARY,     /* x */                                                                                \
    HX_OP_BINARY,    /* a, b of one type; the exponent of a power may have another */                       \
    HX_OP_WHERE,     /* condition, a, b */                                                                  \
    HX_OP_CAST,      /* x */                                                                                \
    HX_OP_IDENTITY,  /* x */                                                                                \
    HX_OP_RESHAPE,   /* x, shape: -1 takes what is left, and 0 keeps a dimension unless `allow_zero` */     \
    HX_OP_FLATTEN,   /* x -> a matrix, split before `axis` */                                               \
    HX_OP_SQUEEZE,   /* x, optional axes */                                                                 \
    HX_OP_UNSQUEEZE, /* x, axes */                                                                          \
    HX_OP_SHAPE,     /* x -> I64 [rank] */                                                                  \
    HX_OP_TRANSPOSE, /* x, optional permutation */                                                          \
    HX_OP_CONCAT,    /* any number of tensors, along `axis` */                                              \
    HX_OP_SPLIT,     /* x, optional sizes -> its parts along `axis` */                                      \
    HX_OP_SLICE,     /* x, starts, ends, optional axes, optional steps */                                   \
    HX_OP_GATHER,    /* x, indices along `axis` */                                                          \
    HX_OP_EXPAND,    /* x, shape */                                                                         \
    HX_OP_REDUCE,    /* x, optional axes: all of them when absent or empty */                               \
    HX_OP_SOFTMAX,   /* x along `axis` */                                                                   \
    HX_OP_MATMUL,    /* a, b: NumPy's matmul of two tensors that both vary */                               \
    HX_OP_LAYER_NORM /* x, scale, optional bias: over the dimensions from `axis` on */
// clang-format on

typedef enum hx_unary { HX_NEGATE, HX_SQRT, HX_RECIPROCAL, HX_EXP, HX_ERF, HX_NOT } hx_unary;

typedef enum hx_binary {
    HX_ADD,
    HX_SUBTRACT,
    HX_MULTIPLY,
    HX_DIVIDE,
    HX_POWER,
    HX_EQUAL,
    HX_LESS,
    HX_GREATER
} hx_binary;

typedef enum hx_reduction { HX_SUM, HX_MEAN } hx_reduction;

typedef union hx_tensor_attributes {
    struct {
        hx_unary function;
        float alpha, beta;
    } unary;
    hx_binary binary;
    hx_type cast_to;
    bool allow_zero;
    int64_t axis;
    struct {
        hx_reduction function;
        bool keep_dims;
    } reduce;
    struct {
        int64_t axis;
        float epsilon;
    } layer_norm;
} hx_tensor_attributes;

#endif
