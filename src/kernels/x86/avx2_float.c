/* Products with float input: one fused multiply-add per column, in order. */
#include "kernels/x86/avx2_product.h"

enum { TILE_ROWS = 6 };

INLINE void multiply_float_tile(const float *weights, size_t count, const float *input, size_t input_stride,
                                size_t rows, float *output, size_t output_stride) {
    __m256 sums[TILE_ROWS][2];
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        sums[i / 2][i % 2] = _mm256_load_ps(output + i / 2 * output_stride + i % 2 * LANES);
    }
#pragma GCC unroll 4
    for (size_t column = 0; column < count; column++) {
        __m256 low_rows = _mm256_load_ps(weights + column * HX_PANEL_ROWS);
        __m256 high_rows = _mm256_load_ps(weights + column * HX_PANEL_ROWS + LANES);
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m256 value = _mm256_set1_ps(input[row * input_stride + column]);
            sums[row][0] = _mm256_fmadd_ps(low_rows, value, sums[row][0]);
            sums[row][1] = _mm256_fmadd_ps(high_rows, value, sums[row][1]);
        }
    }
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        _mm256_store_ps(output + i / 2 * output_stride + i % 2 * LANES, sums[i / 2][i % 2]);
    }
}

static void multiply_piece(const hx_product *product, piece *current, const void *context) {
    hx_expand_kernel *const *expand = context;
    _Alignas(CACHE_LINE) float weights[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
    (*expand)(current->panel, current->first, current->count, weights);
    for (size_t row = 0, rows; row < product->rows; row += rows) {
        const float *input = (const float *)product->input + row * product->columns + current->first;
        float *output = current->output + row * current->output_stride;
        size_t left = product->rows - row;
        fetch_upcoming(current, hx_divide_up(left, TILE_ROWS));
#define TILE(size) \
    multiply_float_tile(weights, current->count, input, product->columns, rows = (size), output, current->output_stride)
        if (left >= TILE_ROWS && left != 8)
            TILE(TILE_ROWS);
        else if (left >= 4)
            TILE(4);
        else if (left == 3)
            TILE(3);
        else if (left == 2)
            TILE(2);
        else
            TILE(1);
#undef TILE
    }
}

static void multiply_expanded(const hx_product *product, hx_expand_kernel *expand) {
    for_each_piece(product, HX_EXPAND_COLUMNS, multiply_piece, (const void *)&expand);
}

INLINE void add_column(hx_type type, const uint8_t *panel, const void *input, size_t column, __m256 sums[2]) {
    prefetch(panel, column * HX_PANEL_ROWS * (type == HX_F32 ? 4 : 2) + PREFETCH_DISTANCE, 1);
    UNROLL for (size_t half = 0; half < 2; half++) {
        __m256 weights = load_floats(type, panel, column * HX_PANEL_ROWS + half * LANES);
        sums[half] = _mm256_fmadd_ps(weights, _mm256_set1_ps(((const float *)input)[column]), sums[half]);
    }
}

INLINE void expand_floats(hx_type type, const void *panel, size_t first, size_t count, float *values) {
    for (size_t i = 0; i < count * HX_PANEL_ROWS; i += LANES)
        _mm256_storeu_ps(values + i, load_floats(type, panel, first * HX_PANEL_ROWS + i));
}

#define FLOAT_KERNELS(name, type)                                                             \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) { \
        expand_floats(type, panel, first, count, values);                                     \
    }                                                                                         \
    static void multiply_##name(const hx_product *product) {                                  \
        if (product->rows == 1)                                                               \
            multiply_one_row(type, product, product->columns, add_column);                    \
        else                                                                                  \
            multiply_expanded(product, expand_##name);                                        \
    }

FLOAT_KERNELS(f32, HX_F32)
FLOAT_KERNELS(f16, HX_F16)
FLOAT_KERNELS(bf16, HX_BF16)

void hx_install_avx2_float_products(hx_kernels *kernels) {
    kernels->weights[HX_F32] = (hx_weight_kernels){HX_INPUT_F32, multiply_f32, expand_f32};
    kernels->weights[HX_F16] = (hx_weight_kernels){HX_INPUT_F32, multiply_f16, expand_f16};
    kernels->weights[HX_BF16] = (hx_weight_kernels){HX_INPUT_F32, multiply_bf16, expand_bf16};
    kernels->multiply_expanded = multiply_expanded;
}
