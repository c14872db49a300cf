/* Functions of one element. Floats of any width are computed as doubles. */
#include <math.h>

#include "providers/cpu/tensor/operators.h"

#define EACH(expression)                 \
    for (size_t i = 0; i < count; i++) { \
        element x = values[i];           \
        values[i] = (expression);        \
    }                                    \
    return

static double (*const library_functions[HX_NOT])(double) = {
    [HX_SQRT] = sqrt,   [HX_EXP] = exp,     [HX_LOG] = log,     [HX_ERF] = erf,
    [HX_FLOOR] = floor, [HX_CEIL] = ceil,   [HX_ROUND] = rint,  [HX_SIN] = sin,
    [HX_COS] = cos,     [HX_TAN] = tan,     [HX_ASIN] = asin,   [HX_ACOS] = acos,
    [HX_ATAN] = atan,   [HX_SINH] = sinh,   [HX_COSH] = cosh,   [HX_HYPERBOLIC_TANGENT] = tanh,
    [HX_ASINH] = asinh, [HX_ACOSH] = acosh, [HX_ATANH] = atanh,
};

/* NaN stays NaN. */
static double between_0_and_1(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static void map_reals(const hx_tensor_attributes *attributes, double *values, size_t count) {
    typedef double element;
    double alpha = attributes->unary.alpha, beta = attributes->unary.beta;
    switch (attributes->unary.function) {
    case HX_NEGATE:
        EACH(-x);
    case HX_ABSOLUTE:
        EACH(fabs(x));
    case HX_SIGN:
        EACH(x > 0 ? 1 : x < 0 ? -1 : x);
    case HX_RECTIFY:
        EACH(x < 0 ? 0 : x);
    case HX_SHRINK:
        EACH(x < -alpha ? x + beta : x > alpha ? x - beta : 0);
    case HX_RECIPROCAL:
        EACH(1 / x);
    case HX_LOGISTIC:
        EACH(1 / (1 + exp(-x)));
    case HX_SOFTPLUS:
        EACH(fmax(x, 0) + log1p(exp(-fabs(x))));
    case HX_SOFTSIGN:
        EACH(x / (1 + fabs(x)));
    case HX_HARD_SIGMOID:
        EACH(between_0_and_1(alpha * x + beta));
    case HX_LEAKY_RELU:
        EACH(x < 0 ? alpha * x : x);
    case HX_THRESHOLD:
        EACH(x > alpha ? x : 0);
    case HX_ELU:
        EACH(beta * (x > 0 ? x : alpha * expm1(x)));
    case HX_CELU:
        EACH(x < 0 ? alpha * expm1(x / alpha) : x);
    case HX_IS_NAN:
        EACH(isnan(x) != 0);
    case HX_IS_INFINITE:
        EACH(x == -INFINITY ? alpha : x == INFINITY ? beta : 0);
    default:
        EACH(library_functions[attributes->unary.function](x));
    }
}

static void map_integers(hx_unary function, hx_type type, uint64_t *values, size_t count) {
    typedef uint64_t element;
    uint64_t sign = type == HX_U64 ? 0 : (uint64_t)1 << 63;
    switch (function) {
    case HX_NEGATE:
        EACH(0 - x);
    case HX_ABSOLUTE:
        EACH(x & sign ? 0 - x : x);
    case HX_SIGN:
        EACH(x & sign ? UINT64_MAX : x != 0);
    case HX_RECTIFY:
        EACH(x & sign ? 0 : x);
    default:
        EACH(type == HX_BOOL ? !x : ~x);
    }
}

static void map_lane(const void *context, const hx_lane *lanes, size_t count) {
    const hx_tensor_attributes *attributes = context;
    bool as_reals = hx_type_is_real(lanes[1].type) || attributes->unary.function == HX_SHRINK;
    hx_chunk chunk;
    hx_lane values = hx_dense_lane(as_reals ? HX_F64 : HX_I64, &chunk);
    for (size_t done = 0; done < count; done += HX_CHUNK) {
        size_t size = HX_MIN(HX_CHUNK, count - done);
        hx_lane_copy(values, hx_lane_from(lanes[1], done), size);
        if (as_reals)
            map_reals(attributes, chunk.doubles, size);
        else
            map_integers(attributes->unary.function, lanes[1].type, (uint64_t *)chunk.integers, size);
        hx_lane_copy(hx_lane_from(lanes[0], done), values, size);
    }
}

hearth_error *hx_cpu_unary(const hx_cpu_call *call) {
    hx_walk walk;
    hx_walk_operands(&walk, call);
    hx_walk_run(call->cpu, &walk, map_lane, hx_tensor_attributes_of(call));
    return NULL;
}
