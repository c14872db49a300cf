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

static void silu_gate(const float *gate, const float *up, size_t count, float *output) {
    for (size_t i = 0; i < count; i++)
        output[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

static void rms_norm(const float *row, const float *weight, size_t count, float epsilon, float *output) {
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (double)row[i] * row[i];
    float scale = 1 / sqrtf((float)(squares / (double)count) + epsilon);
    for (size_t i = 0; i < count; i++)
        output[i] = row[i] * scale * weight[i];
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

void hx_install_c_elementwise(hx_kernels *kernels) {
    kernels->add = add;
    kernels->blend = blend;
    kernels->silu_gate = silu_gate;
    kernels->rms_norm = rms_norm;
    kernels->rotate = rotate;
}
