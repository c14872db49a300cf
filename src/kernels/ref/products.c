/* Matrix products in plain C. */
#include <math.h>

#include "kernels/kernels.h"
#include "tensor/encoding.h"
#include "tensor/half.h"

/* ---- Rounding the input ---- */

/* Rounds a block to whole numbers up to `limit`, and returns their scale. */
static float round_block(const float *block, float limit, int32_t rounded[HX_INPUT_BLOCK]) {
    uint32_t largest_bits = 0; /* compared as bits, a NaN is the largest */
    for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
        largest_bits = HX_MAX(largest_bits, hx_float_bits(block[i]) & 0x7FFFFFFF);
    float largest = hx_float_from_bits(largest_bits), inverse = limit / fmaxf(largest, 1e-30F);
    for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
        rounded[i] = isfinite(largest) ? (int32_t)lrintf(block[i] * inverse) : 0;
    return largest * (1 / limit);
}

static void round_to_i8(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        hx_i8_block *block = (hx_i8_block *)rounded + b * stride;
        int32_t values[HX_INPUT_BLOCK], sums[2][2] = {{0}};
        block->scale = round_block(row + b * HX_INPUT_BLOCK, INT8_MAX, values);
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++) {
            block->values[i] = (int8_t)values[i];
            sums[i / 16][i % 4 / 2] += values[i];
        }
        for (size_t lane = 0; lane < 2; lane++) {
            block->half_sums_by_minus_32[0][lane] = (int16_t)(-32 * sums[0][lane]);
            block->half_sums_by_minus_32[1][lane] = (int16_t)(-32 * sums[1][lane]);
            block->sums_by_minus_8[lane] = (int16_t)(-8 * (sums[0][lane] + sums[1][lane]));
        }
    }
}

static void round_to_i16(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        hx_i16_block *block = (hx_i16_block *)rounded + b * stride;
        int32_t values[HX_INPUT_BLOCK];
        block->scale = round_block(row + b * HX_INPUT_BLOCK, INT16_MAX, values);
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
            block->values[i] = (int16_t)values[i];
    }
}

/* ---- Quantised weights: 32 columns of a panel, as whole numbers and a scale per row ---- */

typedef struct whole_block {
    int16_t values[HX_PANEL_ROWS][HX_INPUT_BLOCK];
    float scales[2][HX_PANEL_ROWS]; /* by group */
} whole_block;

static inline void unpack_codes(hx_code_format format, const void *panel, size_t index, whole_block *whole) {
    const uint8_t *block = hx_panel_block(format, panel, index);
    hx_dequantize(format.scale_type, block, format.groups * HX_PANEL_ROWS, (float *)whole->scales);
    for (size_t row = 0; row < HX_PANEL_ROWS; row++) {
        uint8_t codes[HX_INPUT_BLOCK], zeros[2] = {0};
        for (size_t j = 0; j < format.bits; j++)
            hx_copy_code_word(format, hx_panel_codes(format, block, j, row), codes + 4 * j);
        for (size_t group = 0; format.has_zeros && group < format.groups; group++)
            zeros[group] = hx_panel_zeros(format, block, group)[row];
        hx_centre_codes(format, codes, zeros, whole->values[row]);
    }
}

static void unpack_q6_k(const void *panel, size_t index, whole_block *whole) {
    const hx_q6_k_panel_block *block = (const hx_q6_k_panel_block *)panel + index / 8;
    hx_dequantize(HX_F16, block->scales, HX_PANEL_ROWS, whole->scales[0]);
    for (size_t half = 0; half < 2; half++) {
        const hx_q6_k_panel_group *group = &block->groups[index % 8 * 2 + half];
        for (size_t row = 0; row < HX_PANEL_ROWS; row++) {
            uint8_t codes[16] = {0};
            for (size_t j = 0; j < 3; j++)
                for (size_t i = 0; i < 4; i++) {
                    codes[4 * j + i] = group->codes[j][row][i] & 63;
                    codes[12 + i] |= (uint8_t)(group->codes[j][row][i] >> 6 << 2 * j);
                }
            for (size_t i = 0; i < 16; i++)
                whole->values[row][16 * half + i] = (int16_t)(group->scales[row] * (codes[i] - 32));
        }
    }
}

static inline void unpack(hx_type type, const void *panel, size_t index, whole_block *whole) {
    if (type == HX_Q6_K)
        unpack_q6_k(panel, index, whole);
    else
        unpack_codes(hx_code_format_of(type), panel, index, whole);
}

static hx_input_form input_form_of(hx_type type) {
    return hx_code_format_of(type).bits == 8 ? HX_INPUT_I16 : HX_INPUT_I8;
}

/* Eight-bit input is widened into `wide`. */
static const hx_i16_block *input_block(const hx_product *product, hx_input_form form, size_t row, size_t index,
                                       hx_i16_block *restrict wide) {
    hx_input_row at = hx_input_row_at(row, product->rows, product->columns / HX_INPUT_BLOCK);
    if (form == HX_INPUT_I16)
        return (const hx_i16_block *)product->input + at.first + index * at.stride;
    const hx_i8_block *narrow = (const hx_i8_block *)product->input + at.first + index * at.stride;
    wide->scale = narrow->scale;
#pragma GCC unroll 1
    for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
        wide->values[i] = (int16_t)narrow->values[i];
    return wide;
}

static inline void add_block(const whole_block *weights, const hx_i16_block *input, size_t groups, float *output) {
    size_t size = HX_INPUT_BLOCK / groups;
    for (size_t group = 0; group < groups; group++)
        for (size_t lane = 0; lane < HX_PANEL_ROWS; lane++) {
            int32_t sum = 0;
#pragma GCC unroll 1 /* a loop left whole becomes SIMD multiply-adds */
            for (size_t i = 0; i < size; i++)
                sum += weights->values[lane][group * size + i] * input->values[group * size + i];
            output[lane] += (float)sum * (weights->scales[group][lane] * input->scale);
        }
}

static inline void multiply_rounded(hx_type type, const hx_product *product) {
    size_t width = product->panels * HX_PANEL_ROWS;
    memset(product->output, 0, product->rows * width * sizeof(float));
    for (size_t panel = 0; panel < product->panels; panel++)
        for (size_t index = 0; index < product->columns / HX_INPUT_BLOCK; index++) {
            whole_block weights;
            unpack(type, product->weights + panel * product->panel_bytes, index, &weights);
            for (size_t row = 0; row < product->rows; row++) {
                hx_i16_block wide;
                const hx_i16_block *input = input_block(product, input_form_of(type), row, index, &wide);
                add_block(&weights, input, hx_code_format_of(type).groups,
                          product->output + row * width + panel * HX_PANEL_ROWS);
            }
        }
}

static void expand_quantised(hx_type type, const void *panel, size_t first, size_t count, float *values) {
    size_t groups = hx_code_format_of(type).groups;
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        whole_block weights;
        unpack(type, panel, (first + column) / HX_INPUT_BLOCK, &weights);
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
            for (size_t lane = 0; lane < HX_PANEL_ROWS; lane++)
                *values++ = weights.scales[i * groups / HX_INPUT_BLOCK][lane] * (float)weights.values[lane][i];
    }
}

#define QUANTISED_KERNELS(name, type)                                                         \
    __attribute__((flatten)) static void multiply_##name(const hx_product *product) {         \
        multiply_rounded(type, product);                                                      \
    }                                                                                         \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) { \
        expand_quantised(type, panel, first, count, values);                                  \
    }
#define QUANTISED_TYPES(X) HX_FOUR_BIT_TYPES(X) HX_EIGHT_BIT_TYPES(X) X(q6_k, HX_Q6_K)
QUANTISED_TYPES(QUANTISED_KERNELS)

/* ---- Float weights ---- */

static void multiply_expanded(const hx_product *product, hx_expand_kernel *expand) {
    size_t width = product->panels * HX_PANEL_ROWS;
    memset(product->output, 0, product->rows * width * sizeof(float));
    for (size_t panel = 0; panel < product->panels; panel++)
        for (size_t first = 0; first < product->columns; first += HX_EXPAND_COLUMNS) {
            float weights[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
            size_t count = HX_MIN(HX_EXPAND_COLUMNS, product->columns - first);
            expand(product->weights + panel * product->panel_bytes, first, count, weights);
            for (size_t row = 0; row < product->rows; row++) {
                const float *input = (const float *)product->input + row * hx_float_stride(product) + first;
                float *output = product->output + row * width + panel * HX_PANEL_ROWS, sums[HX_PANEL_ROWS];
                memcpy(sums, output, sizeof sums);
                for (size_t i = 0; i < count; i++)
#pragma GCC unroll 1
                    for (size_t lane = 0; lane < HX_PANEL_ROWS; lane++)
                        sums[lane] += weights[i * HX_PANEL_ROWS + lane] * input[i];
                memcpy(output, sums, sizeof sums);
            }
        }
}

#define FLOAT_KERNELS(name, type)                                                                                 \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) {                     \
        hx_dequantize(type, (const uint8_t *)panel + hx_panel_bytes(type, first), count * HX_PANEL_ROWS, values); \
    }                                                                                                             \
    static void multiply_##name(const hx_product *product) {                                                      \
        multiply_expanded(product, expand_##name);                                                                \
    }                                                                                                             \
    static const hx_weight_kernels name##_kernels = {HX_INPUT_F32, multiply_##name, expand_##name};

FLOAT_KERNELS(f32, HX_F32)
FLOAT_KERNELS(f16, HX_F16)
FLOAT_KERNELS(bf16, HX_BF16)

void hx_install_c_products(hx_kernels *kernels) {
    kernels->weights[HX_F32] = f32_kernels;
    kernels->weights[HX_F16] = f16_kernels;
    kernels->weights[HX_BF16] = bf16_kernels;
#define INSTALL(name, type) \
    kernels->weights[type] = (hx_weight_kernels){input_form_of(type), multiply_##name, expand_##name};
    QUANTISED_TYPES(INSTALL)
    kernels->multiply_expanded = multiply_expanded;
    kernels->round_input[HX_INPUT_I8] = round_to_i8;
    kernels->round_input[HX_INPUT_I16] = round_to_i16;
}
