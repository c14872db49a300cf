/* Products with float input in plain C. */
#include "kernels/kernels.h"
#include "tensor/rare_encodings.h"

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

/* A block is as wide as an expansion. */
static void expand_rare(hx_type type, const uint8_t *panel, size_t first, float *values) {
    float rows[HX_PANEL_ROWS][HX_EXPAND_COLUMNS];
    hx_dequantize(type, panel + hx_panel_bytes(type, first), sizeof rows / sizeof(float), (float *)rows);
    for (size_t column = 0; column < HX_EXPAND_COLUMNS; column++)
        for (size_t row = 0; row < HX_PANEL_ROWS; row++)
            values[column * HX_PANEL_ROWS + row] = rows[row][column];
}

#define RARE_KERNEL(name, type)                                                                                       \
    static void expand_##name(const void *panel, size_t first, __attribute__((unused)) size_t count, float *values) { \
        expand_rare(type, panel, first, values);                                                                      \
    }
HX_RARE_TYPES(RARE_KERNEL)

void hx_install_c_products(hx_kernels *kernels) {
    kernels->weights[HX_F32] = f32_kernels;
    kernels->weights[HX_F16] = f16_kernels;
    kernels->weights[HX_BF16] = bf16_kernels;
#define INSTALL(name, type) kernels->weights[type] = (hx_weight_kernels){HX_INPUT_F32, NULL, expand_##name};
    HX_RARE_TYPES(INSTALL)
    kernels->multiply_expanded = multiply_expanded;
}
