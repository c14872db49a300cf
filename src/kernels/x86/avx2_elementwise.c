/* Steps on one row. The last, partial vector takes the same instructions as the others, so an element's bits do not
 * depend on where a row is cut. */
#include <math.h>

#include "kernels/x86/avx2.h"

static void add(const float *a, const float *b, size_t count, float *sum) {
    for (size_t i = 0; i < count; i += LANES)
        store_part(sum + i, count - i, _mm256_add_ps(load_part(a + i, count - i), load_part(b + i, count - i)));
}

static void blend(float *total, float total_scale, const float *part, float part_scale, size_t count) {
    for (size_t i = 0; i < count; i += LANES) {
        __m256 kept = _mm256_mul_ps(load_part(total + i, count - i), _mm256_set1_ps(total_scale));
        store_part(total + i, count - i,
                   _mm256_fmadd_ps(load_part(part + i, count - i), _mm256_set1_ps(part_scale), kept));
    }
}

INLINE __m256 times(__m256 x, float factor) {
    return _mm256_mul_ps(x, _mm256_set1_ps(factor));
}

/* x * sigmoid(slope) */
INLINE __m256 times_sigmoid(__m256 x, __m256 slope) {
    return _mm256_div_ps(x, _mm256_add_ps(_mm256_set1_ps(1), exponential(times(slope, -1))));
}

INLINE __m256 tanh_of(__m256 x) {
    /* Near zero the quotient below cancels, so Taylor's series serves there. */
    static const float series[] = {-1382.0F / 155925, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    __m256 square = _mm256_mul_ps(x, x);
    __m256 near = _mm256_mul_ps(x, polynomial(series, HX_COUNT(series), square));
    __m256 far = _mm256_sub_ps(times_sigmoid(_mm256_set1_ps(2), times(x, 2)), _mm256_set1_ps(1));
    return _mm256_blendv_ps(far, near, _mm256_cmp_ps(square, _mm256_set1_ps(0.16F), _CMP_LT_OQ));
}

/* x times the normal distribution's function, whose tail is Abramowitz and Stegun's 7.1.26 (within 1e-7). */
INLINE __m256 gelu_of(__m256 x) {
    static const float tail_series[] = {1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0};
    __m256 one = _mm256_set1_ps(1), distance = _mm256_andnot_ps(_mm256_set1_ps(-0.0F), x);
    __m256 t = _mm256_div_ps(one, _mm256_fmadd_ps(distance, _mm256_set1_ps(0.3275911F * 0.70710678F), one));
    __m256 bell = exponential(_mm256_mul_ps(x, times(x, -0.5F)));
    __m256 tail = _mm256_mul_ps(times(polynomial(tail_series, HX_COUNT(tail_series), t), 0.5F), bell);
    return _mm256_mul_ps(x, _mm256_blendv_ps(_mm256_sub_ps(one, tail), tail, x));
}

INLINE __m256 gelu_tanh_of(__m256 x) {
    __m256 cubic = _mm256_mul_ps(x, _mm256_fmadd_ps(times(x, 0.044715F), x, _mm256_set1_ps(1)));
    return times_sigmoid(x, times(cubic, 1.59576912F));
}

#define ACTIVATION(name, formula)                                                                                 \
    static void name(const float *values, const float *factors, size_t count, float *output) {                    \
        for (size_t i = 0; i < count; i += LANES) {                                                               \
            __m256 x = load_part(values + i, count - i), y = formula;                                             \
            store_part(output + i, count - i, factors ? _mm256_mul_ps(y, load_part(factors + i, count - i)) : y); \
        }                                                                                                         \
    }

ACTIVATION(identity, x)
ACTIVATION(relu, _mm256_max_ps(_mm256_setzero_ps(), x))
ACTIVATION(sigmoid, times_sigmoid(_mm256_set1_ps(1), x))
ACTIVATION(hyperbolic_tangent, tanh_of(x))
ACTIVATION(silu, times_sigmoid(x, x))
ACTIVATION(gelu, gelu_of(x))
ACTIVATION(gelu_tanh, gelu_tanh_of(x))

/* Of the values less `centre`, or of their squares. */
INLINE float mean_of(const float *row, size_t count, float centre, bool squared) {
    __m256 sums[4] = {_mm256_setzero_ps(), _mm256_setzero_ps(), _mm256_setzero_ps(), _mm256_setzero_ps()};
    for (size_t start = 0; start < count; start += HX_COUNT(sums) * LANES) {
        UNROLL for (size_t v = 0; v < HX_COUNT(sums); v++) {
            size_t i = HX_MIN(start + v * LANES, count);
            __m256 x = _mm256_sub_ps(load_part(row + i, count - i), _mm256_set1_ps(centre));
            if (count - i < LANES)
                x = _mm256_and_ps(x, _mm256_castsi256_ps(first_lanes(count - i)));
            sums[v] = squared ? _mm256_fmadd_ps(x, x, sums[v]) : _mm256_add_ps(x, sums[v]);
        }
    }
    return sum_of_lanes(_mm256_add_ps(_mm256_add_ps(sums[0], sums[1]), _mm256_add_ps(sums[2], sums[3]))) / (float)count;
}

static void layer_norm(const float *row, const float *weight, const float *bias, size_t count, float epsilon,
                       float *output) {
    float mean = mean_of(row, count, 0, false), factor = 1 / sqrtf(mean_of(row, count, mean, true) + epsilon);
    for (size_t i = 0; i < count; i += LANES) {
        __m256 normalised = times(_mm256_sub_ps(load_part(row + i, count - i), _mm256_set1_ps(mean)), factor);
        __m256 shift = bias ? load_part(bias + i, count - i) : _mm256_setzero_ps();
        store_part(output + i, count - i, _mm256_fmadd_ps(normalised, load_part(weight + i, count - i), shift));
    }
}

static void scale_by(const float *values, float factor, size_t count, float *output) {
    for (size_t i = 0; i < count; i += LANES)
        store_part(output + i, count - i, times(load_part(values + i, count - i), factor));
}

static void rms_norm(const float *row, const float *weight, size_t count, float epsilon, float *output) {
    __m256 scale = _mm256_set1_ps(1 / sqrtf(mean_of(row, count, 0, true) + epsilon));
    for (size_t i = 0; i < count; i += LANES) {
        __m256 normalised = _mm256_mul_ps(load_part(row + i, count - i), scale);
        store_part(output + i, count - i, _mm256_mul_ps(normalised, load_part(weight + i, count - i)));
    }
}

/* Four angles, each in two neighbouring lanes. */
INLINE __m256 load_doubled(const float *angles, size_t left) {
    return _mm256_permutevar8x32_ps(load_part(angles, left), _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
}

static void rotate(const float *head, const float *cosines, const float *sines, size_t pairs, bool adjacent,
                   float *output) {
    for (size_t i = 0; i < pairs; i += adjacent ? LANES / 2 : LANES) {
        size_t left = pairs - i;
        if (adjacent) {
            __m256 both = load_part(head + 2 * i, 2 * left);
            __m256 straight = _mm256_mul_ps(both, load_doubled(cosines + i, left));
            __m256 crossed = _mm256_mul_ps(_mm256_permute_ps(both, 0xB1), load_doubled(sines + i, left));
            store_part(output + 2 * i, 2 * left, _mm256_addsub_ps(straight, crossed));
        } else {
            __m256 x = load_part(head + i, left), y = load_part(head + pairs + i, left);
            __m256 cosine = load_part(cosines + i, left), sine = load_part(sines + i, left);
            store_part(output + i, left, _mm256_sub_ps(_mm256_mul_ps(x, cosine), _mm256_mul_ps(y, sine)));
            store_part(output + pairs + i, left, _mm256_add_ps(_mm256_mul_ps(y, cosine), _mm256_mul_ps(x, sine)));
        }
    }
}

void hx_install_avx2_elementwise(hx_kernels *kernels) {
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
    kernels->rotate = rotate;
}
