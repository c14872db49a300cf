/* Products with float input: one fused multiply-add per column, in order. */
#include "kernels/x86/avx2_product.h"

enum { TILE_ROWS = 6, LONGEST_STRIP = 512 };

typedef struct float_tile {
    const float *weights, *input;
    float *output;
    size_t count, input_stride, output_stride;
    bool resumes;      /* the output holds the sums of earlier columns */
    uintptr_t fetched; /* moves on by `fetch_step` with every two columns, or with every line before a tile */
    size_t fetch_step;
} float_tile;

INLINE void add_tile_column(const float *weights, const float *const input[2], size_t stride, size_t rows,
                            __m256 sums[][2]) {
    __m256 low_rows = _mm256_load_ps(weights), high_rows = _mm256_load_ps(weights + LANES);
    PIN(low_rows);
    PIN(high_rows);
    UNROLL for (size_t row = 0; row < rows; row++) {
        __m256 value = _mm256_set1_ps(input[row / 3][row % 3 * stride]);
        sums[row][0] = _mm256_fmadd_ps(low_rows, value, sums[row][0]);
        sums[row][1] = _mm256_fmadd_ps(high_rows, value, sums[row][1]);
    }
}

INLINE void multiply_float_tile(float_tile *tile, size_t rows, bool fetches) {
    __m256 sums[TILE_ROWS][2];
    float *output = tile->output;
    size_t stride = tile->input_stride, output_stride = tile->output_stride, column = 0;
    const float *upper = tile->input, *lower = rows > 3 ? upper + 3 * stride : upper;
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        sums[i / 2][i % 2] =
            tile->resumes ? _mm256_load_ps(output + i / 2 * output_stride + i % 2 * LANES) : _mm256_setzero_ps();
    }
#define ADD_COLUMN(at)                                                                                               \
    add_tile_column(tile->weights + (at)*HX_PANEL_ROWS, (const float *[]){upper + (at), lower + (at)}, stride, rows, \
                    sums)
    for (; column + 4 <= tile->count; column += 4) {
        UNROLL for (size_t i = 0; i < 4; i++) {
            if (fetches && i % 2)
                fetch_and_advance(&tile->fetched, tile->fetch_step);
            ADD_COLUMN(column + i);
        }
    }
    for (; column < tile->count; column++)
        ADD_COLUMN(column);
#undef ADD_COLUMN
    UNROLL for (size_t i = 0; i < 2 * rows; i++) {
        _mm256_store_ps(output + i / 2 * output_stride + i % 2 * LANES, sums[i / 2][i % 2]);
    }
}

/* With few rows each step fetches a little of what comes next, so that memory and arithmetic overlap. With many, a few
 * lines before each tile are enough, and cost less. */
INLINE void multiply_tiles(const hx_product *product, float_tile tile, size_t upcoming_size, bool fetches_within) {
    size_t tiles = hx_divide_up(product->rows, TILE_ROWS), lines = hx_divide_up(upcoming_size, CACHE_LINE * tiles);
    tile.fetch_step = fetches_within ? hx_divide_up(2 * upcoming_size, tiles * tile.count) : CACHE_LINE;
    for (size_t left = product->rows, rows; left; left -= rows) {
        rows = tile_height(left, TILE_ROWS);
        for (size_t line = 0; !fetches_within && line < lines; line++)
            fetch_and_advance(&tile.fetched, tile.fetch_step);
#define TILE(height) multiply_float_tile(&tile, height, fetches_within)
        rows == TILE_ROWS ? TILE(TILE_ROWS) : WITH_TILE_HEIGHT(rows, TILE);
#undef TILE
        tile.input += rows * tile.input_stride;
        tile.output += rows * tile.output_stride;
    }
}

static __attribute__((noinline)) void multiply_rows(const hx_product *product, const float *weights, size_t first,
                                                    size_t count, float *output, const void *upcoming,
                                                    size_t upcoming_size) {
    float_tile tile = {
        .weights = weights,
        .input = (const float *)product->input + first,
        .output = output,
        .count = count,
        .input_stride = hx_float_stride(product),
        .output_stride = product->panels * HX_PANEL_ROWS,
        .resumes = first > 0,
        .fetched = (uintptr_t)upcoming,
    };
    if (product->rows <= FEW_ROWS)
        multiply_tiles(product, tile, upcoming_size, true);
    else
        multiply_tiles(product, tile, upcoming_size, false);
}

static void multiply_strip(const void *context, strip at) {
    const hx_product *product = context;
    multiply_rows(product, (const float *)at.weights, at.first, at.count, product->output + at.panel * HX_PANEL_ROWS,
                  at.upcoming, at.count * CACHE_LINE);
}

static void multiply_piece(const hx_product *product, piece *current, const void *context) {
    hx_expand_kernel *const *expand = context;
    _Alignas(CACHE_LINE) float weights[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
    (*expand)(current->panel, current->first, current->count, weights);
    multiply_rows(product, weights, current->first, current->count, current->output, current->upcoming,
                  current->upcoming_size);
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

#define FLOAT_KERNELS(name, type)                                                                                    \
    static void expand_##name(const void *panel, size_t first, size_t count, float *values) {                        \
        expand_floats(type, panel, first, count, values);                                                            \
    }                                                                                                                \
    static void multiply_##name(const hx_product *product) {                                                         \
        if (product->rows == 1)                                                                                      \
            multiply_one_row(type, product, product->columns, add_column);                                           \
        else if ((type) == HX_F32)                                                                                   \
            for_each_strip(product->weights, product->panels, product->panel_bytes, product->columns, LONGEST_STRIP, \
                           CACHE_LINE, product->rows, multiply_strip, product);                                      \
        else                                                                                                         \
            multiply_expanded(product, expand_##name);                                                               \
    }

FLOAT_KERNELS(f32, HX_F32)
FLOAT_KERNELS(f16, HX_F16)
FLOAT_KERNELS(bf16, HX_BF16)

void hx_avx2_multiply_one_float_row(hx_type type, const hx_product *product) {
    (type == HX_F32 ? multiply_f32 : type == HX_F16 ? multiply_f16 : multiply_bf16)(product);
}

void hx_install_avx2_float_products(hx_kernels *kernels) {
    kernels->weights[HX_F32] = (hx_weight_kernels){HX_INPUT_F32, multiply_f32, expand_f32};
    kernels->weights[HX_F16] = (hx_weight_kernels){HX_INPUT_F32, multiply_f16, expand_f16};
    kernels->weights[HX_BF16] = (hx_weight_kernels){HX_INPUT_F32, multiply_bf16, expand_bf16};
    kernels->multiply_expanded = multiply_expanded;
}
