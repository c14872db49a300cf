/* Half floats, quantising, and matrices as files store them. */
#include <math.h>

#include "base/memory.h"
#include "support/random_weights.h"
#include "support/test.h"
#include "tensor/encoding.h"
#include "tensor/half.h"
#include "tensor/stored_matrix.h"

static uint64_t seed = 3;

TEST(every_f16_has_its_value_and_ties_round_to_even) {
    for (uint16_t half = 0; half < 0x7C00; half++) {
        int exponent = half >> 10, fraction = half & 1023;
        float value = exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
        assert_true(hx_f16_to_float(half) == value && hx_f16_to_float(half | 0x8000) == -value);
        assert_int_equal(hx_float_to_f16(-value), half | 0x8000);
        float middle = value + ldexpf(1, HX_MAX(exponent, 1) - 26);
        assert_int_equal(hx_float_to_f16(middle), half + half % 2);
        assert_int_equal(hx_float_to_f16(nextafterf(middle, 0)), half);
        assert_int_equal(hx_float_to_f16(nextafterf(middle, INFINITY)), half + 1);
    }
    assert_true(isinf(hx_f16_to_float(hx_float_to_f16(1e9F))) && isnan(hx_f16_to_float(hx_float_to_f16(NAN))));
}

TEST(quantising_stays_within_a_step_and_keeps_a_nan) {
    for (size_t round = 0; round < 200; round++) {
        hx_type type = round % 2 ? HX_Q4_0 : HX_Q8_0;
        float scale = round < 2 ? 0 : round < 4 ? 1e-41F : 3, *values = random_floats(&seed, 32, scale), back[32];
        uint8_t block[34];
        hx_quantize(type, values, 32, block);
        hx_dequantize(type, block, 32, back);
        for (size_t i = 0; i < 32; i++)
            assert_true(fabsf(back[i] - values[i]) <= 3.01F / (type == HX_Q4_0 ? 8 : 220));
        values[round % 32] = NAN;
        hx_quantize(type, values, 32, block);
        hx_dequantize(type, block, 32, back);
        assert_true(isnan(back[round % 32]));
        hx_free(values);
    }
}

static void assert_stored_values(const hx_stored_matrix *matrix, hx_shape shape, const float *expected) {
    size_t rows = shape.dims[0] - 1, columns = shape.dims[1];
    float *buffer = hx_alloc(rows * columns, sizeof(float)), *values = hx_alloc(rows * columns, sizeof(float));
    hx_dequantize(hx_stored_matrix_type(matrix, columns), hx_stored_rows(matrix, shape, 1, rows, buffer),
                  rows * columns, values);
    for (size_t i = 0; i < rows * columns; i++)
        assert_true(values[i] == expected[columns + i]);
    hx_free(buffer);
    hx_free(values);
}

TEST(transposed_floats_come_out_as_rows) {
    enum { ROWS = 5, COLUMNS = 7, COUNT = ROWS * COLUMNS };
    for (hx_type type = HX_F32; type <= HX_BF16; type++) {
        uint8_t *stored = random_weights(&seed, type, COUNT, 1);
        float expected[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            expected[i] = hx_float_at(type, stored, i % COLUMNS * ROWS + i / COLUMNS);
        assert_stored_values(&(hx_stored_matrix){stored, type, .transposed = true}, hx_matrix(ROWS, COLUMNS), expected);
        hx_free(stored);
    }
}

static int bits_at(const hx_code_planes *planes, const uint8_t *packed, size_t index) {
    int value = 0;
    for (size_t bit = 0; bit < planes->bits; bit++) {
        size_t at = index * planes->bits + bit;
        value += (packed[at / 8] >> at % 8 & 1) * (planes->is_signed && bit == planes->bits - 1 ? -1 : 1) * (1 << bit);
    }
    return value;
}

TEST(code_planes_keep_every_value_exactly) {
    enum { ROWS = 3, MOST_COLUMNS = 192, MOST_CODES = ROWS * 256 };
    static const hx_type zero_types[] = {HX_NO_TYPE, HX_U8, HX_F32};
    bool reached[HX_TYPE_COUNT] = {false};
    for (size_t round = 0; round < 500; round++) {
        size_t columns = round % 5 ? 32 * (1 + random_below(&seed, 6)) : 1 + random_below(&seed, MOST_COLUMNS);
        uint8_t codes[MOST_CODES];
        int32_t column_blocks[MOST_COLUMNS];
        float expected[ROWS * MOST_COLUMNS], *scales = random_floats(&seed, 64, 1),
                                             *zeros = random_floats(&seed, 64, 9);
        hx_code_planes planes = {.bits = (size_t)2 << random_below(&seed, 3),
                                 .scale_type = HX_F32,
                                 .scales = (uint8_t *)scales,
                                 .zeros = (uint8_t *)zeros};
        planes.block = (size_t)16 << random_below(&seed, 4);
        planes.is_signed = random_below(&seed, 3) == 0;
        planes.zero_type = zero_types[random_below(&seed, 3)];
        planes.zero = planes.is_signed || round % 2 ? 0 : 1 << (planes.bits - 1);
        planes.column_blocks = round % 11 ? NULL : (uint8_t *)column_blocks;
        size_t blocks = hx_divide_up(columns, planes.block);
        planes.zeros_per_row = blocks + random_below(&seed, 2);
        for (size_t i = 0; i < MOST_CODES; i++)
            codes[i] = (uint8_t)random_bits(&seed);
        for (size_t i = 0; i < columns; i++)
            column_blocks[i] = (int32_t)(planes.column_blocks ? random_below(&seed, blocks) : i / planes.block);
        for (size_t i = 0; i < ROWS * columns; i++) {
            size_t row = i / columns, block = (size_t)column_blocks[i % columns],
                   at = row * planes.zeros_per_row + block;
            float code = (float)bits_at(&planes, codes, row * blocks * planes.block + i % columns);
            float zero = planes.zero_type == HX_F32  ? zeros[at]
                         : planes.zero_type == HX_U8 ? (float)bits_at(&planes, planes.zeros, at)
                                                     : (float)planes.zero;
            expected[i] = (code - zero) * scales[row * blocks + block];
        }
        hx_stored_matrix matrix = {codes, .planes = planes};
        assert_stored_values(&matrix, hx_matrix(ROWS, columns), expected);
        reached[hx_stored_matrix_type(&matrix, columns)] = true;
        hx_free(scales);
        hx_free(zeros);
    }
    for (hx_type type = HX_INT4; type <= HX_INT8_ZERO_16; type++)
        assert_true(reached[type]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_f16_has_its_value_and_ties_round_to_even),
        cmocka_unit_test(quantising_stays_within_a_step_and_keeps_a_nan),
        cmocka_unit_test(transposed_floats_come_out_as_rows),
        cmocka_unit_test(code_planes_keep_every_value_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
