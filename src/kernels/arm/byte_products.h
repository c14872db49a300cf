/* The products of bytes, for ARMv8.0 and for its dot products. The file that includes this first defines add_dots,
 * which adds the products of four runs of a quarter's weights with 16 input values. It is told how many such products
 * fit 16 bits: 1, 2 or 8. */
#ifndef HX_KERNELS_ARM_BYTE_PRODUCTS_H
#define HX_KERNELS_ARM_BYTE_PRODUCTS_H

#include "kernels/arm/blocks.h"

/* ---- Block-quantised weights. The input is never -128 ---- */

INLINE int32x4_t multiply_halves(const hx_code_format *format, const int8x16_t *levels, size_t halves,
                                 const int8_t *input) {
    int32x4_t products = vdupq_n_s32(0);
    UNROLL for (size_t half = 0; half < halves; half++) {
        products = add_dots(products, levels + half * HALF_RUNS, vld1q_s8(input + half * HALF_BLOCK),
                            hx_is_wide(format) ? 2 : 8);
    }
    return products;
}

INLINE int32x4x2_t multiply_pair(const hx_code_format *format, const int8x16_t *levels, size_t halves,
                                 const int8_t *first, const int8_t *second) {
    return (int32x4x2_t){
        {multiply_halves(format, levels, halves, first), multiply_halves(format, levels, halves, second)}};
}

INLINE vector add_quarter(hx_panel_block block, size_t quarter, const hx_dot_block *input, vector sums) {
    const hx_code_format *format = block.format;
    /* Levels below 32 are multiplied as they are, which saves a subtraction for each vector. */
    int centre = format->bits > 5 || hx_is_wide(format) ? centre_of(format) : 0;
    int8x16_t levels[HX_RUNS];
    UNROLL for (size_t run = 0; run < HX_RUNS; run++) {
        levels[run] = levels_of(block, run, quarter, centre);
    }
    UNROLL for (size_t group = 0; group < format->groups; group++) {
        int32x4_t products =
            multiply_halves(format, levels + group * HALF_RUNS, 2 / format->groups, input->values + group * HALF_BLOCK);
        sums = add_group(format, centre, group, terms_of(block, group, quarter, centre), input, products, sums);
    }
    return sums;
}

INLINE void multiply_packed(hx_type type, const hx_product *product) {
    for (size_t panel = 0; panel < product->panels; panel++) {
        vector sums[QUARTERS] = {{0}};
        for (size_t index = 0; index < product->columns / HX_INPUT_BLOCK; index++) {
            hx_panel_block block = hx_panel_block_at(type, product->weights + panel * product->panel_bytes, index);
            prefetch(block.body, PREFETCH_DISTANCE, HX_PANEL_ROWS * hx_block_bytes(block.format));
            UNROLL for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
                sums[quarter] =
                    add_quarter(block, quarter, (const hx_dot_block *)product->input + index, sums[quarter]);
                PIN(sums[quarter]);
            }
        }
        UNROLL for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
            vst1q_f32(product->output + panel * HX_PANEL_ROWS + quarter * VECTOR_LANES, sums[quarter]);
        }
    }
}

#define DEFINE_ONE_ROW(name, type)                          \
    static void one_row_##name(const hx_product *product) { \
        multiply_packed(type, product);                     \
    }
HX_CODE_TYPES(DEFINE_ONE_ROW)

static void multiply_one_row(hx_type type, const hx_product *product) {
#define ONE_ROW(name, type) [type] = one_row_##name,
    static void (*const kernels[HX_TYPE_COUNT])(const hx_product *) = {HX_CODE_TYPES(ONE_ROW)};
    kernels[type](product);
}

#define ARRANGE_BLOCK NULL
#include "kernels/arm/code_tiles.h"

/* ---- Exact products of 8-bit codes. The input has 128 taken off, and the zeros go out of the finished sums ---- */

enum { INTEGER_ROWS = 4, WORD_BYTES = HX_CODE_WORD * HX_PANEL_ROWS, STEP_COLUMNS = HALF_RUNS * HX_CODE_WORD };

INLINE void add_step(const int8_t *weights, const uint8_t *input, size_t stride, size_t rows,
                     int32x4_t sums[][QUARTERS]) {
    UNROLL for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
        int8x16_t runs[HALF_RUNS];
        UNROLL for (size_t run = 0; run < HALF_RUNS; run++) {
            runs[run] = vld1q_s8(weights + run * WORD_BYTES + quarter * sizeof *runs);
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            int8x16_t values = vreinterpretq_s8_u8(vld1q_u8(input + row * stride) ^ 128);
            sums[row][quarter] = add_dots(sums[row][quarter], runs, values, 1);
            PIN(sums[row][quarter]);
        }
    }
}

static void store_integers(const hx_integer_product *product, size_t panel, size_t row, int32_t input_sum,
                           const int32x4_t sums[QUARTERS]) {
    size_t columns = product->columns;
    hx_coding coding = *hx_coding_of(product->input + row * hx_coded_row_bytes(columns), columns);
    const int32_t *weight_sums = hx_byte_panel_at(product->weights, panel, columns)->sums;
    for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
        size_t output = panel * HX_PANEL_ROWS + quarter * VECTOR_LANES;
        int32x4_t whole =
            vmlaq_n_s32(sums[quarter], vld1q_s32(weight_sums + quarter * VECTOR_LANES), 128 - coding.zero);
        whole = vmlsq_n_s32(whole, vmovl_s16(vld1_s16(product->zeros + output)), input_sum);
        vector result = vmulq_f32(vcvtq_f32_s32(whole), vmulq_n_f32(vld1q_f32(product->scales + output), coding.scale));
        vst1q_f32(product->output + row * hx_integer_stride(product) + output,
                  product->bias ? vaddq_f32(result, vld1q_f32(product->bias + output)) : result);
    }
}

/* Of the row's codes, less their zero. */
static int32_t sum_of_codes(const uint8_t *row, size_t columns) {
    uint32_t sum = 0;
    for (size_t i = 0; i < columns; i++)
        sum += row[i];
    return (int32_t)(sum - (uint32_t)columns * (uint32_t)hx_coding_of(row, columns)->zero);
}

INLINE void multiply_integer_rows(const hx_integer_product *product, size_t first_row, size_t rows) {
    size_t stride = hx_coded_row_bytes(product->columns), padded = hx_round_up(product->columns, HX_CODE_WORD);
    size_t tail = padded % STEP_COLUMNS, whole = padded - tail;
    const uint8_t *input = product->input + first_row * stride;
    uint8_t last_input[INTEGER_ROWS][STEP_COLUMNS] = {{0}};
    int8_t last_weights[STEP_COLUMNS * HX_PANEL_ROWS] = {0};
    int32_t input_sums[INTEGER_ROWS];
    for (size_t row = 0; row < rows; row++) {
        memcpy(last_input[row], input + row * stride + whole, tail);
        input_sums[row] = sum_of_codes(input + row * stride, product->columns);
    }
    for (size_t panel = 0; panel < product->panels; panel++) {
        const int8_t *weights = (const int8_t *)hx_byte_panel_at(product->weights, panel, product->columns)->codes;
        int32x4_t sums[INTEGER_ROWS][QUARTERS] = {{{0}}};
        if (tail) {
            memcpy(last_weights, weights + whole * HX_PANEL_ROWS, tail * HX_PANEL_ROWS);
            add_step(last_weights, (const uint8_t *)last_input, STEP_COLUMNS, rows, sums);
        }
        for (size_t column = 0; column < whole; column += STEP_COLUMNS)
            add_step(weights + column * HX_PANEL_ROWS, input + column, stride, rows, sums);
        UNROLL for (size_t row = 0; row < rows; row++) {
            store_integers(product, panel, first_row + row, input_sums[row],
                           (int32x4_t[]){sums[row][0], sums[row][1], sums[row][2], sums[row][3]});
        }
    }
}

static void multiply_integers(const hx_integer_product *product) {
    size_t row = 0;
    for (; row + INTEGER_ROWS <= product->rows; row += INTEGER_ROWS)
        multiply_integer_rows(product, row, INTEGER_ROWS);
    for (; row < product->rows; row++)
        multiply_integer_rows(product, row, 1);
}

#endif
