/* Lazy arrays: what runs and when, the cache of plans, lifetimes and errors. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "arrays/plans.h"
#include "base/memory.h"
#include "base/os/thread.h"
#include "support/test.h"

#define SHAPE(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define assert_refused(array, words) assert_fails(hearth_array_check(array), HEARTH_INVALID_INPUT, words)

static hearth_array_context *context;

static hearth_error *open_with(const char *json, hearth_notice_callback *on_notice, void *user,
                               hearth_array_context **opened) {
    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set_json(options, json));
    hearth_options_on_notice(options, on_notice, user);
    hearth_error *error = hearth_array_context_create(options, opened);
    hearth_options_free(options);
    return error;
}

static int set_up(__attribute__((unused)) void **state) {
    assert_ok(open_with("{\"threads\": 2, \"provider\": \"cpu\"}", NULL, NULL, &context));
    return 0;
}

static int tear_down(__attribute__((unused)) void **state) {
    hearth_array_context_free(context);
    return 0;
}

static long count_of(const char *name) {
    char *json;
    assert_ok(hearth_array_context_describe(context, &json));
    assert_non_null(strstr(json, "\"provider\":\"cpu\""));
    long count = strtol(strstr(json, name) + strlen(name) + strlen("\":"), NULL, 10);
    hearth_free(json);
    return count;
}

static hearth_array *zeros(hearth_type type, const int64_t *shape, size_t rank) {
    static const int64_t data[4096];
    return hearth_array_borrow(context, &(hearth_tensor){"", type, rank, shape, data}, NULL, NULL);
}

static hearth_array *floats(const int64_t *shape, size_t rank) {
    return zeros(HEARTH_FLOAT32, shape, rank);
}

static hearth_array *filled(float value, const int64_t *shape, size_t rank) {
    return hearth_array_binary(HEARTH_ADD, floats(shape, rank), hearth_array_scalar(context, value));
}

static float first_of(hearth_array *array) {
    assert_ok(hearth_array_eval(&array, 1));
    return *(const float *)hearth_array_tensor(array)->data;
}

static hearth_array *known(float value, const int64_t *shape, size_t rank) {
    hearth_array *array = filled(value, shape, rank);
    assert_true(first_of(array) == value);
    return array;
}

static void count_call(void *count) {
    ++*(int *)count;
}

static hearth_array *borrow_one(const float *value, int *releases) {
    return hearth_array_borrow(context, &(hearth_tensor){"", HEARTH_FLOAT32, 2, (int64_t[]){1, 1}, value}, count_call,
                               releases);
}

TEST(only_what_is_wanted_runs_and_only_once) {
    hearth_array *x = hearth_array_scalar(context, 3), *square = hearth_array_binary(HEARTH_MULTIPLY, x, x);
    hearth_array *huge = hearth_array_reshape(x, SHAPE(1, 1, 1, 1));
    for (int axis = 0; axis < 4; axis++)
        huge = hearth_array_take(huge, zeros(HEARTH_INT32, SHAPE(4096)), axis);
    assert_ok(hearth_array_check(huge));
    hearth_array *unused = hearth_array_linear(floats(SHAPE(8)), hearth_array_weights(floats(SHAPE(8, 8)), NULL), NULL);
    assert_int_equal(hearth_array_tensor(unused)->shape[0], 8);
    assert_null(hearth_array_tensor(square)->data);
    assert_int_equal(count_of("nodes_run"), 0);

    assert_ok(hearth_array_eval((hearth_array *[]){square, x, square}, 3));
    assert_true(first_of(square) == 9);
    assert_true(first_of(hearth_array_unary(HEARTH_NEGATE, square)) == -9);
    assert_int_equal(count_of("nodes_run"), 2);
    assert_int_equal(count_of("weights_packed"), 0);
    assert_null(hearth_array_tensor(unused)->data);
}

TEST(borrowed_memory_is_read_in_place_and_given_back_once) {
    float value = 1;
    int releases = 0;
    hearth_array *x = borrow_one(&value, &releases), *y = hearth_array_keep(hearth_array_unary(HEARTH_NEGATE, x));
    assert_ptr_equal(hearth_array_tensor(x)->data, &value);
    hearth_array_context_sweep(context);
    assert_int_equal(releases, 0);
    value = 2;
    assert_true(first_of(y) == -2);
    assert_int_equal(releases, 1);
    hearth_array_free(y);
    assert_refused(borrow_one(NULL, &releases), "data is NULL");
    hearth_array_context_sweep(context);
    assert_int_equal(releases, 2);
}

TEST(a_layer_is_one_node) {
    hearth_array *x = known(1, SHAPE(3, 8)), *bias = known(-1, SHAPE(8)), *weights[3], *parts[3];
    for (size_t i = 0; i < 3; i++)
        weights[i] = hearth_array_weights(known((float)i + 1, SHAPE(8, 8)), NULL);
    long before = count_of("nodes_run");
    hearth_array *active = hearth_array_unary(HEARTH_RELU, hearth_array_linear(x, weights[0], bias));
    assert_true(first_of(hearth_array_binary(HEARTH_ADD, active, x)) == 8);
    assert_int_equal(count_of("nodes_run"), before + 1);
    assert_true(first_of(hearth_array_binary(HEARTH_MULTIPLY, active, hearth_array_linear(x, weights[1], NULL))) ==
                7 * 16);
    assert_int_equal(count_of("nodes_run"), before + 2);
    for (size_t i = 0; i < 3; i++)
        parts[i] = hearth_array_linear(x, weights[i], bias);
    assert_ok(hearth_array_eval(parts, 3));
    assert_true(first_of(parts[0]) == 7 && first_of(parts[1]) == 15 && first_of(parts[2]) == 23);
    assert_int_equal(count_of("nodes_run"), before + 3);
    assert_int_equal(count_of("weights_packed"), 3);
}

TEST(one_plan_serves_new_data_and_new_sizes) {
    hearth_array *weights = hearth_array_keep(hearth_array_weights(known(2, SHAPE(4, 8)), NULL));
    long made = count_of("plans_made");
    for (int64_t round = 0; round < 6; round++) {
        hearth_array *x = hearth_array_reshape(filled((float)round, SHAPE(24)), SHAPE(round % 2 ? 3 : 1, -1, 8));
        hearth_array *y = hearth_array_slice(hearth_array_linear(x, weights, NULL), -1, 0, 1 + round % 4, 1);
        y = hearth_array_reduce(HEARTH_SUM, y, HEARTH_ALL_AXES, false);
        assert_true(first_of(y) == (float)(16 * round * 3 * (1 + round % 4)));
        hearth_array_context_sweep(context);
    }
    assert_int_equal(count_of("plans_made"), made + 1);
    assert_int_equal(count_of("plans_reused"), 5);
    assert_int_equal(count_of("weights_packed"), 1);
    hearth_array_free(weights);
}

TEST(plans_tell_near_expressions_apart) {
    hearth_array *a = hearth_array_scalar(context, 5), *b = hearth_array_scalar(context, 3), *x = known(3, SHAPE(1));
    assert_true(first_of(hearth_array_binary(HEARTH_SUBTRACT, a, a)) == 0);
    assert_true(first_of(hearth_array_binary(HEARTH_SUBTRACT, a, b)) == 2);
    assert_true(first_of(hearth_array_binary(HEARTH_MULTIPLY, a, b)) == 15);
    assert_true(fabsf(first_of(hearth_array_rms_norm(x, NULL, 0)) - 1) < 1e-6F);
    assert_true(fabsf(first_of(hearth_array_rms_norm(x, NULL, 27)) - 0.5F) < 1e-6F);
    for (int i = 1; i <= 3; i++) {
        hearth_array *weights = hearth_array_weights(known((float)i, SHAPE(1, 1)), NULL);
        assert_true(first_of(hearth_array_linear(hearth_array_reshape(filled(2, SHAPE(1)), SHAPE(1)), weights, NULL)) ==
                    (float)(2 * i));
        hearth_array_context_sweep(context);
    }
}

TEST(the_cache_is_bounded_and_keeps_what_is_used) {
    for (int i = 0; i < 2 * HX_MOST_ARRAY_PLANS; i++) {
        assert_true(first_of(hearth_array_rms_norm(floats(SHAPE(1)), NULL, (float)i + 1)) == 0);
        known(1, SHAPE(1));
    }
    assert_int_equal(count_of("plans_held"), HX_MOST_ARRAY_PLANS);
    assert_int_equal(count_of("plans_made"), 2 * HX_MOST_ARRAY_PLANS + 1);
}

TEST(weights_let_go_of_their_source_and_take_their_plans_with_them) {
    float value = 4;
    int releases = 0;
    hearth_array *weights = hearth_array_keep(hearth_array_weights(borrow_one(&value, &releases), NULL));
    hearth_array_context_sweep(context);
    assert_true(first_of(hearth_array_linear(known(2, SHAPE(1)), weights, NULL)) == 8);
    assert_int_equal(releases, 1);
    value = 0;
    assert_true(first_of(hearth_array_take(weights, zeros(HEARTH_INT32, SHAPE(1)), 0)) == 4);
    assert_int_equal(count_of("plans_held"), 3);
    hearth_array_free(weights);
    known(2, SHAPE(1));
    assert_int_equal(count_of("plans_held"), 1);
}

TEST(weights_may_be_computed_from_weights) {
    hearth_array *x = filled(2, SHAPE(1, 1)), *y = x;
    for (int i = 0; i < 5; i++)
        y = hearth_array_linear(x, hearth_array_weights(y, NULL), NULL);
    assert_true(first_of(y) == 64);
}

TEST(a_long_chain_needs_no_stack) {
    enum { LINKS = 100000 };
    hearth_array *chains[2];
    for (size_t i = 0; i < 2; i++) {
        chains[i] = hearth_array_scalar(context, 0);
        for (int link = 0; link < LINKS; link++)
            chains[i] = hearth_array_binary(HEARTH_ADD, chains[i], hearth_array_scalar(context, 1));
        hearth_array_keep(chains[i]);
    }
    hearth_array_context_sweep(context);
    hearth_array_free(chains[0]);
    assert_true(first_of(chains[1]) == LINKS);
    hearth_array_free(chains[1]);
}

TEST(arrays_outlive_their_context) {
    hearth_array *y = hearth_array_keep(filled(7, SHAPE(2)));
    hearth_array *failed = hearth_array_keep(hearth_array_softmax(y, 1));
    hearth_array_context_free(context);
    context = NULL;
    assert_true(first_of(y) == 7);
    assert_refused(hearth_array_unary(HEARTH_EXP, y), "has been freed");
    hearth_array_free(y);
    assert_refused(failed, "there is no axis 1");
    hearth_array_free(failed);
}

enum { SHARED_ARRAYS = 200 };

static void free_all(void *arrays) {
    for (size_t i = 0; i < SHARED_ARRAYS; i++)
        hearth_array_free(((hearth_array **)arrays)[i]);
}

TEST(another_thread_may_free_during_an_evaluation) {
    hearth_array *arrays[SHARED_ARRAYS], *x = known(1, SHAPE(1, 1)), *y = x;
    for (size_t i = 0; i < SHARED_ARRAYS; i += 2) {
        arrays[i] = hearth_array_keep(hearth_array_weights(x, NULL));
        y = arrays[i + 1] = hearth_array_keep(hearth_array_linear(y, arrays[i], NULL));
    }
    hearth_array_keep(y);
    hearth_array_context_sweep(context);
    hx_thread *thread;
    assert_ok(hx_thread_start(free_all, (void *)arrays, &thread));
    assert_true(first_of(y) == 1);
    hx_thread_join(thread);
    hearth_array_free(y);
}

TEST(the_first_error_reaches_the_evaluation) {
    hearth_array *x = floats(SHAPE(2, 3));
    hearth_array *failed = hearth_array_keep(hearth_array_binary(HEARTH_ADD, x, floats(SHAPE(4))));
    hearth_array_context_sweep(context);
    x = floats(SHAPE(2, 3));
    hearth_array *y = hearth_array_softmax(hearth_array_linear(x, x, failed), 9), *sound = filled(1, SHAPE(1));
    hearth_array_free(failed);
    assert_int_equal(hearth_array_tensor(y)->type, 0);
    assert_fails(hearth_array_eval((hearth_array *[]){sound, y}, 2), HEARTH_INVALID_INPUT,
                 "add cannot take float32 [2, 3], float32 [4]: their shapes do not broadcast");
    assert_true(first_of(sound) == 1);
}

TEST(a_failed_run_spoils_nothing) {
    int32_t index = 2;
    hearth_array *indices =
        hearth_array_borrow(context, &(hearth_tensor){.type = HEARTH_INT32, .data = &index}, NULL, NULL);
    hearth_array *table = filled(5, SHAPE(2, 2));
    hearth_array *rows[] = {hearth_array_take(table, indices, 0),
                            hearth_array_take(hearth_array_weights(table, NULL), indices, 0)};
    for (size_t i = 0; i < 2; i++) {
        assert_fails(hearth_array_eval(&rows[i], 1), HEARTH_INVALID_INPUT, "index 2");
        assert_null(hearth_array_tensor(rows[i])->data);
    }
    index = 1;
    assert_true(first_of(rows[0]) == 5 && first_of(rows[1]) == 5);
}

TEST(bad_sources_are_refused) {
    static const int32_t words[2];
    assert_refused(hearth_array_copy(context, NULL), "NULL");
    assert_refused(hearth_array_scalar(NULL, 1), "context is NULL");
    assert_refused(zeros(HEARTH_STRING, SHAPE(1)), "numbers or bool");
    assert_refused(floats(SHAPE(2, -1)), "size of -1");
    assert_refused(floats(SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)), "at most 8");
    assert_refused(floats(SHAPE(INT32_MAX, INT32_MAX, 0, INT32_MAX)), "too large");
    assert_refused(hearth_array_borrow(context, &(hearth_tensor){.type = HEARTH_INT32, .data = (const char *)words + 1},
                                       NULL, NULL),
                   "not aligned");
    assert_refused(hearth_array_rope_frequencies(context, 7, 10000), "even size");

    hearth_array *matrix = floats(SHAPE(2, 48)), *bytes = zeros(HEARTH_UINT8, SHAPE(2, 20));
    assert_refused(hearth_array_weights(floats(SHAPE(2, 0)), NULL), "not empty");
    assert_refused(hearth_array_weights(zeros(HEARTH_INT32, SHAPE(2, 2)), NULL), "it needs float32");
    assert_refused(hearth_array_weights(matrix, "Q4_K"), "Q4_0 or Q8_0, not to \"Q4_K\"");
    assert_refused(hearth_array_weights(matrix, "Q8_0"), "multiple of 32 columns");
    assert_refused(hearth_array_weights(bytes, NULL), "GGUF type");
    assert_refused(hearth_array_weights(bytes, "INT4"), "GGUF type");
    assert_refused(hearth_array_weights(bytes, "Q4_0"), "blocks of 18 bytes");
    hearth_array *codes = zeros(HEARTH_UINT32, SHAPE(2, 8)), *scales = floats(SHAPE(2, 1));
    assert_ok(hearth_array_check(hearth_array_affine_weights(codes, scales, scales, 4)));
    assert_refused(hearth_array_affine_weights(codes, scales, scales, 7), "not 7");
    assert_refused(hearth_array_affine_weights(codes, scales, scales, 3), "32, 64 or 128 codes");
    assert_refused(hearth_array_affine_weights(codes, scales, matrix, 4), "one type and count");
}

TEST(bad_operations_are_refused) {
    hearth_array *x = floats(SHAPE(2, 3)), *whole = zeros(HEARTH_INT32, SHAPE(2, 3));
    assert_refused(hearth_array_unary(HEARTH_EXP, NULL), "is NULL");
    assert_refused(hearth_array_unary(HEARTH_NOT + 1, x), "no function 19");
    assert_refused(hearth_array_binary(0, x, x), "no function 0");
    assert_refused(hearth_array_reduce(HEARTH_ARGMAX + 1, x, 0, false), "no function 9");
    assert_refused(hearth_array_unary(HEARTH_EXP, whole), "exp cannot take int32 [2, 3]: it is not defined");
    assert_refused(hearth_array_unary(HEARTH_GELU, whole), "needs float32");
    assert_refused(hearth_array_binary(HEARTH_POWER, x, whole), "types differ");
    assert_refused(hearth_array_where(x, x, x), "condition");
    assert_refused(hearth_array_cast(x, HEARTH_STRING), "numbers or bool");
    assert_refused(hearth_array_reduce(HEARTH_SUM, x, -3, false), "no axis -3");
    assert_refused(hearth_array_reduce(HEARTH_MEAN, whole, 0, false), "needs floats");
    assert_refused(hearth_array_reduce(HEARTH_SUM, zeros(HEARTH_BOOL, SHAPE(2)), 0, false), "needs numbers");
    assert_refused(hearth_array_reduce(HEARTH_ARGMAX, floats(SHAPE(0)), 0, false), "empty");
    assert_refused(hearth_array_reshape(x, SHAPE(4, -1)), "do not make the shape [4, -1]");
    assert_refused(hearth_array_transpose(x, (int[]){1, 1}, 2), "no permutation");
    assert_refused(hearth_array_transpose(x, (int[]){1}, 1), "each axis once");
    assert_refused(hearth_array_slice(x, 0, 0, 1, 0), "step is 0");
    assert_refused(hearth_array_concatenate((hearth_array *[]){x, x, x, x, x, x, x, x, whole}, 9, 0), "and more");
    assert_refused(hearth_array_take(x, x, 0), "int32 or int64");
    assert_refused(hearth_array_matmul(x, x), "do not match");

    hearth_array_context *other;
    assert_ok(open_with("{\"threads\": 1, \"provider\": \"cpu\"}", NULL, NULL, &other));
    hearth_array *foreign = hearth_array_scalar(other, 1);
    assert_refused(hearth_array_binary(HEARTH_ADD, x, foreign), "different contexts");
    assert_fails(hearth_array_eval((hearth_array *[]){x, foreign}, 2), HEARTH_INVALID_INPUT, "different contexts");
    hearth_array_context_free(other);
}

TEST(bad_layers_are_refused) {
    hearth_array *x = floats(SHAPE(2, 3)), *weights = hearth_array_weights(floats(SHAPE(5, 3)), NULL);
    assert_refused(hearth_array_linear(floats(SHAPE(4)), weights, NULL), "float32 [4], weights [5, 3]");
    assert_refused(hearth_array_linear(x, weights, x), "bias must be float32 [5]");
    assert_refused(hearth_array_linear(weights, weights, NULL), "weights can only");
    assert_refused(hearth_array_take(weights, zeros(HEARTH_INT32, SHAPE(1)), 1), "only rows");
    assert_refused(hearth_array_rms_norm(x, floats(SHAPE(2)), 0), "scale must be float32 [3]");
    assert_refused(hearth_array_layer_norm(x, NULL, x, 0), "bias must be float32 [3]");
    assert_refused(hearth_array_layer_norm(x, NULL, NULL, NAN), "epsilon");

    hearth_array *queries = floats(SHAPE(1, 3, 4, 8)), *keys = floats(SHAPE(1, 2, 2, 8)),
                 *odd = floats(SHAPE(1, 2, 3, 8));
    assert_refused(hearth_array_rope(x, floats(SHAPE(1)), 0, false), "tokens, heads, size");
    assert_refused(hearth_array_rope(queries, floats(SHAPE(5)), 0, false), "1 to 4");
    assert_refused(hearth_array_rope(queries, floats(SHAPE(4)), -1, false), "offset is -1");
    assert_refused(hearth_array_rope(queries, floats(SHAPE(4)), INT32_MAX, false), "positions go");
    assert_refused(hearth_array_attention(x, keys, keys, NULL, 0, false), "[batch, tokens, heads, size]");
    assert_refused(hearth_array_attention(queries, keys, odd, NULL, 0, false), "only in size");
    assert_refused(hearth_array_attention(floats(SHAPE(2, 3, 4, 8)), keys, keys, NULL, 0, false), "one batch");
    assert_refused(hearth_array_attention(queries, odd, odd, NULL, 0, false), "multiple");
    assert_refused(hearth_array_attention(queries, keys, keys, NULL, 0, true), "a key for each query");
    assert_refused(hearth_array_attention(queries, keys, keys, floats(SHAPE(2, 1, 3, 2)), 0, false), "the mask");
    assert_refused(hearth_array_attention(queries, keys, keys, NULL, INFINITY, false), "finite");
}

TEST(no_null_argument_crashes) {
    char *json;
    hearth_array *x = floats(SHAPE(2));
    assert_fails(hearth_array_context_create(NULL, NULL), HEARTH_INVALID_INPUT, "\"context\" is NULL");
    assert_fails(hearth_array_context_describe(NULL, &json), HEARTH_INVALID_INPUT, "\"context\" is NULL");
    assert_fails(hearth_array_context_describe(context, NULL), HEARTH_INVALID_INPUT, "\"json\" is NULL");
    assert_fails(hearth_array_eval(NULL, 1), HEARTH_INVALID_INPUT, "is NULL");
    hearth_array_context_sweep(NULL);
    hearth_array_free(hearth_array_keep(NULL));
    assert_int_equal(hearth_array_tensor(NULL)->type, 0);
    hearth_array *refused[] = {hearth_array_borrow(NULL, NULL, NULL, NULL),
                               hearth_array_rope_frequencies(NULL, 2, 1),
                               hearth_array_weights(NULL, NULL),
                               hearth_array_affine_weights(x, x, NULL, 4),
                               hearth_array_binary(HEARTH_ADD, x, NULL),
                               hearth_array_where(NULL, x, x),
                               hearth_array_cast(NULL, HEARTH_INT32),
                               hearth_array_reduce(HEARTH_SUM, NULL, 0, false),
                               hearth_array_softmax(NULL, 0),
                               hearth_array_reshape(x, NULL, 1),
                               hearth_array_transpose(x, NULL, 1),
                               hearth_array_slice(NULL, 0, 0, 1, 1),
                               hearth_array_concatenate(NULL, 1, 0),
                               hearth_array_take(x, NULL, 0),
                               hearth_array_matmul(x, NULL),
                               hearth_array_linear(x, NULL, NULL),
                               hearth_array_layer_norm(NULL, x, x, 0),
                               hearth_array_rms_norm(NULL, x, 0),
                               hearth_array_rope(x, NULL, 0, false),
                               hearth_array_attention(x, x, NULL, NULL, 0, false)};
    for (size_t i = 0; i < HX_COUNT(refused); i++)
        assert_refused(refused[i], "");
}

static void count_notice(const char *message, void *count) {
    assert_non_null(strstr(message, "running on cpu"));
    count_call(count);
}

TEST(a_fallback_is_told_once_or_refused) {
    int notices = 0;
    hearth_array_context_free(context);
    assert_fails(open_with("{\"provider\": \"ort:QNN\", \"require_provider\": true}", NULL, NULL, &context),
                 HEARTH_DEVICE, "ort:QNN");
    assert_null(context);
    assert_ok(open_with("{\"provider\": \"ort:QNN,cpu\", \"threads\": 1}", count_notice, &notices, &context));
    assert_true(first_of(hearth_array_unary(HEARTH_ABS, known(-1, SHAPE(1)))) == 1);
    assert_int_equal(count_of("plans_made"), 2);
    assert_int_equal(notices, 1);
}

#define IN_A_CONTEXT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_CONTEXT(only_what_is_wanted_runs_and_only_once),
        IN_A_CONTEXT(borrowed_memory_is_read_in_place_and_given_back_once),
        IN_A_CONTEXT(a_layer_is_one_node),
        IN_A_CONTEXT(one_plan_serves_new_data_and_new_sizes),
        IN_A_CONTEXT(plans_tell_near_expressions_apart),
        IN_A_CONTEXT(the_cache_is_bounded_and_keeps_what_is_used),
        IN_A_CONTEXT(weights_let_go_of_their_source_and_take_their_plans_with_them),
        IN_A_CONTEXT(weights_may_be_computed_from_weights),
        IN_A_CONTEXT(a_long_chain_needs_no_stack),
        IN_A_CONTEXT(arrays_outlive_their_context),
        IN_A_CONTEXT(another_thread_may_free_during_an_evaluation),
        IN_A_CONTEXT(the_first_error_reaches_the_evaluation),
        IN_A_CONTEXT(a_failed_run_spoils_nothing),
        IN_A_CONTEXT(bad_sources_are_refused),
        IN_A_CONTEXT(bad_operations_are_refused),
        IN_A_CONTEXT(bad_layers_are_refused),
        IN_A_CONTEXT(no_null_argument_crashes),
        IN_A_CONTEXT(a_fallback_is_told_once_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
