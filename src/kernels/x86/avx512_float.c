/* Products of floats: one fused multiply-add per column, in order, so with the bits that AVX2 gives. */
#include "kernels/x86/avx512_tiles.h"

enum { LONGEST_STRIP = 512 };

/* Some columns of a few panels, against the rows from `input` on. */
typedef struct float_tile {
    const uint8_t *weights;
    const float *input;
    float *output;
    size_t count, panel_bytes, input_stride, output_stride;
    bool resumes; /* the output holds the sums of earlier columns */
    fetcher next;
} float_tile;

INLINE size_t column_bytes(hx_type type) {
    return HX_PANEL_ROWS * (type == HX_F32 ? sizeof(float) : sizeof(uint16_t));
}

INLINE void multiply_float_tile(hx_type type, float_tile *tile, size_t rows, size_t panels) {
    __m512 sums[TILE_ROWS * TILE_PANELS];
    size_t stride = tile->input_stride, gap = tile->panel_bytes;
    const uint8_t *weights = tile->weights;
    const float *input[] = {tile->input, tile->input + (rows > 3 ? 3 * stride : 0)};
    fetcher next = tile->next;
    UNROLL_TILE for (size_t i = 0; i < rows * panels; i++) {
        const float *earlier = tile->output + i / panels * tile->output_stride + i % panels * WIDE_LANES;
        sums[i] = tile->resumes ? _mm512_loadu_ps(earlier) : _mm512_setzero_ps();
    }
    for (size_t column = 0; column < tile->count; column++, weights += column_bytes(type), input[0]++, input[1]++) {
        __m512 lanes[TILE_PANELS];
        if (column % STEPS_PER_FETCH == 0)
            fetch_what_is_due(&next, panels, gap);
        UNROLL for (size_t panel = 0; panel < panels; panel++) {
            lanes[panel] = load_wide_floats(type, weights + panel * gap, 0);
            PIN(lanes[panel]);
        }
        UNROLL for (size_t row = 0; row < rows; row++) {
            __m512 value = _mm512_set1_ps(input[row / 3][row % 3 * stride]);
            UNROLL for (size_t panel = 0; panel < panels; panel++) {
                sums[row * panels + panel] = _mm512_fmadd_ps(lanes[panel], value, sums[row * panels + panel]);
            }
        }
    }
    UNROLL_TILE for (size_t i = 0; i < rows * panels; i++) {
        _mm512_storeu_ps(tile->output + i / panels * tile->output_stride + i % panels * WIDE_LANES, sums[i]);
    }
    tile->next = next;
}

INLINE void multiply_strip(hx_type type, float_tile tile, size_t row_count, size_t panels) {
    for (size_t left = row_count, rows; left; left -= rows) {
        rows = tile_height(left, TILE_ROWS);
#define TILE(height, width) multiply_float_tile(type, &tile, height, width)
        WITH_TILE_SIZE(rows, panels, TILE);
#undef TILE
        tile.input += rows * tile.input_stride;
        tile.output += rows * tile.output_stride;
    }
}

INLINE void multiply_floats(hx_type type, const hx_product *product) {
    if (product->rows == 1) {
        hx_avx2_multiply_one_float_row(type, product);
        return;
    }
    size_t length = hx_divide_up(product->columns, hx_divide_up(product->columns, LONGEST_STRIP));
    for (size_t panel = 0, panels; panel < product->panels; panel += panels) {
        const uint8_t *group = product->weights + panel * product->panel_bytes;
        panels = tile_width(product->panels - panel);
        for (size_t first = 0; first < product->columns; first += length) {
            size_t end = HX_MIN(first + length, product->columns);
            size_t upcoming = end < product->columns ? end * column_bytes(type) : panels * product->panel_bytes;
            float_tile tile = {
                .weights = group + first * column_bytes(type),
                .input = (const float *)product->input + first,
                .output = product->output + panel * HX_PANEL_ROWS,
                .count = end - first,
                .panel_bytes = product->panel_bytes,
                .input_stride = hx_float_stride(product),
                .output_stride = product->panels * HX_PANEL_ROWS,
                .resumes = first > 0,
                .next = fetcher_for(group + upcoming, column_bytes(type), product->rows),
            };
            multiply_strip(type, tile, product->rows, panels);
        }
    }
}

static void multiply_f32(const hx_product *product) {
    multiply_floats(HX_F32, product);
}

static void multiply_f16(const hx_product *product) {
    multiply_floats(HX_F16, product);
}

static void multiply_bf16(const hx_product *product) {
    multiply_floats(HX_BF16, product);
}

void hx_install_avx512_float_products(hx_kernels *kernels) {
    kernels->weights[HX_F32].multiply = multiply_f32;
    kernels->weights[HX_F16].multiply = multiply_f16;
    kernels->weights[HX_BF16].multiply = multiply_bf16;
}
