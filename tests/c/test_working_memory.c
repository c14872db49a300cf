/* Operators whose working memory is many times their tensors. */
#include "exec/executor.h"
#include "graph/ml_text.h"
#include "providers/cpu/cpu.h"
#include "providers/cpu/provider.h"
#include "support/test.h"

enum { LONG = 1 << 18, THREADS = 2, TIGHT_BUDGET = 4 << 20 };

typedef struct bench {
    hx_graph graph;
    hearth_options *options;
    hx_provider *provider;
} bench;

static hx_value_id constant(bench *b, hx_type type, hx_shape shape, const void *data) {
    return hx_graph_add_value(&b->graph, (hx_value){HX_VALUE_CONSTANT, .tensor = {type, shape, (void *)data}});
}

static hx_value_id ones(bench *b, hx_shape shape) {
    float *values = hx_graph_alloc(&b->graph, hx_shape_count(&shape), sizeof *values);
    assert_non_null(values);
    for (size_t i = 0, count = hx_shape_count(&shape); i < count; i++)
        values[i] = 1;
    return constant(b, HX_F32, shape, values);
}

static void start(bench *b, hx_operator op, const hx_value_id *inputs, size_t count, hx_attributes attributes) {
    hx_graph_add_output(&b->graph, hx_graph_apply(&b->graph, op, inputs, count, attributes), "y");
    assert_false(b->graph.failed);
    assert_ok(hearth_options_create(&b->options));
    assert_ok(hearth_options_set_json(b->options, "{\"threads\": 2}"));
    assert_ok(hx_cpu_provider.create(b->options, &b->provider));
}

/* `first` gets the output's first float, unless it is NULL. */
static hearth_error *run(const bench *b, size_t limit, float *first) {
    hx_budget budget = {.limit = limit};
    hx_executor *executor;
    hx_execution *execution;
    assert_ok(hx_executor_create(&b->graph, b->provider, &budget, &executor));
    assert_ok(hx_execution_begin(executor, &execution));
    hearth_error *error = hx_execution_run(execution);
    if (!error && first)
        *first = *(const float *)execution->run.tensors[b->graph.outputs[0]].data;
    hx_execution_end(execution);
    hx_executor_free(executor);
    assert_int_equal(budget.used, 0);
    return error;
}

static void assert_refused(const bench *b) {
    assert_fails(run(b, TIGHT_BUDGET, NULL), HEARTH_OUT_OF_MEMORY, "of working memory, but the memory budget leaves");
}

static void finish(bench *b) {
    b->provider->calls->destroy(b->provider);
    hearth_options_free(b->options);
    hx_graph_free(&b->graph);
}

/* Its panel, of 16 MiB, would not fit the larger budget once for each thread. */
TEST(a_product_of_long_vectors_needs_one_panel_and_gives_it_back) {
    bench b = {0};
    float product = 0;
    hx_value_id x = ones(&b, hx_vector(LONG));
    start(&b, HX_OP_MATMUL, HX_INPUTS(x, x), HX_NO_ATTRIBUTES);
    assert_refused(&b);
    assert_ok(run(&b, 20 << 20, &product));
    assert_true(product == LONG);
    assert_refused(&b);
    finish(&b);
}

TEST(attention_to_many_narrow_keys_keeps_to_the_budget) {
    bench b = {0};
    hx_value_id queries = ones(&b, (hx_shape){4, {1, 1, 1, 1}}), keys = ones(&b, (hx_shape){4, {1, LONG, 1, 1}});
    start(&b, HX_OP_BATCH_ATTENTION, HX_INPUTS(queries, keys, keys), HX_NO_ATTRIBUTES);
    assert_refused(&b);
    finish(&b);
}

TEST(a_transform_of_prime_length_keeps_to_the_budget) {
    static const int64_t axis = 1;
    bench b = {0};
    hx_value_id x = ones(&b, (hx_shape){3, {1, 65537, 1}});
    start(&b, HX_OP_FOURIER, HX_INPUTS(x, HX_NO_VALUE, constant(&b, HX_I64, (hx_shape){0}, &axis)), HX_NO_ATTRIBUTES);
    assert_refused(&b);
    finish(&b);
}

TEST(a_wide_filter_keeps_to_the_budget) {
    static const int64_t size = 1;
    bench b = {0};
    hx_value_id inputs[HX_RESIZE_SIZES + 1] = {ones(&b, hx_vector(2 * (size_t)LONG))};
    inputs[HX_RESIZE_REGION] = inputs[HX_RESIZE_SCALES] = HX_NO_VALUE;
    inputs[HX_RESIZE_SIZES] = constant(&b, HX_I64, hx_vector(1), &size);
    start(&b, HX_OP_RESIZE, inputs, HX_COUNT(inputs),
          (hx_attributes){.tensor.resize = {.interpolation = HX_CUBIC, .antialias = true}});
    assert_refused(&b);
    finish(&b);
}

TEST(copies_of_a_shared_string_keep_to_the_budget) {
    static const char bytes[1 << 16];
    static const hx_text_normalizer lowering = {.letter_case = HX_CASE_LOWER};
    hx_string texts[512];
    for (size_t i = 0; i < HX_COUNT(texts); i++)
        texts[i] = (hx_string){bytes, sizeof bytes};
    bench b = {0};
    start(&b, HX_OP_NORMALIZE_TEXT, HX_INPUTS(constant(&b, HX_STRING, hx_vector(HX_COUNT(texts)), texts)),
          (hx_attributes){.ml.text_normalizer = &lowering});
    assert_refused(&b);
    finish(&b);
}

TEST(a_need_beyond_the_system_leaves_the_provider_usable) {
    bench b = {0};
    float product = 0;
    hx_value_id x = ones(&b, hx_vector(3));
    start(&b, HX_OP_MATMUL, HX_INPUTS(x, x), HX_NO_ATTRIBUTES);
    hx_cpu *cpu = (hx_cpu *)b.provider;
    hx_cpu_call call = {cpu, b.graph.nodes, .run = &(hx_run){0}};
    assert_fails(hx_cpu_reserve_scratch(&call, 0, PTRDIFF_MAX / THREADS), HEARTH_OUT_OF_MEMORY, "the system has only");
    assert_fails(hx_cpu_grow_scratch(cpu, 0, PTRDIFF_MAX), HEARTH_OUT_OF_MEMORY, "memory");
    assert_ok(run(&b, SIZE_MAX, &product));
    assert_true(product == 3);
    finish(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_of_long_vectors_needs_one_panel_and_gives_it_back),
        cmocka_unit_test(attention_to_many_narrow_keys_keeps_to_the_budget),
        cmocka_unit_test(a_transform_of_prime_length_keeps_to_the_budget),
        cmocka_unit_test(a_wide_filter_keeps_to_the_budget),
        cmocka_unit_test(copies_of_a_shared_string_keep_to_the_budget),
        cmocka_unit_test(a_need_beyond_the_system_leaves_the_provider_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
