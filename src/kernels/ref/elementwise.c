/* Steps on one row, in plain C. */
#include <math.h>

#include "kernels/kernels.h"

static void add(const float *a, const float *b, size_t count, float *sum) {
    for (size_t i = 0; i < count; i++)
        sum[i] = a[i] + b[i];
}

static void blend(float *total, float total_scale, const float *part, float part_scale, size_t count) {
    for (size_t i = 0; i < count; i++)
        total[i] = total[i] * total_scale + part[i] * part_scale;
}

#define ACTIVATION(name, formula)                                                              \
    static void name(const float *values, const float *factors, size_t count, float *output) { \
        for (size_t i = 0; i < count; i++) {                                                   \
            float x = values[i];                                                               \
            output[i] = (formula) * (factors ? factors[i] : 1);                                \
        }                                                                                      \
    }

ACTIVATION(identity, x)
ACTIVATION(relu, x < 0 ? 0 : x)
ACTIVATION(sigmoid, 1 / (1 + expf(-x)))
ACTIVATION(hyperbolic_tangent, tanhf(x))
ACTIVATION(silu, x / (1 + expf(-x)))
ACTIVATION(gelu, 0.5F * x * erfcf(-0.70710678F * x))
ACTIVATION(gelu_tanh, x / (1 + expf(-1.59576912F * x * (1 + 0.044715F * x * x))))

static void rms_norm(const float *row, const float *weight, size_t count, float epsilon, float *output) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)row[i] * row[i];
    float scale = 1 / sqrtf((float)(squares / (double)count) + epsilon);
    for (size_t i = 0; i < count; i++)
        output[i] = row[i] * scale * weight[i];
}

static void layer_norm(const float *row, const float *weight, const float *bias, size_t count, float epsilon,
                       float *output) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += row[i];
    float mean = (float)(sum / (double)count);
    for (size_t i = 0; i < count; i++)
        squares += (double)(row[i] - mean) * (row[i] - mean);
    float factor = 1 / sqrtf((float)(squares / (double)count) + epsilon);
    for (size_t i = 0; i < count; i++)
        output[i] = (row[i] - mean) * factor * weight[i] + (bias ? bias[i] : 0);
}

static void scale_by(const float *values, float factor, size_t count, float *output) {
    for (size_t i = 0; i < count; i++)
        output[i] = values[i] * factor;
}

static void rotate(const float *head, const float *cosines, const float *sines, size_t pairs, bool adjacent,
                   float *output) {
    size_t step = adjacent ? 2 : 1, partner = adjacent ? 1 : pairs;
    for (size_t i = 0; i < pairs; i++) {
        float x = head[i * step], y = head[i * step + partner];
        output[i * step] = x * cosines[i] - y * sines[i];
        output[i * step + partner] = y * cosines[i] + x * sines[i];
    }
}

static void delta_step(const hx_delta_step *step) {
    enum { STRIP = 64 };
    for (size_t first = 0; first < step->value_size; first += STRIP) {
        size_t count = HX_MIN(STRIP, step->value_size - first);
        float changes[STRIP] = {0}, answers[STRIP] = {0};
        for (size_t i = 0; i < step->key_size; i++)
            for (size_t j = 0; j < count; j++)
                changes[j] += step->key[i] * step->before[i * step->value_size + first + j];
        for (size_t j = 0; j < count; j++)
            changes[j] = (step->value[first + j] - changes[j] * step->decay) * step->strength;
        for (size_t i = 0; i < step->key_size; i++)
            for (size_t j = 0, at = i * step->value_size + first; j < count; j++, at++) {
                step->after[at] = step->before[at] * step->decay + step->key[i] * changes[j];
                answers[j] += step->after[at] * step->query[i];
            }
        memcpy(step->answer + first, answers, count * sizeof *answers);
    }
}

#include "kernels/row_steps.h"

void hx_install_c_elementwise(hx_kernels *kernels) {
    install_row_steps(kernels);
    kernels->delta_step = delta_step;
    kernels->rotate = rotate;
}
