#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/kernel_checker.h"
#include "support/random_weights.h"
#include "support/test.h"
#include "tensor/rare_encodings.h"

#define LISTED(name, type) type,
static const hx_type weight_types[] = {HX_F32, HX_F16, HX_BF16, HX_CODE_TYPES(LISTED) HX_RARE_TYPES(LISTED)};
static uint64_t seed = 1;

typedef struct problem {
    hx_type type;
    size_t rows, panels, columns;
    bool expanded;
    uint8_t *stored, *packed;
    float *input;
    uint8_t *rounded;
} problem;

static size_t width_of(const problem *p) {
    return p->panels * HX_PANEL_ROWS;
}

static void pack(problem *p) {
    size_t panel_bytes = hx_panel_bytes(p->type, p->columns);
    for (size_t panel = 0; panel < p->panels; panel++)
        hx_pack_panel(p->type, p->stored + hx_type_bytes(p->type, panel * HX_PANEL_ROWS * p->columns), HX_PANEL_ROWS,
                      p->columns, p->packed + panel * panel_bytes);
}

static problem make_problem(hx_type type, size_t rows, size_t panels, size_t columns) {
    problem p = {type, rows, panels, columns, .expanded = false};
    p.stored = random_weights(&seed, type, width_of(&p) * columns, 1);
    p.packed = kernel_buffer(panels * hx_panel_bytes(type, columns));
    p.input = random_floats(&seed, rows * columns, 1);
    p.rounded = kernel_buffer(rows * (columns / HX_INPUT_BLOCK + 1) * sizeof(hx_i16_block));
    pack(&p);
    return p;
}

/* Rows, panels and columns on both sides of every tile's and piece's edge. */
static problem random_problem(hx_type type) {
    size_t block = hx_type_info_of(type)->block_values;
    return make_problem(type, 1 + random_below(&seed, 21), 1 + random_below(&seed, 9),
                        block * (1 + random_below(&seed, 1100 / block)));
}

static void free_problem(problem *p) {
    hx_free(p->stored);
    hx_free(p->input);
    free_kernel_buffer(p->packed);
    free_kernel_buffer(p->rounded);
}

static void multiply(const hx_kernels *kernels, const void *inputs, float *output) {
    const problem *p = inputs;
    const hx_weight_kernels *weights = &kernels->weights[p->type];
    hx_product product = {p->packed, p->panels,       hx_panel_bytes(p->type, p->columns), p->columns, p->input,
                          p->rows,   .output = output};
    if (p->expanded || !weights->multiply) {
        kernels->multiply_expanded(&product, weights->expand);
        return;
    }
    for (size_t row = 0; weights->input != HX_INPUT_F32 && row < p->rows; row++) {
        size_t blocks = p->columns / HX_INPUT_BLOCK;
        hx_input_row at = hx_input_row_at(row, p->rows, blocks);
        kernels->round_input[weights->input](p->input + row * p->columns, blocks,
                                             p->rounded + at.first * hx_input_block_bytes(weights->input), at.stride);
        product.input = p->rounded;
    }
    weights->multiply(&product);
}

static double rounding_tolerance(const problem *p, size_t level) {
    hx_input_form form = p->expanded ? HX_INPUT_F32 : kernel_level(level)->weights[p->type].input;
    return form == HX_INPUT_F32 ? 3e-6 : form == HX_INPUT_I16 ? 5e-5 : 1e-2;
}

/* With a tolerance of 0, each level gets what its rounding of the input needs. */
static void assert_true_product(const problem *p, double tolerance) {
    float *expected = kernel_buffer(p->rows * width_of(p) * sizeof(float));
    float *actual = kernel_buffer(p->rows * width_of(p) * sizeof(float));
    float *weights = kernel_buffer(p->columns * sizeof(float));
    for (size_t output = 0; output < width_of(p); output++) {
        hx_dequantize(p->type, p->stored + output * hx_type_bytes(p->type, p->columns), p->columns, weights);
        for (size_t row = 0; row < p->rows; row++) {
            double sum = 0;
            for (size_t i = 0; i < p->columns; i++)
                sum += (double)weights[i] * p->input[row * p->columns + i];
            expected[row * width_of(p) + output] = (float)sum;
        }
    }
    for (size_t level = 0; kernel_level(level); level++) {
        multiply(kernel_level(level), p, actual);
        assert_close(actual, expected, p->rows * width_of(p), tolerance > 0 ? tolerance : rounding_tolerance(p, level));
    }
    free_kernel_buffer(expected);
    free_kernel_buffer(actual);
    free_kernel_buffer(weights);
}

static void for_random_problems(void (*check)(problem *)) {
    size_t passes = emulated_level() ? 4 : 8;
    for (size_t round = 0; round < passes * HX_COUNT(weight_types); round++) {
        problem p = random_problem(weight_types[round % HX_COUNT(weight_types)]);
        p.expanded = round / HX_COUNT(weight_types) % 4 == 3;
        check(&p);
        free_problem(&p);
    }
}

/* Levels round the input of wide weights to 8 or to 16 bits. Both keep a block of -1, 0 and 1 times a scale as it is.
 */
static void make_input_exact(problem *p) {
    for (size_t i = 0; hx_is_wide(hx_code_format_of(p->type)) && i < p->rows * p->columns; i++)
        p->input[i] = ((float)random_below(&seed, 3) - 1) * (float)(1 + i / HX_INPUT_BLOCK % 7);
}

static void check_against_truth(problem *p) {
    assert_true_product(p, 0);
    make_input_exact(p);
    check_kernel((kernel_case){NULL, multiply, p, p->rows * width_of(p), 3e-6});
}

TEST(products_equal_plain_c_and_the_true_sums) {
    for_random_problems(check_against_truth);
}

static void check_rows_alone(problem *p) {
    size_t row_bytes = width_of(p) * sizeof(float);
    float *together = kernel_buffer(p->rows * row_bytes), *alone = kernel_buffer(row_bytes);
    for (size_t level = 0; kernel_level(level); level++) {
        multiply(kernel_level(level), p, together);
        for (size_t row = 0; row < p->rows; row++) {
            problem one = *p;
            one.rows = 1;
            one.input += row * p->columns;
            multiply(kernel_level(level), &one, alone);
            assert_memory_equal(alone, together + row * width_of(p), row_bytes);
        }
    }
    free_kernel_buffer(together);
    free_kernel_buffer(alone);
}

TEST(a_row_has_the_same_bits_alone_and_among_others) {
    for_random_problems(check_rows_alone);
}

TEST(long_rows_keep_their_bits_across_pieces) {
    for (size_t type = 0; type < HX_COUNT(weight_types); type++) {
        problem p = make_problem(weight_types[type], 3, 2, 6144);
        check_rows_alone(&p);
        free_problem(&p);
    }
}

static void check_expansion(problem *p) {
    float expanded[HX_EXPAND_COLUMNS * HX_PANEL_ROWS], stored[HX_EXPAND_COLUMNS];
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t first = 0; first < p->columns; first += HX_EXPAND_COLUMNS) {
            size_t count = HX_MIN(HX_EXPAND_COLUMNS, p->columns - first);
            kernel_level(level)->weights[p->type].expand(p->packed, first, count, expanded);
            for (size_t row = 0; row < HX_PANEL_ROWS; row++) {
                hx_dequantize(p->type, p->stored + hx_type_bytes(p->type, row * p->columns + first), count, stored);
                for (size_t i = 0; i < count; i++)
                    assert_true(expanded[i * HX_PANEL_ROWS + row] == stored[i]);
            }
        }
}

TEST(packing_changes_no_value) {
    for_random_problems(check_expansion);
}

/* Every code at one extreme, times inputs that all round to the limit: where a 16-bit lane would saturate. */
static void check_extreme(hx_type type, uint8_t fill, size_t rows, float input) {
    problem p = make_problem(type, rows, 1, 256);
    const hx_code_format *format = hx_code_format_of(type);
    size_t block_bytes = hx_type_info_of(type)->block_bytes;
    for (uint8_t *block = p.stored; block < p.stored + HX_PANEL_ROWS * hx_type_bytes(type, 256); block += block_bytes) {
        memset(block, type == HX_Q8_0 && !fill ? 1 : type == HX_MXFP4 ? (fill & 1 ? 0xFF : 0x77) : fill, block_bytes);
        if (type == HX_Q6_K)
            memset(block + 192, 0x80, 16); /* the factors */
        else if (format->has_factors && format->has_offsets)
            memset(block + (type == HX_Q2_K ? 0 : 4), 0xFF, type == HX_Q2_K ? 16 : 12);
        if (format->has_zeros)
            memset(block + hx_span_head_bytes(format), fill ? 0 : (1 << format->bits) - 1, format->groups);
        for (size_t i = 0; i < block_scale_count(type); i++)
            set_block_scale(type, block, i, i && format->has_offsets ? -2.5F : 1);
    }
    for (size_t i = 0; i < p.rows * p.columns; i++)
        p.input[i] = input;
    pack(&p);
    assert_true_product(&p, 1e-6);
    free_problem(&p);
}

TEST(extreme_codes_do_not_saturate) {
    static const uint8_t fills[] = {0x00, 0xFF, 0x7F, 0x80};
    for (size_t type = 0; type < HX_COUNT(weight_types); type++)
        for (size_t i = 0; hx_code_format_of(weight_types[type])->bits && i < 4 * HX_COUNT(fills); i++)
            check_extreme(weight_types[type], fills[i / 4], i % 2 ? 5 : 1, i / 2 % 2 ? -3 : 3);
}

static void check_odd_inputs(problem *p) {
    static const float odd[] = {0, 1e-42F, NAN, INFINITY};
    float *output = kernel_buffer(p->rows * width_of(p) * sizeof(float));
    memset(p->input, 0, p->columns * sizeof(float));
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t i = 0; i < HX_COUNT(odd); i++) {
            p->input[p->columns / 2] = odd[i];
            multiply(kernel_level(level), p, output);
            assert_true(isfinite(odd[i]) ? fabsf(output[0]) < 1e-30F : !isfinite(output[0]));
            assert_true(p->rows == 1 || isfinite(output[width_of(p)]));
        }
    free_kernel_buffer(output);
}

TEST(zeros_stay_zero_and_a_nan_shows_in_its_own_row_only) {
    for_random_problems(check_odd_inputs);
}

TEST(a_block_too_small_to_scale_rounds_to_zeros) {
    static const int8_t zeros[HX_INPUT_BLOCK];
    const float row[HX_INPUT_BLOCK] = {0, 1e-42F, -1e-42F};
    hx_i8_block *block = kernel_buffer(sizeof *block);
    for (size_t level = 0; kernel_level(level); level++) {
        kernel_level(level)->round_input[HX_INPUT_I8](row, 1, block, 1);
        assert_memory_equal(block->values, zeros, sizeof zeros);
    }
    free_kernel_buffer(block);
}

TEST(model_sized_products) {
    size_t many_rows = emulated_level() ? 7 : 64, panels = emulated_level() ? 2 : 8;
    for (size_t i = 0; i < 2 * HX_COUNT(weight_types); i++) {
        problem p = make_problem(weight_types[i / 2], i % 2 ? many_rows : 1, panels, 3072);
        char name[64];
        make_input_exact(&p);
        snprintf(name, sizeof name, "%s 128 x 3072, %zu rows", hx_type_name(p.type), p.rows);
        check_kernel((kernel_case){name, multiply, &p, p.rows * width_of(&p), 5e-6});
        free_problem(&p);
    }
}

int main(int argc, char **argv) {
    checker_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_equal_plain_c_and_the_true_sums),
        cmocka_unit_test(a_row_has_the_same_bits_alone_and_among_others),
        cmocka_unit_test(long_rows_keep_their_bits_across_pieces),
        cmocka_unit_test(packing_changes_no_value),
        cmocka_unit_test(extreme_codes_do_not_saturate),
        cmocka_unit_test(zeros_stay_zero_and_a_nan_shows_in_its_own_row_only),
        cmocka_unit_test(a_block_too_small_to_scale_rounds_to_zeros),
        cmocka_unit_test(model_sized_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
