/* Products with the weights of an hx_code_format in plain C. */
#include <math.h>

#include "kernels/kernels.h"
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
        block->sum = block->scale * (float)(sums[0][0] + sums[0][1] + sums[1][0] + sums[1][1]);
    }
}

/* Where an hx_i16_block keeps a value, and back. */
static size_t swapped(size_t index) {
    return index % 4 == 1 ? index + 1 : index % 4 == 2 ? index - 1 : index;
}

static void round_to_i16(const float *row, size_t blocks, void *rounded, size_t stride) {
    for (size_t b = 0; b < blocks; b++) {
        hx_i16_block *block = (hx_i16_block *)rounded + b * stride;
        int32_t values[HX_INPUT_BLOCK], sum = 0;
        block->scale = round_block(row + b * HX_INPUT_BLOCK, INT16_MAX, values);
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++) {
            block->values[swapped(i)] = (int16_t)values[i];
            sum += values[i];
        }
        block->sum_by_minus_128 = -128 * sum;
        block->sum = block->scale * (float)sum;
    }
}

/* ---- 32 columns of a panel ---- */

typedef struct whole_block {
    int16_t values[HX_PANEL_ROWS][HX_INPUT_BLOCK];             /* level - zero */
    float scales[2][HX_PANEL_ROWS], offsets[2][HX_PANEL_ROWS]; /* by group */
} whole_block;

static inline float factor_of(hx_panel_block block, size_t group, bool of_offsets, size_t row) {
    if (!block.format->has_factors)
        return 1;
    uint8_t byte = hx_panel_factors(block, group, of_offsets)[row];
    return (float)(hx_has_nibble_factors(block.format) ? (of_offsets ? byte >> 4 : byte & 15) : (int8_t)byte);
}

static inline void read_codes(hx_panel_block block, size_t row, uint8_t codes[HX_INPUT_BLOCK]) {
#pragma GCC unroll 8
    for (size_t run = 0; run < HX_RUNS; run++) {
        uint32_t four = 0, word;
        size_t first = 0;
#pragma GCC unroll 3
        for (size_t i = 0; i < HX_MOST_PIECES; i++)
            if (first < block.format->bits) {
                hx_run_piece piece = hx_run_piece_at(block.format->bits, run, first);
                memcpy(&word, hx_panel_codes(block, piece.word, row), sizeof word);
                four |= word >> piece.shift & piece.mask;
                first += piece.count;
            }
        memcpy(codes + HX_CODE_WORD * run, &four, sizeof four);
    }
}

static inline void unpack(hx_panel_block block, whole_block *whole) {
    const hx_code_format *format = block.format;
    size_t size = HX_INPUT_BLOCK / format->groups;
#pragma GCC unroll 1
    for (size_t row = 0; row < HX_PANEL_ROWS; row++) {
        uint8_t codes[HX_INPUT_BLOCK];
        read_codes(block, row, codes);
        for (size_t group = 0; group < format->groups; group++) {
            whole->scales[group][row] = hx_scale_at(format->scale_type, hx_panel_scales(block, group), row) *
                                        factor_of(block, group, false, row);
            if (format->has_offsets)
                whole->offsets[group][row] =
                    hx_scale_at(format->scale_type, hx_panel_offsets(block), row) * factor_of(block, group, true, row);
            int zero = format->has_zeros ? hx_panel_zeros(block, group)[row] : format->zero;
#pragma GCC unroll 1
            for (size_t i = group * size; i < (group + 1) * size; i++)
                whole->values[row][i] = (int16_t)(hx_level_of(format, codes[i]) - zero);
        }
    }
}

typedef void unpacker(const void *panel, size_t index, whole_block *whole);

static hx_input_form input_form_of(hx_type type) {
    return hx_is_wide(hx_code_format_of(type)) ? HX_INPUT_I16 : HX_INPUT_I8;
}

/* Gives a block of the input in the columns' order, and returns its scale. */
static float read_input(const hx_product *product, hx_input_form form, size_t row, size_t index,
                        int16_t *restrict values) {
    hx_input_row at = hx_input_row_at(row, product->rows, product->columns / HX_INPUT_BLOCK);
    if (form == HX_INPUT_I16) {
        const hx_i16_block *wide = (const hx_i16_block *)product->input + at.first + index * at.stride;
#pragma GCC unroll 32
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
            values[i] = wide->values[swapped(i)];
        return wide->scale;
    }
    const hx_i8_block *narrow = (const hx_i8_block *)product->input + at.first + index * at.stride;
#pragma GCC unroll 1
    for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
        values[i] = (int16_t)narrow->values[i];
    return narrow->scale;
}

static inline void add_block(const whole_block *weights, size_t groups, bool has_offsets, const int16_t *input,
                             float input_scale, float *output) {
    size_t size = HX_INPUT_BLOCK / groups;
    for (size_t group = 0; group < groups; group++, input += size) {
        int32_t input_sum = 0;
        for (size_t i = 0; has_offsets && i < size; i++)
            input_sum += input[i];
        for (size_t lane = 0; lane < HX_PANEL_ROWS; lane++) {
            int32_t sum = 0;
#pragma GCC unroll 1 /* a loop left whole becomes SIMD multiply-adds */
            for (size_t i = 0; i < size; i++)
                sum += weights->values[lane][group * size + i] * input[i];
            output[lane] += (float)sum * (weights->scales[group][lane] * input_scale);
            if (has_offsets)
                output[lane] += weights->offsets[group][lane] * (input_scale * (float)input_sum);
        }
    }
}

__attribute__((noinline)) static void multiply(hx_type type, unpacker *unpack_block, const hx_product *product) {
    const hx_code_format *format = hx_code_format_of(type);
    size_t width = product->panels * HX_PANEL_ROWS;
    memset(product->output, 0, product->rows * width * sizeof(float));
    for (size_t panel = 0; panel < product->panels; panel++)
        for (size_t index = 0; index < product->columns / HX_INPUT_BLOCK; index++) {
            whole_block weights;
            unpack_block(product->weights + panel * product->panel_bytes, index, &weights);
            for (size_t row = 0; row < product->rows; row++) {
                int16_t input[HX_INPUT_BLOCK];
                float scale = read_input(product, input_form_of(type), row, index, input);
                float *output = product->output + row * width + panel * HX_PANEL_ROWS;
                if (format->groups == 1)
                    add_block(&weights, 1, format->has_offsets, input, scale, output);
                else
                    add_block(&weights, 2, format->has_offsets, input, scale, output);
            }
        }
}

__attribute__((noinline)) static void expand(hx_type type, unpacker *unpack_block, const void *panel, size_t first,
                                             size_t count, float *values) {
    const hx_code_format *format = hx_code_format_of(type);
    for (size_t column = 0; column < count; column += HX_INPUT_BLOCK) {
        whole_block weights;
        unpack_block(panel, (first + column) / HX_INPUT_BLOCK, &weights);
        for (size_t i = 0; i < HX_INPUT_BLOCK; i++)
            for (size_t lane = 0, group = i * format->groups / HX_INPUT_BLOCK; lane < HX_PANEL_ROWS; lane++) {
                float value = weights.scales[group][lane] * (float)weights.values[lane][i];
                *values++ = format->has_offsets ? value + weights.offsets[group][lane] : value;
            }
    }
}

#define DEFINE_KERNELS(name, type)                                                                            \
    __attribute__((flatten)) static void unpack_##name(const void *panel, size_t index, whole_block *whole) { \
        unpack(hx_panel_block_at(type, panel, index), whole);                                                 \
    }                                                                                                         \
    static void multiply_##name(const hx_product *product) {                                                  \
        multiply(type, unpack_##name, product);                                                               \
    }                                                                                                         \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) {                 \
        expand(type, unpack_##name, panel, first, count, values);                                             \
    }
HX_CODE_TYPES(DEFINE_KERNELS)

void hx_install_c_codes(hx_kernels *kernels) {
#define INSTALL(name, type) \
    kernels->weights[type] = (hx_weight_kernels){input_form_of(type), multiply_##name, expand_##name};
    HX_CODE_TYPES(INSTALL)
    kernels->round_input[HX_INPUT_I8] = round_to_i8;
    kernels->round_input[HX_INPUT_I16] = round_to_i16;
}
