/* Products with float input: one fused multiply-add per column, in order. */
#include "kernels/arm/neon.h"

enum { TILE_ROWS = 6, STREAMS = 4 };

/* Some columns of one panel or more, against the rows from `input` on. */
typedef struct float_tile {
    const uint8_t *weights;
    const float *input;
    float *output;
    size_t count, panel_bytes, input_stride, output_stride;
    bool resumes; /* the output holds the sums of earlier columns */
} float_tile;

INLINE void multiply_tile(hx_type type, float_tile at, size_t rows, size_t panels) {
    size_t width = panels * QUARTERS,
           column_bytes = HX_PANEL_ROWS * (type == HX_F32 ? sizeof(float) : sizeof(uint16_t));
    vector sums[TILE_ROWS][STREAMS * QUARTERS];
    UNROLL for (size_t row = 0; row < rows; row++) {
        UNROLL for (size_t v = 0; v < width; v++) {
            sums[row][v] = at.resumes ? vld1q_f32(at.output + row * at.output_stride + v * VECTOR_LANES) : V(setzero)();
        }
    }
    for (size_t column = 0; column < at.count; column++, at.weights += column_bytes) {
        UNROLL for (size_t v = 0; v < width; v++) {
            vector weights = load_floats(type, at.weights + v / QUARTERS * at.panel_bytes, v % QUARTERS * VECTOR_LANES);
            UNROLL for (size_t row = 0; row < rows; row++) {
                sums[row][v] = vfmaq_n_f32(sums[row][v], weights, at.input[row * at.input_stride + column]);
            }
        }
    }
    UNROLL for (size_t row = 0; row < rows; row++) {
        UNROLL for (size_t v = 0; v < width; v++) {
            vst1q_f32(at.output + row * at.output_stride + v * VECTOR_LANES, sums[row][v]);
        }
    }
}

INLINE float_tile tile_at(const hx_product *product, size_t panel, size_t first, size_t count, const void *weights) {
    return (float_tile){weights,
                        (const float *)product->input + first,
                        product->output + panel * HX_PANEL_ROWS,
                        count,
                        product->panel_bytes,
                        hx_float_stride(product),
                        product->panels * HX_PANEL_ROWS,
                        first > 0};
}

INLINE void multiply_strip(hx_type type, float_tile at, size_t row_count) {
    for (size_t left = row_count, rows; left; left -= rows) {
        rows = left >= TILE_ROWS ? TILE_ROWS : left >= 4 ? 4 : HX_MIN(left, 2);
        if (rows == TILE_ROWS)
            multiply_tile(type, at, TILE_ROWS, 1);
        else if (rows == 4)
            multiply_tile(type, at, 4, 1);
        else if (rows == 2)
            multiply_tile(type, at, 2, 1);
        else
            multiply_tile(type, at, 1, 1);
        at.input += rows * at.input_stride;
        at.output += rows * at.output_stride;
    }
}

/* With `expand`, each strip goes through that first. */
INLINE void multiply_floats(hx_type type, const hx_product *product, hx_expand_kernel *expand, float *expanded) {
    size_t panel = 0;
    /* One row has too few sums in one panel to hide their latency. */
    for (; !expand && product->rows == 1 && panel + STREAMS <= product->panels; panel += STREAMS) {
        const uint8_t *weights = product->weights + panel * product->panel_bytes;
        multiply_tile(type, tile_at(product, panel, 0, product->columns, weights), 1, STREAMS);
    }
    for (; panel < product->panels; panel++)
        for (size_t first = 0; first < product->columns; first += HX_EXPAND_COLUMNS) {
            const uint8_t *weights = product->weights + panel * product->panel_bytes;
            size_t count = HX_MIN(HX_EXPAND_COLUMNS, product->columns - first);
            if (expand)
                expand(weights, first, count, expanded);
            const void *strip = expand ? (const void *)expanded : weights + hx_panel_bytes(type, first);
            multiply_strip(type, tile_at(product, panel, first, count, strip), product->rows);
        }
}

static void multiply_expanded(const hx_product *product, hx_expand_kernel *expand) {
    _Alignas(CACHE_LINE) float expanded[HX_EXPAND_COLUMNS * HX_PANEL_ROWS];
    multiply_floats(HX_F32, product, expand, expanded);
}

#define FLOAT_TYPES(X) X(f32, HX_F32) X(f16, HX_F16) X(bf16, HX_BF16)
#define DEFINE_KERNEL(name, type)                            \
    static void multiply_##name(const hx_product *product) { \
        multiply_floats(type, product, NULL, NULL);          \
    }
FLOAT_TYPES(DEFINE_KERNEL)

void hx_install_neon_float_products(hx_kernels *kernels) {
#define INSTALL(name, type) kernels->weights[type].multiply = multiply_##name;
    FLOAT_TYPES(INSTALL)
    kernels->multiply_expanded = multiply_expanded;
}
