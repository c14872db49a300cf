/* Exact products of 8-bit codes, and rounding to codes, in plain C. */
#include <math.h>

#include "kernels/decode.h"
#include "kernels/kernels.h"

enum { PIECE_COLUMNS = 256, BAND_ROWS = 64 };

/* Adds some columns of one output to each row's sum. */
static void add_piece(const hx_integer_product *product, size_t output, size_t first, const uint8_t *input, size_t rows,
                      uint32_t *sums) {
    const hx_byte_panel *panel = hx_byte_panel_at(product->weights, output / HX_PANEL_ROWS, product->columns);
    size_t count = HX_MIN(PIECE_COLUMNS, product->columns - first);
    int16_t weights[PIECE_COLUMNS];
    int32_t weight_sum = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] = (int16_t)(panel->codes[(first + i) / HX_CODE_WORD][output % HX_PANEL_ROWS][i % HX_CODE_WORD] -
                               product->zeros[output]);
        weight_sum += weights[i];
    }
    for (size_t row = 0; row < rows; row++, input += hx_coded_row_bytes(product->columns)) {
        int32_t sum = -hx_coding_of(input, product->columns)->zero * weight_sum;
        for (size_t i = 0; i < count; i++)
            sum += weights[i] * (int16_t)input[first + i];
        sums[row] += (uint32_t)sum;
    }
}

static void multiply_integers(const hx_integer_product *product) {
    size_t width = product->panels * HX_PANEL_ROWS, stride = hx_coded_row_bytes(product->columns);
    for (size_t start = 0; start < product->rows; start += BAND_ROWS)
        for (size_t output = 0; output < width; output++) {
            const uint8_t *input = product->input + start * stride;
            size_t rows = HX_MIN(BAND_ROWS, product->rows - start);
            uint32_t sums[BAND_ROWS] = {0};
            for (size_t first = 0; first < product->columns; first += PIECE_COLUMNS)
                add_piece(product, output, first, input, rows, sums);
            for (size_t row = 0; row < rows; row++) {
                float scale = hx_coding_of(input + row * stride, product->columns)->scale * product->scales[output];
                float result = (float)(int32_t)sums[row] * scale;
                product->output[(start + row) * hx_integer_stride(product) + output] =
                    product->bias ? result + product->bias[output] : result;
            }
        }
}

static void widen_range(const float *values, size_t count, float range[2]) {
    float lowest = range[0], highest = range[1];
    for (size_t i = 0; i < count; i++) {
        lowest = HX_MIN(values[i], lowest);
        highest = HX_MAX(values[i], highest);
    }
    range[0] = lowest;
    range[1] = highest;
}

static void round_to_codes(const float *values, size_t count, hx_coding coding, uint8_t *codes) {
    for (size_t i = 0; i < count; i++) {
        float centred = HX_MAX(values[i] / coding.scale, (float)-coding.zero);
        codes[i] = (uint8_t)((int32_t)rintf(HX_MIN(centred, (float)(UINT8_MAX - coding.zero))) + coding.zero);
    }
}

void hx_install_c_integers(hx_kernels *kernels) {
    kernels->multiply_integers = multiply_integers;
    kernels->widen_range = widen_range;
    kernels->round_to_codes = round_to_codes;
    kernels->decode = decode;
}
