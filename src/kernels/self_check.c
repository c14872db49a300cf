/* A quick comparison of two kernel tables. Its inputs are small whole numbers over a power of two, which every table
 * rounds alike. */
#include <fenv.h>
#include <math.h>

#include "base/hash.h"
#include "kernels/levels.h"

enum {
    COLUMNS = HX_LONGEST_SPAN * HX_CODE_BLOCK,
    ROWS = 7,             /* a whole tile and a part of one */
    VALUES = 9 * COLUMNS, /* enough for those rows, and for a panel of Winograd's nine taps */
    COUNT = 75,           /* of a row that ends in a partial vector */
    HEAD_SIZE = 40,
    MOST_OUTPUTS = ROWS * (HEAD_SIZE + HX_TILE_POSITIONS)
};

typedef struct problem {
    _Alignas(64) uint8_t bytes[sizeof(float) * HX_PANEL_ROWS * COLUMNS];
    float values[VALUES];
    hx_type type;
    size_t rows;
} problem;

typedef void trial(const hx_kernels *kernels, problem *p, float *output);

static void fill_bytes(uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i += sizeof(uint64_t)) {
        uint64_t bits = hx_mix(i + 1);
        memcpy(bytes + i, &bits, HX_MIN(sizeof bits, count - i));
    }
}

/* Afterwards they are moderate numbers in any float type. */
static void tame_floats(uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        bytes[i] = 0x3C | (bytes[i] & 3);
}

static void make_panel(problem *p) {
    const hx_code_format *format = hx_code_format_of(p->type);
    size_t size = hx_panel_bytes(p->type, COLUMNS);
    fill_bytes(p->bytes, size);
    if (!format->bits)
        tame_floats(p->bytes, size);
    for (size_t at = 0; format->bits && at < size; at += HX_PANEL_ROWS * hx_span_bytes(format))
        tame_floats(p->bytes + at, HX_PANEL_ROWS * hx_span_head_bytes(format));
    for (size_t index = 0; format->has_zeros && index < COLUMNS / HX_CODE_BLOCK; index++) {
        uint8_t *zeros = (uint8_t *)hx_panel_zeros(hx_panel_block_at(p->type, p->bytes, index), 0);
        for (size_t i = 0; i < HX_PANEL_ROWS * format->groups; i++)
            zeros[i] >>= 8 - format->bits;
    }
}

static void try_product(const hx_kernels *kernels, problem *p, float *output) {
    enum { BLOCKS = COLUMNS / HX_INPUT_BLOCK };
    const hx_weight_kernels *weights = &kernels->weights[p->type];
    hx_product product = {p->bytes, 1, hx_panel_bytes(p->type, COLUMNS), COLUMNS, p->values, p->rows, output, 0};
    _Alignas(64) uint8_t rounded[sizeof(hx_i16_block) * ROWS * BLOCKS];
    for (size_t row = 0; weights->input != HX_INPUT_F32 && row < p->rows; row++) {
        hx_input_row at = hx_input_row_at(row, p->rows, BLOCKS);
        kernels->round_input[weights->input](p->values + row * COLUMNS, BLOCKS,
                                             rounded + at.first * hx_input_block_bytes(weights->input), at.stride);
        product.input = rounded;
    }
    weights->multiply(&product);
}

static void try_expanded_product(const hx_kernels *kernels, problem *p, float *output) {
    hx_product product = {p->bytes, 1, hx_panel_bytes(p->type, COLUMNS), COLUMNS, p->values, p->rows, output, 0};
    kernels->multiply_expanded(&product, kernels->weights[p->type].expand);
}

static void try_integers(const hx_kernels *kernels, problem *p, float *output) {
    _Alignas(hx_coding) uint8_t input[ROWS * (COUNT + HX_CODE_WORD + sizeof(hx_coding))] = {0};
    uint8_t codes[HX_PANEL_ROWS * COUNT];
    const int16_t zeros[HX_PANEL_ROWS] = {3, -70, 0, 0, 100};
    fill_bytes(codes, sizeof codes);
    hx_pack_panel(HX_I8, codes, HX_PANEL_ROWS, COUNT, p->bytes);
    for (size_t row = 0; row < ROWS; row++) {
        uint8_t *coded = input + row * hx_coded_row_bytes(COUNT);
        hx_coding coding = {1.0F / 64, 100 + 9 * (int32_t)row};
        kernels->round_to_codes(p->values + row * COUNT, COUNT, coding, coded);
        *hx_coding_of(coded, COUNT) = coding;
    }
    kernels->multiply_integers(
        &(hx_integer_product){p->bytes, 1, COUNT, p->values, zeros, input, ROWS, output, 0, p->values});
}

static void try_attention(const hx_kernels *kernels, problem *p, float *output) {
    const hx_cache_kernels *cache = &kernels->cache[p->type];
    uint8_t *keys = p->bytes, *values = p->bytes + sizeof p->bytes / 2;
    float scores[ROWS * HX_TILE_POSITIONS];
    for (size_t at = 0; at < HX_TILE_POSITIONS; at++)
        cache->store(p->values + at * HEAD_SIZE, p->values + at * HEAD_SIZE + COUNT, HEAD_SIZE, at, keys, values);
    cache->score(&(hx_tile_job){keys, HEAD_SIZE, ROWS, p->values, scores, HX_TILE_POSITIONS, 0, 0, {0}});
    cache->mix(&(hx_tile_job){values, HEAD_SIZE, ROWS, output, scores, HX_TILE_POSITIONS, 1, HX_TILE_POSITIONS, {0}});
}

/* Each step adds to what the last one gave. */
static void try_row_steps(const hx_kernels *kernels, problem *p, float *output) {
    const float *a = p->values, *b = a + COLUMNS;
    float step[COUNT] = {0}, max;
#define ADD(call) (call, kernels->add(output, step, COUNT, output))
    for (hx_activation activation = 0; activation < HX_ACTIVATION_COUNT; activation++)
        ADD(kernels->activate[activation](a, b, COUNT, step));
    ADD(kernels->blend(step, 0.25F, b, 0.5F, COUNT));
    ADD(kernels->rms_norm(a, b, COUNT, 0.5F, step));
    ADD(kernels->layer_norm(a, b, a, COUNT, 0.5F, step));
    ADD(kernels->rotate(a, b, b + COUNT, COUNT / 2, false, step));
    ADD(kernels->rotate(a, b, b + COUNT, COUNT / 2, true, step));
    ADD(kernels->scale(a, 0.5F, COUNT, step));
    ADD(output[COUNT] = kernels->exponentiate(step, HX_TILE_POSITIONS, &max));
    ADD(kernels->widen_range(a, COUNT, step));
#undef ADD
    output[COUNT + 1] = max;
}

static void try_delta_step(const hx_kernels *kernels, problem *p, float *output) {
    enum { KEYS = 5 };
    const float *query = p->values, *key = query + KEYS, *value = key + KEYS, *before = value + COUNT;
    kernels->delta_step(&(hx_delta_step){KEYS, COUNT, query, key, value, 0.75F, 0.5F, before, output + COUNT, output});
}

static void try_pixels(const hx_kernels *kernels, problem *p, float *output) {
    enum { CHANNELS = 14, PIXELS = 5, SIZE = CHANNELS * PIXELS };
    const hx_tap taps[] = {{0, 0}, {CHANNELS, HX_PANEL_ROWS}};
    const hx_finish finish = {p->values, p->values + COUNT, 0.25F, 0.5F, -6, 6};
    float *finished = output + SIZE, *pooled = finished + SIZE;
    kernels->spatial.depthwise(
        &(hx_depthwise_run){p->values, CHANNELS, taps, HX_COUNT(taps), p->values, 0, PIXELS, CHANNELS, output},
        &finish);
    kernels->spatial.finish(&(hx_pixel_rows){PIXELS, CHANNELS, output, CHANNELS, p->values, finished, CHANNELS},
                            &finish);
    kernels->spatial.keep_largest(p->values, COUNT, PIXELS, CHANNELS, pooled);
    kernels->spatial.add_pixels(p->values, COUNT, PIXELS, CHANNELS, pooled);
}

static void try_winograd(const hx_kernels *kernels, problem *p, float *output) {
    const hx_winograd_kernels *winograd = &kernels->spatial.winograd;
    const float *pixels[HX_PATCH_TERMS];
    float *terms = (float *)p->bytes;
    winograd->spread_weights(p->values, HX_PANEL_ROWS, 1, terms, COLUMNS);
    for (size_t i = 0; i < HX_PATCH_TERMS; i++)
        pixels[i] = terms + i * COLUMNS / HX_PATCH_SIDE;
    winograd->spread_patch(pixels, HX_PANEL_ROWS, output, HX_PANEL_ROWS);
    winograd->join_terms(output, HX_PANEL_ROWS, HX_PANEL_ROWS);
    memset(output + (size_t)HX_PATCH_OUTPUTS * HX_PANEL_ROWS, 0,
           sizeof(float) * (HX_PATCH_TERMS - HX_PATCH_OUTPUTS) * HX_PANEL_ROWS);
}

static bool agree_on(trial *run, problem *p, const hx_kernels *tested, const hx_kernels *plain) {
    _Alignas(64) float expected[MOST_OUTPUTS] = {0}, actual[MOST_OUTPUTS] = {0};
    run(plain, p, expected);
    run(tested, p, actual);
    float largest = 0;
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        largest = HX_MAX(largest, fabsf(expected[i]));
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (!(fabsf(actual[i] - expected[i]) <= 2e-4F * largest))
            return false;
    return true;
}

static bool agree_on_all(const hx_kernels *tested, const hx_kernels *plain) {
#define LISTED(name, type) type,
    static const hx_type weight_types[] = {HX_CODE_TYPES(LISTED) HX_F32, HX_F16, HX_BF16};
    static const hx_type cache_types[] = {HX_F32, HX_F16, HX_I8};
    static trial *const others[] = {try_expanded_product, try_integers, try_row_steps,
                                    try_delta_step,       try_pixels,   try_winograd};
    problem p = {0};
    for (size_t i = 0; i < VALUES; i++)
        p.values[i] = (float)(i % HX_INPUT_BLOCK ? (int)(hx_mix(i) % 255) - INT8_MAX : INT8_MAX) / 64;
    bool agree = true;
    for (size_t i = 0; i < HX_COUNT(weight_types); i++) {
        p.type = weight_types[i];
        make_panel(&p);
        p.rows = 1;
        agree = agree && agree_on(try_product, &p, tested, plain);
        p.rows = ROWS;
        agree = agree && agree_on(try_product, &p, tested, plain);
    }
    for (size_t i = 0; i < HX_COUNT(others); i++)
        agree = agree && agree_on(others[i], &p, tested, plain);
    for (size_t i = 0; i < HX_COUNT(cache_types); i++) {
        p.type = cache_types[i];
        agree = agree && agree_on(try_attention, &p, tested, plain);
    }
    return agree;
}

bool hx_kernels_agree(const hx_kernels *tested, const hx_kernels *plain) {
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    bool agree = agree_on_all(tested, plain);
    fesetenv(&host);
    return agree;
}
