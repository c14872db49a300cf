/* The attention and element-wise kernels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/kernel_checker.h"
#include "support/random_weights.h"
#include "support/test.h"

static uint64_t seed = 2;

typedef struct rows {
    size_t count;
    float *a, *b;
} rows;

static void add(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->add(in->a, in->b, in->count, output);
}

static void blend(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->blend(memcpy(output, in->a, in->count * sizeof *output), 0.3F, in->b, 0.8F, in->count);
}

static void silu_gate(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->activate[HX_SILU](in->a, in->b, in->count, output);
}

static void rms_norm(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->rms_norm(in->a, in->b, in->count, 0.5F, output);
}

static void layer_norm(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->layer_norm(in->a, in->b, in->count % 2 ? in->a : NULL, in->count, 0.5F, output);
}

static void scale(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->scale(in->a, 0.3F, in->count, output);
}

static void rotate(const hx_kernels *kernels, const rows *in, bool adjacent, float *output) {
    output[in->count - 1] = 1; /* an odd count leaves it out */
    kernels->rotate(in->a, in->b, in->b + in->count / 2, in->count / 2, adjacent, output);
}

static void rotate_halves(const hx_kernels *kernels, const void *inputs, float *output) {
    rotate(kernels, inputs, false, output);
}

static void rotate_neighbours(const hx_kernels *kernels, const void *inputs, float *output) {
    rotate(kernels, inputs, true, output);
}

TEST(element_wise_kernels_equal_plain_c_at_every_length) {
    static const struct {
        const char *name;
        kernel_call *call;
    } kernels[] = {{"add", add},
                   {"blend", blend},
                   {"silu_gate", silu_gate},
                   {"rms_norm", rms_norm},
                   {"layer_norm", layer_norm},
                   {"scale", scale},
                   {"rotate halves", rotate_halves},
                   {"rotate neighbours", rotate_neighbours}};
    for (size_t step = 1; step <= 70; step++) {
        size_t count = step < 70 ? step : 3072;
        rows in = {count, random_floats(&seed, count, 8), random_floats(&seed, count, 1)};
        for (size_t i = 0; i < HX_COUNT(kernels); i++)
            check_kernel((kernel_case){count == 3072 ? kernels[i].name : NULL, kernels[i].call, &in, count, 1e-6});
        hx_free(in.a);
        hx_free(in.b);
    }
}

/* Gives the answer, then the state. */
static void delta_step(const hx_kernels *kernels, const void *inputs, float *output) {
    hx_delta_step step = *(const hx_delta_step *)inputs;
    step.answer = output;
    step.after = output + step.value_size;
    kernels->delta_step(&step);
}

TEST(the_delta_rule_equals_plain_c_at_every_size) {
    for (size_t step = 1; step <= 70; step++) {
        size_t values = step < 70 ? step : 128, keys = step < 70 ? 1 + step % 9 : 128;
        float *vectors = random_floats(&seed, 2 * keys + values, 0.3F), *held = random_floats(&seed, keys * values, 1);
        hx_delta_step in = {keys, values, vectors, vectors + keys, vectors + 2 * keys, 0.9F, 0.6F, .before = held};
        check_kernel((kernel_case){step == 70 ? "delta_step" : NULL, delta_step, &in, (keys + 1) * values, 1e-5});
        hx_free(vectors);
        hx_free(held);
    }
}

static double activated(hx_activation activation, double x) {
    const double values[HX_ACTIVATION_COUNT] = {
        [HX_NO_ACTIVATION] = x,
        [HX_RELU] = x < 0 ? 0 : x,
        [HX_SIGMOID] = 1 / (1 + exp(-x)),
        [HX_TANH] = tanh(x),
        [HX_SILU] = x / (1 + exp(-x)),
        [HX_GELU] = x * (1 + erf(x / sqrt(2))) / 2,
        [HX_GELU_TANH] = x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2,
    };
    return values[activation];
}

TEST(activations_equal_their_formulas_up_to_the_extremes) {
    enum { COUNT = 2000 };
    float x[COUNT] = {NAN, -1e30F, -200, -88.5F, 0, 1e-20F, 88.5F, 1e30F}, y[COUNT];
    for (size_t i = 8; i < COUNT; i++)
        x[i] = random_float(&seed) * (i % 2 ? 1.0F : 12.0F);
    for (size_t level = 0; kernel_level(level); level++)
        for (hx_activation activation = 0; activation < HX_ACTIVATION_COUNT; activation++) {
            kernel_level(level)->activate[activation](x, NULL, COUNT, y);
            assert_true(isnan(y[0]));
            for (size_t i = 1; i < COUNT; i++) {
                double exact = activated(activation, x[i]);
                if (!(fabs(y[i] - exact) <= 4e-7 * fabs(exact) + (activation == HX_TANH ? 0 : 3e-7)))
                    fail_msg("activation %d of %.9g is %.9g, not %.9g", activation, x[i], y[i], exact);
            }
        }
}

static void exponentiate(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    memcpy(output, in->a, in->count * sizeof *output);
    output[in->count] = kernels->exponentiate(output, in->count, &output[in->count + 1]);
}

TEST(exponentials_are_accurate_and_masks_change_no_bit) {
    enum { COUNT = 256, MASKED = 32 };
    rows in = {COUNT, random_floats(&seed, COUNT, 35), NULL};
    check_kernel((kernel_case){"exponentiate 256", exponentiate, &in, COUNT + 2, 1e-6});
    for (size_t level = 0; kernel_level(level); level++) {
        float plain[COUNT + 2], masked[COUNT + 2 * MASKED], max;
        exponentiate(kernel_level(level), &in, plain);
        for (size_t i = 0; i < HX_COUNT(masked); i++)
            masked[i] = i >= MASKED && i < MASKED + COUNT ? in.a[i - MASKED] : -INFINITY;
        assert_true(kernel_level(level)->exponentiate(masked, HX_COUNT(masked), &max) == plain[COUNT]);
        assert_true(max == plain[COUNT + 1] && masked[0] == 0);
        for (size_t i = 0; i < COUNT; i++)
            assert_true(fabs(plain[i] / exp((double)(in.a[i] - max)) - 1) < 3e-7);
    }
    hx_free(in.a);
}

enum { MOST_QUERIES = 24 };

typedef struct tiles {
    hx_type type;
    size_t head_size, rows, first, end;
    float *keys, *values, *queries; /* [position or row][head_size] */
    uint8_t *key_tile, *value_tile;
} tiles;

static void store(const hx_kernels *kernels, const tiles *in) {
    for (size_t at = 0; at < HX_TILE_POSITIONS; at++)
        kernels->cache[in->type].store(in->keys + at * in->head_size, in->values + at * in->head_size, in->head_size,
                                       at, in->key_tile, in->value_tile);
}

/* The output is the mixed heads, and after them the scores. */
static void attend(const hx_kernels *kernels, const void *inputs, float *output) {
    const tiles *in = inputs;
    hx_tile_job job = {in->key_tile,      in->head_size, in->rows, in->queries, output + in->rows * in->head_size,
                       HX_TILE_POSITIONS, in->first,     in->end,  {0}};
    kernels->cache[in->type].score(&job);
    float weights[MOST_QUERIES * HX_TILE_POSITIONS];
    job.scores = memcpy(weights, job.scores, in->rows * HX_TILE_POSITIONS * sizeof *weights);
    job.tile = in->value_tile;
    job.heads = memcpy(output, in->queries, in->rows * in->head_size * sizeof *output);
    kernels->cache[in->type].mix(&job);
}

static void attend_exactly(const tiles *in, float *output) {
    size_t size = in->head_size;
    float *scores = output + in->rows * size;
    memcpy(output, in->queries, in->rows * size * sizeof *output);
    for (size_t row = 0; row < in->rows; row++)
        for (size_t at = 0; at < HX_TILE_POSITIONS; at++) {
            double score = 0;
            for (size_t i = 0; i < size; i++)
                score += (double)in->queries[row * size + i] * in->keys[at * size + i];
            scores[row * HX_TILE_POSITIONS + at] = (float)score;
            for (size_t i = 0; at >= in->first && at < in->end && i < size; i++)
                output[row * size + i] += (float)(score * in->values[at * size + i]);
        }
}

static void check_tiles(tiles in, const char *timed_as) {
    size_t count = HX_TILE_POSITIONS * in.head_size,
           tile_bytes = hx_type_bytes(in.type, count) + HX_TILE_POSITIONS * sizeof(float);
    size_t outputs = in.rows * (in.head_size + HX_TILE_POSITIONS);
    in.keys = random_floats(&seed, count, 1);
    in.values = random_floats(&seed, count, 1);
    in.queries = random_floats(&seed, in.rows * in.head_size, 1);
    in.key_tile = kernel_buffer(tile_bytes);
    in.value_tile = kernel_buffer(tile_bytes);
    float *exact = kernel_buffer(outputs * sizeof *exact), *actual = kernel_buffer(outputs * sizeof *actual);
    attend_exactly(&in, exact);
    for (size_t level = 0; kernel_level(level); level++) {
        store(kernel_level(level), &in);
        attend(kernel_level(level), &in, actual);
        assert_close(actual, exact, outputs, in.type == HX_I8 ? 2e-2 : in.type == HX_F16 ? 1e-3 : 2e-6);
    }
    check_kernel((kernel_case){timed_as, attend, &in, outputs, 2e-6});
    hx_free(in.keys);
    hx_free(in.values);
    hx_free(in.queries);
    free_kernel_buffer(in.key_tile);
    free_kernel_buffer(in.value_tile);
    free_kernel_buffer(exact);
    free_kernel_buffer(actual);
}

TEST(attention_tiles_equal_plain_c_and_the_formula) {
    for (size_t round = 0; round < 100; round++) {
        size_t first = random_below(&seed, HX_TILE_POSITIONS);
        check_tiles((tiles){.type = (hx_type[]){HX_F32, HX_F16, HX_I8}[round % 3],
                            .head_size = HX_HEAD_STEP * (1 + random_below(&seed, 16)),
                            .rows = 1 + random_below(&seed, 9),
                            .first = first,
                            .end = first + 1 + random_below(&seed, HX_TILE_POSITIONS - first)},
                    NULL);
    }
    check_tiles((tiles){HX_F16, .head_size = 64, .rows = 3, .end = HX_TILE_POSITIONS}, "f16 tile, head 64, 3 queries");
    check_tiles((tiles){HX_F16, .head_size = 96, .rows = 24, .end = HX_TILE_POSITIONS},
                "f16 tile, head 96, 24 queries");
    check_tiles((tiles){HX_I8, .head_size = 64, .rows = 3, .end = HX_TILE_POSITIONS}, "q8 tile, head 64, 3 queries");
    check_tiles((tiles){HX_I8, .head_size = 96, .rows = 24, .end = HX_TILE_POSITIONS}, "q8 tile, head 96, 24 queries");
    check_tiles((tiles){HX_F32, .head_size = 96, .rows = 24, .end = HX_TILE_POSITIONS},
                "f32 tile, head 96, 24 queries");
}

TEST(the_f16_cache_clamps_instead_of_overflowing) {
    const float head[HX_HEAD_STEP] = {1e6F, -1e6F, 65519, 1};
    for (size_t level = 0; kernel_level(level); level++) {
        uint16_t keys[HX_HEAD_STEP * HX_TILE_POSITIONS], values[HX_HEAD_STEP * HX_TILE_POSITIONS];
        kernel_level(level)->cache[HX_F16].store(head, head, HX_HEAD_STEP, 0, keys, values);
        assert_memory_equal(values, ((uint16_t[]){0x7BFF, 0xFBFF, 0x7BFF, 0x3C00}), 8);
        assert_int_equal(keys[HX_TILE_POSITIONS], 0xFBFF);
    }
}

static void spread(const hx_kernels *kernels, const void *inputs, float *output) {
    const rows *in = inputs;
    kernels->cache[HX_I8].spread(memcpy(output, in->a, in->count * sizeof *output), in->count);
}

TEST(spreading_keeps_products_and_flattens_a_large_channel) {
    enum { MOST = 256, LARGE = 100 };
    for (size_t size = HX_HEAD_STEP; size <= MOST; size += HX_HEAD_STEP) {
        rows key = {size, random_floats(&seed, size, 1), NULL}, query = {size, random_floats(&seed, size, 1), NULL};
        key.a[random_below(&seed, size)] = LARGE;
        check_kernel((kernel_case){size == 64 ? "spread 64" : NULL, spread, &key, size, 1e-6});
        float keys[MOST], queries[MOST];
        spread(kernel_level(0), &key, keys);
        spread(kernel_level(0), &query, queries);
        double difference = 0;
        for (size_t i = 0; i < size; i++) {
            difference += (double)key.a[i] * query.a[i] - (double)keys[i] * queries[i];
            assert_true(fabsf(keys[i]) < LARGE / sqrtf((float)(size & -size)) + 4);
        }
        assert_true(fabs(difference) < 1e-4);
        hx_free(key.a);
        hx_free(query.a);
    }
}

TEST(the_q8_cache_keeps_zeros_and_shows_what_is_no_number) {
    const float heads[][HX_HEAD_STEP] = {{0}, {1e-42F}, {3e38F, -3e38F}, {1, NAN, 2}, {INFINITY}};
    for (size_t level = 0; kernel_level(level); level++)
        for (size_t i = 0; i < HX_COUNT(heads); i++) {
            float keys[3 * HX_TILE_POSITIONS] = {0}, values[3 * HX_TILE_POSITIONS] = {0};
            float weights[HX_TILE_POSITIONS] = {1}, mixed[HX_HEAD_STEP] = {0};
            kernel_level(level)->cache[HX_I8].store(heads[i], heads[i], HX_HEAD_STEP, 0, keys, values);
            kernel_level(level)->cache[HX_I8].mix(
                &(hx_tile_job){values, HX_HEAD_STEP, 1, mixed, weights, HX_TILE_POSITIONS, 0, 1, {0}});
            assert_true(i < 3 ? fabsf(mixed[1] - heads[i][1]) <= heads[i][0] * 1e-6F : isnan(mixed[1]));
        }
}

int main(int argc, char **argv) {
    checker_start(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_delta_rule_equals_plain_c_at_every_size),
        cmocka_unit_test(element_wise_kernels_equal_plain_c_at_every_length),
        cmocka_unit_test(activations_equal_their_formulas_up_to_the_extremes),
        cmocka_unit_test(exponentials_are_accurate_and_masks_change_no_bit),
        cmocka_unit_test(attention_tiles_equal_plain_c_and_the_formula),
        cmocka_unit_test(spreading_keeps_products_and_flattens_a_large_channel),
        cmocka_unit_test(the_q8_cache_keeps_zeros_and_shows_what_is_no_number),
        cmocka_unit_test(the_f16_cache_clamps_instead_of_overflowing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
