/* The generic tensor operators. They take any element type that makes sense, and broadcast as NumPy does. A negative
 * axis or index counts from the end. Shapes, axes and indices given as inputs are I32 or I64. Integers wrap around. */
#ifndef HX_GRAPH_TENSOR_OPERATORS_H
#define HX_GRAPH_TENSOR_OPERATORS_H

#include "tensor/type.h"

// clang-format off
#define HX_TENSOR_OPERATORS                                                                                          \
    HX_OP_UNARY,            /* x */                                                                                  \
    HX_OP_BINARY,           /* a, b of one type; the exponent of a power may have another */                         \
    HX_OP_WHERE,            /* condition, a, b */                                                                    \
    HX_OP_CAST,             /* x, optionally a tensor whose type replaces `cast_to`; floats saturate to integers */  \
    HX_OP_IDENTITY,         /* x */                                                                                  \
    HX_OP_BIT_CAST,         /* x -> its bytes as `cast_to`, which is as wide */                                      \
    HX_OP_RESHAPE,          /* x, shape: -1 takes what is left, and 0 keeps a dimension unless `allow_zero` */       \
    HX_OP_FLATTEN,          /* x -> a matrix, split before `axis` */                                                 \
    HX_OP_SQUEEZE,          /* x, optional axes */                                                                   \
    HX_OP_UNSQUEEZE,        /* x, axes */                                                                            \
    HX_OP_SHAPE,            /* x -> I64 [rank] */                                                                    \
    HX_OP_TRANSPOSE,        /* x, optional permutation, which may be of the last dimensions if it is negative */     \
    HX_OP_CONCAT,           /* any number of tensors, along `axis` */                                                \
    HX_OP_SPLIT,            /* x, optional sizes -> its parts along `axis` */                                        \
    HX_OP_SLICE,            /* x, starts, ends, optional axes, optional steps */                                     \
    HX_OP_EXPAND,           /* x, shape */                                                                           \
    HX_OP_TILE,             /* x, repeats */                                                                         \
    HX_OP_PAD,              /* x, the amounts before and then after, optional value, optional axes */                \
    HX_OP_TRIANGLE,         /* x, optional diagonal -> x with zeros outside the `upper` or the lower triangle */     \
    HX_OP_RANGE,            /* start, limit, step */                                                                 \
    HX_OP_ONE_HOT,          /* I64 indices, I64 depth, the values for off and on; the new dimension is `axis` */     \
    HX_OP_NON_ZERO,         /* BOOL x -> I64 [rank, count] */                                                        \
    HX_OP_GATHER,           /* x, indices along `axis` */                                                            \
    HX_OP_GATHER_ELEMENTS,  /* x, indices of its rank along `axis` -> their shape */                                 \
    HX_OP_GATHER_ND,        /* x, rows of coordinates, which start after `batch_rank` shared dimensions */           \
    HX_OP_SCATTER_ELEMENTS, /* x, indices as for a gather, updates */                                                \
    HX_OP_SCATTER_ND,       /* likewise */                                                                           \
    HX_OP_REDUCE,           /* x, optional axes: all of them when absent or empty, unless `empty_is_none` */         \
    HX_OP_ARG_BEST,         /* x -> the I64 index of its largest or smallest value along an axis */                  \
    HX_OP_TOP_K,            /* x, k -> the best values in order, their I64 indices */                                \
    HX_OP_RUNNING_SUM,      /* x, axis */                                                                            \
    HX_OP_UNIQUE,           /* x -> I64s for its distinct slices: first places, the inverse and counts */            \
    HX_OP_FOURIER,          /* x [..., 1 or 2 parts], optional length, axis */                                       \
    HX_OP_RESIZE,           /* x, optional F32 region, F32 scales or else sizes, optional axes */                    \
    HX_OP_GRID_SAMPLE,      /* F32 x [n, channels, ...], F32 grid [n, ..., coordinates from -1 to 1] */              \
    HX_OP_REGION_ALIGN,     /* F32 x [n, channels, height, width], F32 corners [regions, 4], their images */         \
    HX_OP_SUPPRESS_BOXES,   /* see below -> I64 [kept, 3]: image, class and box */                                   \
    HX_OP_SOFTMAX,          /* x along `axis` */                                                                     \
    HX_OP_LOG_SOFTMAX,      /* x along `axis` */                                                                     \
    HX_OP_MATMUL,           /* a, b: NumPy's matmul of two tensors that both vary */                                 \
    HX_OP_LAYER_NORM        /* x, scale, optional bias: over the dimensions from `axis` on; see its attributes */
// clang-format on

typedef enum hx_unary {
    /* Of any number. */
    HX_NEGATE,
    HX_ABSOLUTE,
    HX_SIGN,
    HX_RECTIFY,
    HX_SHRINK, /* 0 within alpha of 0, and otherwise beta nearer to it */
    /* Of floats. */
    HX_SQRT,
    HX_RECIPROCAL,
    HX_EXP,
    HX_LOG,
    HX_ERF,
    HX_FLOOR,
    HX_CEIL,
    HX_ROUND, /* ties to even */
    HX_SIN,
    HX_COS,
    HX_TAN,
    HX_ASIN,
    HX_ACOS,
    HX_ATAN,
    HX_SINH,
    HX_COSH,
    HX_HYPERBOLIC_TANGENT,
    HX_ASINH,
    HX_ACOSH,
    HX_ATANH,
    HX_LOGISTIC,
    HX_SOFTPLUS,
    HX_SOFTSIGN,
    HX_HARD_SIGMOID, /* alpha * x + beta, held between 0 and 1 */
    HX_LEAKY_RELU,   /* alpha * x below 0 */
    HX_THRESHOLD,    /* 0 up to alpha */
    HX_ELU,          /* beta * x above 0, and otherwise beta * alpha * (e^x - 1) */
    HX_CELU,         /* alpha * (e^(x / alpha) - 1) below 0 */
    /* Of floats, giving BOOL. */
    HX_IS_NAN,
    HX_IS_INFINITE, /* alpha and beta are 1 to count the negative and the positive one */
    /* Of BOOL, or of an integer's bits. */
    HX_NOT
} hx_unary;

typedef enum hx_binary {
    /* Of any number. */
    HX_ADD,
    HX_SUBTRACT,
    HX_MULTIPLY,
    HX_DIVIDE, /* integers round towards zero */
    HX_POWER,
    HX_MODULO,    /* with the divisor's sign */
    HX_REMAINDER, /* with the dividend's sign */
    HX_MINIMUM,
    HX_MAXIMUM,
    HX_LEAK, /* a * b where a is negative, and a elsewhere */
    /* Giving BOOL. The first takes strings too. */
    HX_EQUAL,
    HX_LESS,
    HX_GREATER,
    HX_LESS_OR_EQUAL,
    HX_GREATER_OR_EQUAL,
    /* Of BOOL, or of an integer's bits. */
    HX_AND,
    HX_OR,
    HX_XOR,
    /* Of unsigned integers. */
    HX_SHIFT_LEFT,
    HX_SHIFT_RIGHT
} hx_binary;

typedef enum hx_reduction {
    HX_SUM,
    HX_MEAN,
    HX_PRODUCT,
    HX_SMALLEST,
    HX_LARGEST,
    HX_SUM_OF_SQUARES,
    HX_L1_NORM,
    HX_L2_NORM,
    HX_LOG_SUM,
    HX_LOG_SUM_EXP
} hx_reduction;

typedef enum hx_padding { HX_PAD_CONSTANT, HX_PAD_EDGE, HX_PAD_REFLECT, HX_PAD_WRAP } hx_padding;

enum { HX_RESIZE_REGION = 1, HX_RESIZE_SCALES, HX_RESIZE_SIZES, HX_RESIZE_AXES };

/* F32 boxes [n, boxes, 4] and scores [n, classes, boxes], then one number each: an I64 and two F32s. */
enum { HX_BOXES, HX_BOX_SCORES, HX_MOST_BOXES, HX_MOST_OVERLAP, HX_LEAST_SCORE };

typedef enum hx_interpolation { HX_NEAREST, HX_LINEAR, HX_CUBIC } hx_interpolation;

/* Where a resized element lies in the input. */
typedef enum hx_alignment {
    HX_ALIGN_CENTRES,
    HX_ALIGN_CENTRES_SYMMETRIC, /* what rounding the size cuts off is shared between both ends */
    HX_ALIGN_CENTRES_OR_FIRST,  /* a lone element is the input's first */
    HX_ALIGN_CENTRES_TO_EDGES,
    HX_ALIGN_CORNERS,
    HX_ALIGN_STARTS,
    HX_ALIGN_REGION
} hx_alignment;

typedef enum hx_rounding { HX_HALF_DOWN, HX_HALF_UP, HX_DOWN, HX_UP, HX_UP_IF_SHRINKING } hx_rounding;

/* How to meet the sizes: exactly, or with one scale for all axes. */
typedef enum hx_fit { HX_FIT_STRETCH, HX_FIT_WITHIN, HX_FIT_AROUND } hx_fit;

/* Only a plain HX_NEAREST takes other numbers than F32. */
typedef struct hx_resize_attributes {
    hx_interpolation interpolation;
    hx_alignment alignment;
    hx_rounding rounding;
    hx_fit fit;
    float cubic_slope, outside; /* `outside` fills what a region takes from beyond the input */
    bool antialias, excludes_outside;
} hx_resize_attributes;

typedef union hx_tensor_attributes {
    struct {
        hx_unary function;
        float alpha, beta;
    } unary;
    hx_binary binary;
    hx_type cast_to;
    bool allow_zero, upper, boxes_are_centred;
    int64_t axis, batch_rank;
    hx_padding padding;
    struct {
        int64_t axis;
        bool combines; /* with what is there, rather than replacing it */
        hx_binary function;
    } scatter;
    struct {
        hx_reduction function;
        bool keep_dims, empty_is_none;
    } reduce;
    struct {
        int64_t axis;
        bool smallest;
        bool keep_dims, last_of_equals; /* not for a top k */
    } best;
    struct {
        bool exclusive, reversed, multiplies;
    } running_sum;
    struct {
        int64_t axis;
        bool sorted; /* rather than in the order of first appearance */
    } unique;
    /* One-sided, the transform gives half of a real signal's spectrum, and the inverse takes that half. */
    struct {
        bool inverse, one_sided;
    } fourier;
    hx_resize_attributes resize;
    struct {
        hx_interpolation interpolation;
        hx_padding padding;
        bool aligns_corners;
    } grid;
    struct {
        size_t height, width;
        size_t samples; /* along each side of a cell; 0 for one a pixel */
        float scale;
        bool takes_largest, half_pixel;
    } regions;
    /* A second and a third output are the mean and the reciprocal of the deviation. */
    struct {
        int64_t axis;
        float epsilon;
        bool uncentred; /* the mean counts as 0: an RMS norm */
    } layer_norm;
} hx_tensor_attributes;

#endif
