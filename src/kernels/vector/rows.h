/* Steps on one row, for vectors of any width. The last, partial vector takes the same instructions as the others, so an
 * element's bits do not depend on where a row is cut. The file that includes this first defines first_of,
 * where_less, and vector_sum, _polynomial and _exponential. */
#ifndef HX_KERNELS_VECTOR_ROWS_H
#define HX_KERNELS_VECTOR_ROWS_H

#include <math.h>

static void add(const float *a, const float *b, size_t count, float *sum) {
    for (size_t i = 0; i < count; i += VECTOR_LANES)
        store_vector(sum + i, count - i, V(add)(load_vector(a + i, count - i), load_vector(b + i, count - i)));
}

static void blend(float *total, float total_scale, const float *part, float part_scale, size_t count) {
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector kept = V(mul)(load_vector(total + i, count - i), V(set1)(total_scale));
        store_vector(total + i, count - i, V(fmadd)(load_vector(part + i, count - i), V(set1)(part_scale), kept));
    }
}

INLINE vector times(vector x, float factor) {
    return V(mul)(x, V(set1)(factor));
}

/* x * sigmoid(slope) */
INLINE vector times_sigmoid(vector x, vector slope) {
    return V(div)(x, V(add)(V(set1)(1), vector_exponential(times(slope, -1))));
}

INLINE vector tanh_of(vector x) {
    /* Near zero the quotient below cancels, so Taylor's series serves there. */
    static const float series[] = {-1382.0F / 155925, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    vector square = V(mul)(x, x);
    vector near = V(mul)(x, vector_polynomial(series, HX_COUNT(series), square));
    vector far = V(sub)(times_sigmoid(V(set1)(2), times(x, 2)), V(set1)(1));
    return where_less(square, V(set1)(0.16F), near, far);
}

/* x times the normal distribution's function, whose tail is Abramowitz and Stegun's 7.1.26 (within 1e-7). */
INLINE vector gelu_of(vector x) {
    static const float tail_series[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0};
    vector one = V(set1)(1), distance = V(andnot)(V(set1)(-0.0F), x);
    vector t = V(div)(one, V(fmadd)(distance, V(set1)(0.3275911F * 0.70710678F), one));
    vector bell = vector_exponential(V(mul)(x, times(x, -0.5F)));
    vector tail = V(mul)(times(vector_polynomial(tail_series, HX_COUNT(tail_series), t), 0.5F), bell);
    return V(mul)(x, where_less(x, V(setzero)(), tail, V(sub)(one, tail)));
}

INLINE vector gelu_tanh_of(vector x) {
    vector cubic = V(mul)(x, V(fmadd)(times(x, 0.044715F), x, V(set1)(1)));
    return times_sigmoid(x, times(cubic, 1.59576912F));
}

#define ACTIVATION(name, formula)                                                                              \
    static void name(const float *values, const float *factors, size_t count, float *output) {                 \
        for (size_t i = 0; i < count; i += VECTOR_LANES) {                                                     \
            vector x = load_vector(values + i, count - i), y = formula;                                        \
            store_vector(output + i, count - i, factors ? V(mul)(y, load_vector(factors + i, count - i)) : y); \
        }                                                                                                      \
    }

ACTIVATION(identity, x)
ACTIVATION(relu, V(max)(V(setzero)(), x))
ACTIVATION(sigmoid, times_sigmoid(V(set1)(1), x))
ACTIVATION(hyperbolic_tangent, tanh_of(x))
ACTIVATION(silu, times_sigmoid(x, x))
ACTIVATION(gelu, gelu_of(x))
ACTIVATION(gelu_tanh, gelu_tanh_of(x))

/* Of the values less `centre`, or of their squares. */
INLINE float mean_of(const float *row, size_t count, float centre, bool squared) {
    vector sums[4] = {V(setzero)(), V(setzero)(), V(setzero)(), V(setzero)()};
    for (size_t start = 0; start < count; start += HX_COUNT(sums) * VECTOR_LANES) {
        UNROLL for (size_t v = 0; v < HX_COUNT(sums); v++) {
            size_t i = HX_MIN(start + v * VECTOR_LANES, count);
            vector x = V(sub)(load_vector(row + i, count - i), V(set1)(centre));
            if (count - i < VECTOR_LANES)
                x = first_of(x, count - i);
            sums[v] = squared ? V(fmadd)(x, x, sums[v]) : V(add)(x, sums[v]);
        }
    }
    return vector_sum(V(add)(V(add)(sums[0], sums[1]), V(add)(sums[2], sums[3]))) / (float)count;
}

static void layer_norm(const float *row, const float *weight, const float *bias, size_t count, float epsilon,
                       float *output) {
    float mean = mean_of(row, count, 0, false), factor = 1 / sqrtf(mean_of(row, count, mean, true) + epsilon);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector normalised = times(V(sub)(load_vector(row + i, count - i), V(set1)(mean)), factor);
        vector shift = bias ? load_vector(bias + i, count - i) : V(setzero)();
        store_vector(output + i, count - i, V(fmadd)(normalised, load_vector(weight + i, count - i), shift));
    }
}

static void scale_by(const float *values, float factor, size_t count, float *output) {
    for (size_t i = 0; i < count; i += VECTOR_LANES)
        store_vector(output + i, count - i, times(load_vector(values + i, count - i), factor));
}

static void rms_norm(const float *row, const float *weight, size_t count, float epsilon, float *output) {
    vector scale = V(set1)(1 / sqrtf(mean_of(row, count, 0, true) + epsilon));
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector normalised = V(mul)(load_vector(row + i, count - i), scale);
        store_vector(output + i, count - i, V(mul)(normalised, load_vector(weight + i, count - i)));
    }
}

#include "kernels/row_steps.h"

#endif
