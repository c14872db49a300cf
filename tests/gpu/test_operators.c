/* The operator suite: every kernel against the CPU. Usage: test_operators cuda|vulkan */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/drivers.h"
#include "base/memory.h"
#include "providers/cpu/provider.h"
#include "providers/gpu/trial.h"
#include "support/random_weights.h"
#include "support/test.h"

#define SHAPE(...) ((hx_shape){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})

static hx_gpu *gpu;
static uint64_t seed = 1;

static hx_trial start(void) {
    return (hx_trial){.seed = random_bits(&seed), .kv_type = HX_F32, .tolerance = 2e-5F};
}

static void finish(hx_trial *trial) {
    assert_ok(hx_trial_run(trial, gpu, &hx_cpu_provider));
}

static hx_value_id floats(hx_trial *trial, hx_shape shape) {
    return hx_trial_floats(trial, shape, 1);
}

static hx_value_id integers(hx_trial *trial, hx_shape shape, const int32_t *values) {
    hx_value_id id = hx_trial_integers(trial, shape, 0, 0, 1);
    memcpy(trial->graph.values[id].tensor.data, values, hx_shape_count(&shape) * sizeof *values);
    return id;
}

/* ---- Weights ---- */

/* Moves bytes into the graph, `skew` past an aligned address. */
static const uint8_t *kept(hx_trial *trial, void *bytes, size_t size, size_t skew) {
    uint8_t *copy = (uint8_t *)hx_graph_alloc(&trial->graph, size + skew, 1) + skew;
    memcpy(copy, bytes, size);
    hx_free(bytes);
    return copy;
}

static const uint8_t *stored_values(hx_trial *trial, hx_type type, size_t count, size_t skew) {
    return kept(trial, random_weights(&seed, type, count, 0.1F), hx_type_bytes(type, count), skew);
}

static const uint8_t *stored_bytes(hx_trial *trial, size_t count) {
    uint8_t *bytes = hx_graph_alloc(&trial->graph, count, 1);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)random_bits(&seed);
    return bytes;
}

static hx_value_id plain_weight(hx_trial *trial, hx_type type, size_t rows, size_t columns) {
    hx_stored_matrix stored = {.data = stored_values(trial, type, rows * columns, 0), .type = type};
    return hx_graph_add_weight(&trial->graph, "weight", type, hx_matrix(rows, columns), stored);
}

/* In a look-up, and in products on both sides of the switch between kernels and of a tile's edge. */
static void check_weight(hx_trial *trial, hx_type type, hx_shape shape, hx_stored_matrix stored) {
    hx_value_id weight = hx_graph_add_weight(&trial->graph, "weight", type, shape, stored);
    int32_t ids[] = {0, (int32_t)shape.dims[0] - 1, -2, 1};
    hx_trial_apply(trial, HX_OP_EMBED, HX_INPUTS(weight, integers(trial, SHAPE(2, 2), ids)), HX_NO_ATTRIBUTES);
    const size_t tokens[] = {1, 3, 35};
    for (size_t i = 0; i < HX_COUNT(tokens); i++)
        hx_trial_apply(trial, HX_OP_LINEAR,
                       HX_INPUTS(floats(trial, SHAPE(tokens[i], shape.dims[1])), HX_NO_VALUE, weight, HX_NO_VALUE),
                       HX_NO_ATTRIBUTES);
    finish(trial);
}

TEST(reads_each_encoding_in_place_and_copied) {
    const hx_type types[] = {HX_F32,  HX_F16,  HX_BF16, HX_Q4_0, HX_Q4_1, HX_Q5_0,   HX_Q5_1,  HX_Q8_0,
                             HX_Q2_K, HX_Q3_K, HX_Q4_K, HX_Q5_K, HX_Q6_K, HX_IQ4_NL, HX_IQ4_XS};
    for (size_t i = 0; i < 3 * HX_COUNT(types); i++) {
        hx_trial trial = start();
        hx_type type = types[i / 3];
        size_t columns = hx_type_info_of(type)->block_values > 32 ? 768 : 544, rows = i % 3 ? 7 : 67, before = i % 3;
        trial.weights_stay = i % 3;
        const uint8_t *data = stored_values(&trial, type, (before + rows) * columns, i % 3 == 2 ? 1 : 0);
        check_weight(&trial, type, hx_matrix(rows, columns), (hx_stored_matrix){data, type, .rows_before = before});
    }
}

/* A Vulkan driver may flush them, and so does the stand-in here. */
TEST(keeps_subnormal_scales) {
    setenv("HEARTH_STAND_IN", "flushes", true);
    for (hx_type type = 0; type < HX_TYPE_COUNT; type++) {
        if (type != HX_Q4_0 && type != HX_Q2_K && type != HX_Q4_K && type != HX_Q6_K && type != HX_IQ4_XS)
            continue;
        hx_trial trial = start();
        const uint8_t *data = kept(&trial, random_weights(&seed, type, 768, 1e-4F), hx_type_bytes(type, 768), 0);
        check_weight(&trial, type, hx_matrix(3, 256), (hx_stored_matrix){.data = data, .type = type});
    }
    unsetenv("HEARTH_STAND_IN");
}

TEST(reads_floats_of_any_width_transposed_or_quantised) {
    for (hx_type type = HX_F32; type <= HX_BF16; type++)
        for (size_t columns = 1; columns < 40; columns += 9) {
            hx_trial trial = start();
            hx_stored_matrix stored = {stored_values(&trial, type, 9 * columns, 0), type, .transposed = columns % 2};
            check_weight(&trial, type, hx_matrix(9, columns), stored);
        }
    for (hx_type type = HX_Q4_0; type <= HX_Q8_0; type += HX_Q8_0 - HX_Q4_0) {
        hx_trial trial = start();
        check_weight(&trial, type, hx_matrix(5, 64),
                     (hx_stored_matrix){.data = stored_values(&trial, HX_BF16, 320, 0), .type = HX_BF16});
    }
}

TEST(reads_the_planes_of_onnx_and_mlx) {
    const struct {
        hx_code_planes planes;
        bool has_offsets;
    } forms[] = {
        {{4, 32, .scale_type = HX_F32, .zero = 8}, false},
        {{4, 128, .scale_type = HX_F16, .zero_type = HX_U8}, false},
        {{4, 16, true, .scale_type = HX_F32, .zero_type = HX_U8}, false},
        {{4, 32, true, .scale_type = HX_F32}, false},
        {{8, 32, .scale_type = HX_F32, .zero = 128}, false},
        {{8, 64, true, .scale_type = HX_F16, .zero_type = HX_U8}, false},
        {{4, 64, .scale_type = HX_BF16}, true},
        {{4, 32, .scale_type = HX_F16}, true},
        {{8, 64, .scale_type = HX_F32}, true},
    };
    for (size_t i = 0; i < HX_COUNT(forms); i++) {
        hx_trial trial = start();
        hx_stored_matrix stored = {.rows_before = 3, .planes = forms[i].planes};
        hx_code_planes *planes = &stored.planes;
        size_t rows = 3 + 6, columns = planes->block == 128 ? 320 : 192, blocks = hx_divide_up(columns, planes->block);
        stored.data = stored_bytes(&trial, rows * blocks * planes->block * planes->bits / 8);
        planes->scales = stored_values(&trial, planes->scale_type, rows * blocks, 0);
        planes->offsets = forms[i].has_offsets ? stored_values(&trial, planes->scale_type, rows * blocks, 0) : NULL;
        planes->zeros_per_row = hx_round_up(blocks, 2);
        planes->zeros = stored_bytes(&trial, rows * planes->zeros_per_row);
        trial.weights_stay = i % 2;
        check_weight(&trial, hx_stored_matrix_type(&stored, columns), hx_matrix(6, columns), stored);
    }
}

TEST(fuses_biases_activations_gates_and_residuals) {
    for (size_t tokens = 2; tokens < 20; tokens += 15) {
        hx_trial trial = start();
        hx_value_id x = floats(&trial, SHAPE(1, tokens, 64)), bias = floats(&trial, SHAPE(10));
        hx_value_id residual = floats(&trial, SHAPE(1, tokens, 10));
        hx_value_id first = plain_weight(&trial, HX_Q4_0, 10, 64), second = plain_weight(&trial, HX_F16, 10, 64);
        for (hx_activation activation = HX_NO_ACTIVATION; activation < HX_ACTIVATION_COUNT; activation++)
            hx_trial_apply(&trial, HX_OP_LINEAR, HX_INPUTS(x, residual, first, bias),
                           (hx_attributes){.linear.activation = activation});
        hx_trial_apply(&trial, HX_OP_LINEAR, HX_INPUTS(x, residual, first, bias, second, bias),
                       (hx_attributes){.linear = {HX_SILU, true}});
        hx_value_id inputs[] = {
            x, HX_NO_VALUE, first, HX_NO_VALUE, second, bias, plain_weight(&trial, HX_F32, 3, 64), HX_NO_VALUE};
        hx_value_id outputs[3];
        for (size_t i = 0; i < HX_COUNT(outputs); i++) {
            outputs[i] = hx_graph_add_value(&trial.graph, (hx_value){.name = "part"});
            hx_graph_add_output(&trial.graph, outputs[i], "part");
        }
        hx_graph_add_node(&trial.graph, (hx_node){HX_OP_LINEAR, HX_COUNT(inputs), 3, inputs, .outputs = outputs});
        finish(&trial);
    }
}

TEST(refuses_an_id_outside_the_table_and_what_it_has_no_kernel_for) {
    hx_trial trial = start();
    hx_trial_apply(&trial, HX_OP_SOFTMAX, HX_INPUTS(floats(&trial, SHAPE(4))), HX_NO_ATTRIBUTES);
    assert_fails(hx_trial_run(&trial, gpu, &hx_cpu_provider), HEARTH_UNSUPPORTED, "softmax");
    trial = start();
    hx_trial_apply(&trial, HX_OP_EMBED,
                   HX_INPUTS(plain_weight(&trial, HX_F32, 4, 8), integers(&trial, SHAPE(1), (int32_t[]){4})),
                   HX_NO_ATTRIBUTES);
    assert_fails(hx_trial_run(&trial, gpu, &hx_cpu_provider), HEARTH_INVALID_INPUT, "outside a table");
}

/* ---- Light operators ---- */

TEST(maps_small_and_huge_values) {
    for (size_t i = 0; i < 4; i++) {
        hx_trial trial = start();
        hx_value_id x = hx_trial_floats(&trial, SHAPE(3, 70), (float[]){0.01F, 1, 8, 300}[i]);
        hx_value_id other = floats(&trial, SHAPE(3, 70));
        for (hx_activation activation = HX_NO_ACTIVATION; activation < HX_ACTIVATION_COUNT; activation++)
            hx_trial_apply(&trial, HX_OP_ACTIVATE, HX_INPUTS(x), (hx_attributes){.activation = activation});
        hx_trial_apply(&trial, HX_OP_GATE, HX_INPUTS(x, other), (hx_attributes){.activation = HX_GELU_TANH});
        hx_trial_apply(&trial, HX_OP_ADD, HX_INPUTS(x, other), HX_NO_ATTRIBUTES);
        hx_trial_apply(&trial, HX_OP_SCALE, HX_INPUTS(x), (hx_attributes){.scale = {3, 0}});
        hx_trial_apply(&trial, HX_OP_SCALE, HX_INPUTS(x), (hx_attributes){.scale = {0.5F, 2}});
        finish(&trial);
    }
}

TEST(broadcasts_random_shapes) {
    hx_trial trial = start();
    for (size_t round = 0; round < 40; round++) {
        hx_shape whole = {.rank = random_below(&seed, HX_MAX_RANK + 1)},
                 part = {.rank = random_below(&seed, whole.rank + 1)};
        for (size_t i = 0; i < whole.rank; i++)
            whole.dims[i] = 1 + random_below(&seed, 3);
        for (size_t i = 0, skipped = whole.rank - part.rank; i < part.rank; i++) {
            part.dims[i] = random_below(&seed, 3) ? whole.dims[skipped + i] : 1;
            whole.dims[skipped + i] = random_below(&seed, 3) ? whole.dims[skipped + i] : 1;
        }
        hx_value_id both[] = {floats(&trial, whole), floats(&trial, part)};
        hx_trial_apply(&trial, HX_OP_BINARY, HX_INPUTS(both[round / 4 % 2], both[1 - round / 4 % 2]),
                       (hx_attributes){.tensor.binary = (hx_binary)(round % 4)});
    }
    finish(&trial);
}

TEST(selects_joins_and_reshapes) {
    hx_trial trial = start();
    hx_value_id x = floats(&trial, SHAPE(5, 2, 150)), rows = integers(&trial, SHAPE(3), (int32_t[]){4, 0, 4});
    hx_trial_apply(&trial, HX_OP_SELECT_ROWS, HX_INPUTS(x, rows), HX_NO_ATTRIBUTES);
    hx_trial_apply(&trial, HX_OP_SELECT_ROWS, HX_INPUTS(floats(&trial, SHAPE(5)), rows), HX_NO_ATTRIBUTES);
    hx_trial_apply(&trial, HX_OP_SELECT_COLUMNS, HX_INPUTS(x), (hx_attributes){.columns = {7, 11, 50}});
    hx_trial_apply(&trial, HX_OP_CONCAT,
                   HX_INPUTS(x, floats(&trial, SHAPE(5, 0, 150)), floats(&trial, SHAPE(5, 3, 150))),
                   (hx_attributes){.tensor.axis = -2});
    hx_trial_apply(&trial, HX_OP_CONCAT, HX_INPUTS(x, x), (hx_attributes){.tensor.axis = 2});
    hx_trial_apply(&trial, HX_OP_RESHAPE, HX_INPUTS(x, integers(&trial, SHAPE(2), (int32_t[]){-1, 3})),
                   HX_NO_ATTRIBUTES);
    finish(&trial);
}

/* More than one side of Vulkan's grid holds. */
TEST(launches_very_many_groups) {
    hx_trial trial = start();
    hx_trial_apply(&trial, HX_OP_SCALE, HX_INPUTS(floats(&trial, SHAPE(32771, 64))), (hx_attributes){.scale = {2, 0}});
    finish(&trial);
}

TEST(normalises_rows_heads_and_trailing_dimensions) {
    hx_trial trial = start();
    hx_value_id x = floats(&trial, SHAPE(2, 3, 150)), scale = floats(&trial, SHAPE(150)),
                bias = floats(&trial, SHAPE(150));
    hx_trial_apply(&trial, HX_OP_RMS_NORM, HX_INPUTS(x, scale), (hx_attributes){.norm = {0.1F, false}});
    hx_trial_apply(&trial, HX_OP_RMS_NORM, HX_INPUTS(x, floats(&trial, SHAPE(30))),
                   (hx_attributes){.norm = {0.1F, true}});
    hx_trial_apply(&trial, HX_OP_LAYER_NORM, HX_INPUTS(x, scale, bias),
                   (hx_attributes){.tensor.layer_norm = {-1, 0.1F, false}});
    hx_trial_apply(&trial, HX_OP_LAYER_NORM, HX_INPUTS(x, scale),
                   (hx_attributes){.tensor.layer_norm = {2, 0.1F, true}});
    hx_trial_apply(&trial, HX_OP_LAYER_NORM, HX_INPUTS(x, floats(&trial, SHAPE(3, 1)), bias),
                   (hx_attributes){.tensor.layer_norm = {1, 0.1F, false}});
    finish(&trial);
}

TEST(turns_heads_at_near_and_far_positions) {
    hx_trial trial = start();
    trial.tolerance = 1e-6F;
    hx_value_id positions = integers(&trial, SHAPE(6), (int32_t[]){0, 1, 7, 4095, 131071, 30000000});
    hx_value_id lengths = integers(&trial, SHAPE(6), (int32_t[]){9, 10, 11, 9, 11, 10});
    hx_attributes switching = {.angles = {1.2F, 10}};
    hx_value_id x = floats(&trial, SHAPE(6, 120)), small = hx_trial_floats(&trial, SHAPE(16), 1e-5F);
    hx_value_id angles = hx_trial_apply(&trial, HX_OP_ROPE_ANGLES,
                                        HX_INPUTS(positions, lengths, floats(&trial, SHAPE(16)), small), switching);
    hx_trial_apply(&trial, HX_OP_ROPE_ANGLES,
                   HX_INPUTS(positions, lengths, floats(&trial, SHAPE(9, 32)), floats(&trial, SHAPE(20, 32))),
                   switching);
    hx_trial_apply(&trial, HX_OP_ROPE, HX_INPUTS(x, angles), (hx_attributes){.rope = {40, false}});
    hx_trial_apply(&trial, HX_OP_ROPE, HX_INPUTS(x, angles), (hx_attributes){.rope = {60, true}});
    finish(&trial);
}

/* ---- Attention ---- */

/* Three sequences, whose pages are interleaved. A second node reads their keys for a few rows, which slices them. */
static void check_pages(hx_type kv_type, hx_attention_attributes sizes, size_t length, hx_phase phase) {
    enum { MOST_ROWS = 400, WIDTH = 12, SEQUENCES = 3 };
    const size_t lengths[SEQUENCES] = {5, length, 1};
    int32_t positions[MOST_ROWS], sequences[MOST_ROWS], table[SEQUENCES * WIDTH * HX_PAGE_KINDS];
    size_t rows = 0;
    for (size_t sequence = 0; sequence < SEQUENCES; sequence++)
        for (size_t position = 0; position < lengths[sequence]; position++, rows++) {
            positions[rows] = (int32_t)position;
            sequences[rows] = (int32_t)sequence;
        }
    for (size_t i = 0; i < HX_COUNT(table); i++)
        table[i] = (int32_t)(i / HX_PAGE_KINDS % WIDTH * SEQUENCES + i / HX_PAGE_KINDS / WIDTH);
    hx_trial trial = start();
    trial.kv_type = kv_type;
    trial.tolerance = kv_type == HX_F16 ? 2e-3F : trial.tolerance;
    trial.phase = phase;
    trial.page_count = (size_t)SEQUENCES * WIDTH;
    hx_shape kv_shape = hx_matrix(rows, sizes.kv_heads * sizes.head_size);
    hx_value_id pages = integers(&trial, hx_matrix(SEQUENCES, (size_t)WIDTH * HX_PAGE_KINDS), table);
    for (size_t layer = 0; layer < 2; layer++) {
        sizes.layer = layer;
        hx_trial_apply(&trial, HX_OP_ATTENTION,
                       HX_INPUTS(floats(&trial, SHAPE(rows, sizes.heads * sizes.head_size)), floats(&trial, kv_shape),
                                 floats(&trial, kv_shape), integers(&trial, SHAPE(rows), positions),
                                 integers(&trial, SHAPE(rows), sequences), pages),
                       (hx_attributes){.attention = sizes});
    }
    sizes.layer = 0; /* which the later one must have left alone */
    hx_trial_apply(&trial, HX_OP_ATTENTION,
                   HX_INPUTS(floats(&trial, SHAPE(2, sizes.heads * sizes.head_size)), HX_NO_VALUE, HX_NO_VALUE,
                             integers(&trial, SHAPE(2), positions + rows - 2),
                             integers(&trial, SHAPE(2), sequences + rows - 2), pages),
                   (hx_attributes){.attention = sizes});
    finish(&trial);
}

TEST(attends_over_pages) {
    for (hx_type type = HX_F32; type <= HX_F16; type++) {
        check_pages(type, (hx_attention_attributes){0, 4, 2, 64, 0, 0.5F, 0}, 140, HX_PHASE_PROMPT);
        check_pages(type, (hx_attention_attributes){0, 1, 1, 18, 0, 2, 1.5F}, 330, HX_PHASE_PROMPT);
        check_pages(type, (hx_attention_attributes){0, 3, 1, 20, 37, 1, 0}, 150, HX_PHASE_PROMPT);
        check_pages(type, (hx_attention_attributes){0, 2, 2, 96, 3, 0.3F, 0}, 40, HX_PHASE_DECODE);
        check_pages(type, (hx_attention_attributes){0, 1, 1, 320, 0, 0.2F, 0}, 9, HX_PHASE_PROMPT);
    }
}

TEST(caches_values_beyond_a_half_as_the_largest) {
    hx_trial trial = start();
    trial.kv_type = HX_F16;
    trial.tolerance = 2e-3F;
    trial.page_count = 1;
    hx_value_id x = floats(&trial, SHAPE(1, 16)), zero = hx_trial_integers(&trial, SHAPE(1), 0, 0, 1);
    hx_trial_apply(&trial, HX_OP_ATTENTION,
                   HX_INPUTS(x, x, hx_trial_floats(&trial, SHAPE(1, 16), 1e6F), zero, zero,
                             hx_trial_integers(&trial, SHAPE(1, HX_PAGE_KINDS), 0, 0, 1)),
                   (hx_attributes){.attention = {0, 1, 1, 16, 0, 1, 0}});
    finish(&trial);
}

/* lavapipe shares the host's memory, so nothing else takes Vulkan through the copies that a card needs. */
TEST(runs_as_a_discrete_device_would) {
    bool shares_memory = gpu->shares_memory;
    gpu->shares_memory = false;
    hx_trial trial = start();
    check_weight(&trial, HX_Q4_0, hx_matrix(7, 64),
                 (hx_stored_matrix){.data = stored_values(&trial, HX_Q4_0, 448, 0), .type = HX_Q4_0});
    check_pages(HX_F16, (hx_attention_attributes){0, 2, 1, 16, 0, 0.3F, 0}, 40, HX_PHASE_PROMPT);
    gpu->shares_memory = shares_memory;
}

TEST(attends_within_texts) {
    hx_trial trial = start();
    hx_value_id offsets = integers(&trial, SHAPE(7), (int32_t[]){0, 0, 1, 3, 3, 80, 87});
    for (size_t size = 6; size <= 32; size += 26) {
        hx_shape shape = hx_matrix(87, 3 * size);
        hx_trial_apply(&trial, HX_OP_TEXT_ATTENTION,
                       HX_INPUTS(floats(&trial, shape), floats(&trial, shape), floats(&trial, shape), offsets),
                       (hx_attributes){.attention = {.heads = 3, .kv_heads = 3, .head_size = size, .scale = 0.7F}});
    }
    finish(&trial);
}

static size_t one_or(size_t size) {
    return random_below(&seed, 3) ? size : 1;
}

TEST(attends_in_batches_with_biases_and_masks) {
    hx_trial trial = start();
    for (size_t round = 0; round < 24; round++) {
        size_t queries = 1 + random_below(&seed, 7), keys = round == 3 ? 0 : 1 + random_below(&seed, 90);
        size_t size = 1 + random_below(&seed, 12);
        hx_value_id inputs[] = {floats(&trial, SHAPE(round % 2 ? 2 : 1, queries, one_or(3), size)),
                                floats(&trial, SHAPE(round % 2 ? one_or(2) : 2, keys, one_or(3), size)),
                                floats(&trial, SHAPE(one_or(2), keys, one_or(3), 1 + random_below(&seed, 12))),
                                round % 4 == 0   ? floats(&trial, SHAPE(keys))
                                : round % 4 == 1 ? floats(&trial, SHAPE(one_or(2), one_or(3), one_or(queries), keys))
                                                 : HX_NO_VALUE,
                                round % 3 == 1
                                    ? integers(&trial, SHAPE(2), (int32_t[]){(int32_t)keys / 2, round % 2 ? 0 : -1})
                                : round % 3 == 2 ? hx_trial_integers(&trial, SHAPE(2, keys), (size_t)-1, 1, 3)
                                                 : HX_NO_VALUE};
        hx_attributes attributes = {.batch_attention = {round % 5 ? 0 : 0.9F, round < 12 ? -3 : -INFINITY, true}};
        hx_trial_apply(&trial, HX_OP_BATCH_ATTENTION, inputs, HX_COUNT(inputs), attributes);
    }
    finish(&trial);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_encoding_in_place_and_copied),
        cmocka_unit_test(keeps_subnormal_scales),
        cmocka_unit_test(reads_floats_of_any_width_transposed_or_quantised),
        cmocka_unit_test(reads_the_planes_of_onnx_and_mlx),
        cmocka_unit_test(fuses_biases_activations_gates_and_residuals),
        cmocka_unit_test(refuses_an_id_outside_the_table_and_what_it_has_no_kernel_for),
        cmocka_unit_test(maps_small_and_huge_values),
        cmocka_unit_test(broadcasts_random_shapes),
        cmocka_unit_test(selects_joins_and_reshapes),
        cmocka_unit_test(launches_very_many_groups),
        cmocka_unit_test(normalises_rows_heads_and_trailing_dimensions),
        cmocka_unit_test(turns_heads_at_near_and_far_positions),
        cmocka_unit_test(attends_over_pages),
        cmocka_unit_test(caches_values_beyond_a_half_as_the_largest),
        cmocka_unit_test(runs_as_a_discrete_device_would),
        cmocka_unit_test(attends_within_texts),
        cmocka_unit_test(attends_in_batches_with_biases_and_masks),
    };
    assert_ok(hx_open_gpu(hx_string_of(count > 1 ? arguments[1] : "vulkan"), &gpu));
    print_message("on %s\n", gpu->name);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    hx_gpu_close(gpu);
    return failed;
}
