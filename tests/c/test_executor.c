/* The executor on graphs built by hand: what it keeps in memory, and its limits. */
#include "exec/evaluate.h"
#include "exec/executor.h"
#include "providers/cpu/provider.h"
#include "support/test.h"

enum { WIDTH = 1 << 16, BYTES = WIDTH * sizeof(float), CHAIN = 20 };

typedef struct bench {
    hx_graph graph;
    hx_provider *provider;
    hx_budget budget;
    hx_executor *executor;
    hx_execution *execution;
} bench;

static float ones[WIDTH];

static void start(bench *b, size_t limit) {
    assert_false(b->graph.failed);
    b->budget.limit = limit;
    assert_ok(hx_cpu_provider.create(NULL, &b->provider));
    assert_ok(hx_executor_create(&b->graph, b->provider, &b->budget, &b->executor));
}

/* Ends the run before, and gives the first input `count` ones. */
static hearth_error *run(bench *b, size_t count) {
    if (b->execution)
        hx_execution_end(b->execution);
    assert_ok(hx_execution_begin(b->executor, &b->execution));
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    b->execution->run.tensors[b->graph.inputs[0]] = (hx_tensor){HX_F32, hx_vector(count), ones};
    return hx_execution_run(b->execution);
}

static const hx_tensor *output(const bench *b, size_t index) {
    return &b->execution->run.tensors[b->graph.outputs[index]];
}

static float first_float(const hx_tensor *tensor) {
    return *(const float *)tensor->data;
}

static void finish(bench *b) {
    if (b->execution)
        hx_execution_end(b->execution);
    hx_executor_free(b->executor);
    assert_int_equal(b->budget.used, 0);
    b->provider->calls->destroy(b->provider);
    hx_graph_free(&b->graph);
}

static hx_value_id add(hx_graph *graph, hx_value_id a, hx_value_id b) {
    return hx_graph_apply(graph, HX_OP_ADD, HX_INPUTS(a, b), HX_NO_ATTRIBUTES);
}

static hx_value_id computed(hx_graph *graph) {
    return hx_graph_add_value(graph, (hx_value){.kind = HX_VALUE_COMPUTED});
}

static hx_value_id constant(hx_graph *graph, hx_type type, hx_shape shape, const void *data) {
    return hx_graph_add_value(graph, (hx_value){HX_VALUE_CONSTANT, .tensor = {type, shape, (void *)data}});
}

static void add_chain(hx_graph *graph) {
    hx_value_id x = hx_graph_add_input(graph, "x", HX_F32), sum = x;
    for (size_t i = 0; i < CHAIN; i++)
        sum = add(graph, sum, x);
    hx_graph_add_output(graph, sum, "sum");
}

TEST(a_chain_takes_turns_with_two_buffers) {
    bench b = {0};
    add_chain(&b.graph);
    start(&b, SIZE_MAX);
    for (size_t i = 0; i < 3; i++) {
        assert_ok(run(&b, WIDTH));
        assert_true(first_float(output(&b, 0)) == CHAIN + 1);
        assert_int_equal(b.budget.used, 2 * BYTES);
    }
    finish(&b);
}

TEST(the_budget_holds_and_a_refusal_leaves_nothing_behind) {
    bench b = {0};
    add_chain(&b.graph);
    start(&b, 2 * BYTES - 1);
    assert_fails(run(&b, WIDTH), HEARTH_OUT_OF_MEMORY, "raise `memory`");
    assert_ok(run(&b, WIDTH / 2));
    assert_int_equal(b.budget.used, BYTES);
    finish(&b);
}

TEST(spare_memory_follows_the_latest_run) {
    bench b = {0};
    hx_value_id x = hx_graph_add_input(&b.graph, "x", HX_F32);
    for (size_t i = 0; i < CHAIN; i++)
        hx_graph_add_output(&b.graph, add(&b.graph, x, x), "twice");
    start(&b, SIZE_MAX);
    assert_ok(run(&b, WIDTH));
    assert_int_equal(b.budget.used, CHAIN * BYTES);
    assert_ok(run(&b, 1));
    assert_ok(run(&b, 1));
    assert_true(b.budget.used < BYTES);
    finish(&b);
}

TEST(a_view_shares_its_bytes_and_keeps_them_alive) {
    bench b = {0};
    hx_value_id x = hx_graph_add_input(&b.graph, "x", HX_F32), twice = add(&b.graph, x, x);
    hx_graph_add_output(&b.graph, hx_graph_apply(&b.graph, HX_OP_IDENTITY, HX_INPUTS(x), HX_NO_ATTRIBUTES), "same");
    hx_value_id view = hx_graph_apply(&b.graph, HX_OP_FLATTEN, HX_INPUTS(twice), HX_NO_ATTRIBUTES);
    hx_graph_add_output(&b.graph, view, "view");
    hx_graph_add_output(&b.graph, add(&b.graph, add(&b.graph, x, x), x), "thrice");
    start(&b, SIZE_MAX);
    assert_ok(run(&b, WIDTH));
    assert_ptr_equal(output(&b, 0)->data, ones);
    assert_true(first_float(output(&b, 1)) == 2 && first_float(output(&b, 2)) == 3);
    assert_int_equal(b.budget.used, 3 * BYTES);
    finish(&b);
}

static hx_value_id add_expansion(hx_graph *graph, hx_value_id x, const int64_t sizes[3]) {
    return hx_graph_apply(graph, HX_OP_EXPAND, HX_INPUTS(x, constant(graph, HX_I64, hx_vector(3), sizes)),
                          HX_NO_ATTRIBUTES);
}

TEST(sizes_beyond_any_memory_are_refused) {
    static const int64_t sizes[][3] = {{1LL << 40, 1LL << 40, 1}, {1 << 20, 1 << 20, 1 << 15}, {0, INT64_MAX, 8}};
    for (size_t i = 0; i < HX_COUNT(sizes); i++) {
        bench b = {0};
        hx_graph_add_output(&b.graph, add_expansion(&b.graph, hx_graph_add_input(&b.graph, "x", HX_F32), sizes[i]),
                            "y");
        start(&b, SIZE_MAX);
        hearth_error *error = run(&b, 1);
        assert_true(hearth_error_status(error) == HEARTH_OUT_OF_MEMORY ||
                    hearth_error_status(error) == HEARTH_INVALID_INPUT);
        hearth_error_free(error);
        finish(&b);
    }
}

TEST(folding_keeps_within_its_limit) {
    static const int64_t sizes[] = {2, 3, 4};
    static const float seven = 7;
    bench b = {0};
    hx_value_id y = add_expansion(&b.graph, constant(&b.graph, HX_F32, hx_vector(1), &seven), sizes);
    hx_tensor tensors[] = {b.graph.values[0].tensor, b.graph.values[1].tensor, {0}};
    start(&b, SIZE_MAX);
    assert_fails(hx_evaluate_node(b.provider, b.graph.nodes, tensors, &b.graph.arena, 95), HEARTH_OUT_OF_MEMORY,
                 "large");
    assert_ok(hx_evaluate_node(b.provider, b.graph.nodes, tensors, &b.graph.arena, 96));
    assert_true(((const float *)tensors[y].data)[23] == 7);
    finish(&b);
}

/* (a, b) becomes (b, a + b), and each a is stacked. Without `trips` it has no end. */
static void add_fibonacci_loop(hx_graph *graph, const int64_t *trips) {
    hx_value_id x = hx_graph_add_input(graph, "x", HX_F32), twice = add(graph, x, x), sum = computed(graph);
    hx_value_id in[] = {computed(graph), computed(graph), computed(graph), computed(graph)};
    hx_value_id out[] = {in[1], in[3], sum, in[2]}, results[] = {computed(graph), computed(graph), computed(graph)};
    hx_value_id given[] = {trips ? constant(graph, HX_I64, (hx_shape){0}, trips) : HX_NO_VALUE, HX_NO_VALUE, x, twice};
    hx_node node = {HX_OP_ADD, 2, 1, hx_arena_copy(&graph->arena, in + 2, 2, sizeof *in),
                    .outputs = hx_arena_copy(&graph->arena, &sum, 1, sizeof sum)};
    hx_control control = {4, .state_count = 2};
    control.body = (hx_body){
        hx_arena_copy(&graph->arena, &node, 1, sizeof node), 1, hx_arena_copy(&graph->arena, in, 1, sizeof in),
        hx_arena_copy(&graph->arena, out, 1, sizeof out),    4, 4};
    hx_attributes attributes = {.control = hx_arena_copy(&graph->arena, &control, 1, sizeof control)};
    hx_graph_add_node(graph, (hx_node){HX_OP_LOOP, 4, 3, given, results, attributes});
    for (size_t i = 0; i < HX_COUNT(results); i++)
        hx_graph_add_output(graph, results[i], "result");
}

TEST(a_loop_hands_its_states_on_all_at_once) {
    static const int64_t trips = 10;
    static const float expected[] = {1, 2, 3, 5, 8, 13, 21, 34, 55, 89};
    bench b = {0};
    add_fibonacci_loop(&b.graph, &trips);
    start(&b, SIZE_MAX);
    assert_ok(run(&b, 100));
    assert_true(first_float(output(&b, 0)) == 144 && first_float(output(&b, 1)) == 233);
    assert_string_equal(hx_format_shape(&output(&b, 2)->shape).text, "[10, 100]");
    for (size_t i = 0; i < 1000; i++)
        assert_true(((const float *)output(&b, 2)->data)[i] == expected[i / 100]);
    finish(&b);
}

TEST(an_endless_loop_meets_the_limit_the_budget_or_a_cancellation) {
    atomic_bool cancelled = true;
    bench b = {0};
    add_fibonacci_loop(&b.graph, NULL);
    start(&b, 16 * (size_t)BYTES);
    assert_fails(run(&b, WIDTH), HEARTH_OUT_OF_MEMORY, "budget");
    for (size_t i = 0; i < 2; i++) {
        hx_execution_end(b.execution);
        assert_ok(hx_execution_begin(b.executor, &b.execution));
        b.execution->run.tensors[b.graph.inputs[0]] = (hx_tensor){HX_F32, hx_vector(0), ones};
        b.execution->iterations = HX_MOST_ITERATIONS - 100;
        b.execution->cancelled = i ? &cancelled : NULL;
        assert_fails(hx_execution_run(b.execution), i ? HEARTH_CANCELLED : HEARTH_INVALID_INPUT,
                     i ? "interrupted" : "within 1000000 iterations");
    }
    finish(&b);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_takes_turns_with_two_buffers),
        cmocka_unit_test(the_budget_holds_and_a_refusal_leaves_nothing_behind),
        cmocka_unit_test(spare_memory_follows_the_latest_run),
        cmocka_unit_test(a_view_shares_its_bytes_and_keeps_them_alive),
        cmocka_unit_test(sizes_beyond_any_memory_are_refused),
        cmocka_unit_test(folding_keeps_within_its_limit),
        cmocka_unit_test(a_loop_hands_its_states_on_all_at_once),
        cmocka_unit_test(an_endless_loop_meets_the_limit_the_budget_or_a_cancellation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
