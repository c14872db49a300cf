/* The integer kernels must be exact, and products of strided floats must not depend on the rows around them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/kernel_checker.h"
#include "support/random_weights.h"
#include "support/test.h"

enum { OUTPUTS = 101, PANELS = 7, WIDTH = PANELS * HX_PANEL_ROWS, SPACED_WIDTH = WIDTH + 3 };

static uint64_t seed = 5;

/* Half of the numbers are the limits, at which a product would saturate. */
static int between(int lowest, int highest) {
    float x = random_float(&seed);
    return x < -0.5F ? lowest : x >= 0.5F ? highest : lowest + (int)((x + 0.5F) * (float)(highest - lowest));
}

typedef struct integer_case {
    hx_type type;
    int lowest, highest; /* of the weights, as signed codes */
    bool has_zeros, by_column;
} integer_case;

static void multiply(const hx_kernels *kernels, const void *inputs, float *output) {
    hx_integer_product product = *(const hx_integer_product *)inputs;
    product.output = output;
    kernels->multiply_integers(&product);
    for (size_t row = 0; product.output_stride && row < product.rows; row++)
        memset(output + row * SPACED_WIDTH + WIDTH, 0, (SPACED_WIDTH - WIDTH) * sizeof *output);
}

static uint8_t *random_coded_rows(size_t rows, size_t columns) {
    size_t stride = hx_coded_row_bytes(columns);
    uint8_t *input = memset(kernel_buffer(rows * stride), 0, rows * stride);
    for (uint8_t *row = input; row < input + rows * stride; row += stride) {
        for (size_t i = 0; i < columns; i++)
            row[i] = (uint8_t)between(0, 255);
        *hx_coding_of(row, columns) = (hx_coding){random_float(&seed), between(0, 255)};
    }
    return input;
}

static uint8_t *pack_codes(integer_case kind, const int *codes, size_t columns) {
    size_t panel_bytes = hx_panel_bytes(kind.type, columns);
    uint8_t *stored = kernel_buffer(OUTPUTS * columns), *panels = kernel_buffer(PANELS * panel_bytes);
    for (size_t i = 0; i < OUTPUTS * columns; i++)
        stored[kind.by_column ? i % columns * OUTPUTS + i / columns : i] =
            (uint8_t)(codes[i] + (kind.type == HX_U8 ? 128 : 0));
    for (size_t panel = 0, first = 0; panel < PANELS; panel++, first += HX_PANEL_ROWS) {
        size_t count = HX_MIN(HX_PANEL_ROWS, OUTPUTS - first);
        if (kind.by_column)
            hx_pack_columns(kind.type, stored + first, OUTPUTS, count, columns, panels + panel * panel_bytes);
        else
            hx_pack_panel(kind.type, stored + first * columns, count, columns, panels + panel * panel_bytes);
    }
    free_kernel_buffer(stored);
    return panels;
}

static void assert_exact(const hx_integer_product *product, const int *codes) {
    size_t columns = product->columns;
    for (size_t i = 0; i < product->rows * OUTPUTS; i++) {
        size_t row = i / OUTPUTS, output = i % OUTPUTS;
        const uint8_t *input = product->input + row * hx_coded_row_bytes(columns);
        hx_coding coding = *hx_coding_of(input, columns);
        int32_t sum = 0;
        for (size_t column = 0; column < columns; column++)
            sum += (input[column] - coding.zero) * (codes[output * columns + column] - product->zeros[output]);
        float expected =
            (float)sum * (coding.scale * product->scales[output]) + (product->bias ? product->bias[output] : 0);
        assert_true(product->output[row * hx_integer_stride(product) + output] == expected);
    }
}

static void check_product(integer_case kind, size_t rows, size_t columns, const char *timed_as) {
    int *codes = kernel_buffer(OUTPUTS * columns * sizeof *codes);
    int16_t zeros[WIDTH] = {0};
    for (size_t i = 0; i < OUTPUTS * columns; i++)
        codes[i] = between(kind.lowest, kind.highest);
    for (size_t i = 0; kind.has_zeros && i < OUTPUTS; i++)
        zeros[i] = (int16_t)between(-128, 127);
    uint8_t *panels = pack_codes(kind, codes, columns), *input = random_coded_rows(rows, columns);
    float *scales = random_floats(&seed, WIDTH, 1), *output = kernel_buffer(rows * SPACED_WIDTH * sizeof *output);
    hx_integer_product product = {panels,
                                  PANELS,
                                  columns,
                                  scales,
                                  zeros,
                                  input,
                                  rows,
                                  output,
                                  rows % 2 ? SPACED_WIDTH : 0,
                                  columns % 2 ? scales : NULL};
    check_kernel((kernel_case){timed_as, multiply, &product, rows * hx_integer_stride(&product), 0});
    multiply(kernel_level(0), &product, output);
    assert_exact(&product, codes);
    hx_free(scales);
    free_kernel_buffer(output);
    free_kernel_buffer(input);
    free_kernel_buffer(panels);
    free_kernel_buffer(codes);
}

TEST(integer_products_are_exact) {
    static const integer_case kinds[] = {
        {HX_I8, -64, 64, false, true},  {HX_I8, -128, 127, false, true}, {HX_U8, -64, 64, false, false},
        {HX_I8, -65, 64, false, false}, {HX_I8, -64, 65, false, true},   {HX_I8, -64, 64, true, false},
        {HX_U8, -128, 127, true, true},
    };
    static const size_t depths[] = {1, 6, 16, 35, 515, 1541};
    for (size_t kind = 0; kind < HX_COUNT(kinds); kind++)
        for (size_t i = 0; i < HX_COUNT(depths); i++)
            for (size_t rows = 1 + kind % 3; rows < 40; rows += rows < 7 ? 3 : 15)
                check_product(kinds[kind], rows, depths[i], NULL);
    check_product(kinds[0], 120, 384, "narrow bytes 120x384x112");
    check_product(kinds[1], 120, 384, "wide bytes 120x384x112");
}

TEST(rounding_goes_to_even_and_saturates) {
    const float special[] = {NAN, -INFINITY, INFINITY, -1e20F, 1e20F, 0.25F, 0.75F, -0.25F, -0.75F};
    const uint8_t expected[] = {0, 0, 255, 0, 255, 101, 103, 101, 99};
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t count = HX_COUNT(special); count < 140; count++) {
            float *values = random_floats(&seed, count, 50), range[2] = {0}, lowest = 0, highest = 0;
            uint8_t *codes = kernel_buffer(count);
            values[count % 7] = NAN;
            kernel_level(level)->widen_range(values, count, range);
            for (size_t i = 0; i < count; i++) {
                lowest = fminf(lowest, values[i]);
                highest = fmaxf(highest, values[i]);
            }
            assert_true(range[0] == lowest && range[1] == highest);
            kernel_level(level)->round_to_codes(memcpy(values, special, sizeof special), count, (hx_coding){0.5F, 101},
                                                codes);
            assert_memory_equal(codes, expected, sizeof expected);
            for (size_t i = HX_COUNT(special); i < count; i++)
                assert_int_equal(codes[i], 101 + lrintf(2 * values[i]));
            free_kernel_buffer(codes);
            hx_free(values);
        }
}

TEST(strided_floats_give_the_bits_of_one_row_at_a_time) {
    enum { COLUMNS = 1031, STRIDE = COLUMNS + 9, MOST_ROWS = 45 };
    size_t panel_bytes = hx_panel_bytes(HX_F32, COLUMNS);
    float *input = random_floats(&seed, (size_t)MOST_ROWS * STRIDE, 1), *weights = kernel_buffer(PANELS * panel_bytes);
    _Alignas(32) float together[MOST_ROWS][WIDTH], alone[WIDTH];
    for (size_t i = 0; i < (size_t)WIDTH * COLUMNS; i++)
        weights[i] = random_float(&seed);
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t rows = 2; rows <= MOST_ROWS; rows += rows < 8 ? 1 : 9) {
            const hx_weight_kernels *kernels = &kernel_level(level)->weights[HX_F32];
            kernels->multiply(
                &(hx_product){(uint8_t *)weights, PANELS, panel_bytes, COLUMNS, input, rows, together[0], STRIDE});
            for (size_t row = 0; row < rows; row++) {
                kernels->multiply(
                    &(hx_product){(uint8_t *)weights, PANELS, panel_bytes, COLUMNS, input + row * STRIDE, 1, alone, 0});
                assert_memory_equal(together[row], alone, sizeof alone);
            }
        }
    free_kernel_buffer(weights);
    hx_free(input);
}

int main(int argc, char **argv) {
    checker_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_products_are_exact),
        cmocka_unit_test(rounding_goes_to_even_and_saturates),
        cmocka_unit_test(strided_floats_give_the_bits_of_one_row_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
