/* Handles of every kind, freed in any order, keep working and leave nothing behind. Under ASan any leak fails it. */
#include "base/memory.h"
#include "hearth_array.h"
#include "hearth_net.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/tiny_model.h"
#include "support/tiny_onnx.h"

#ifdef __GLIBC__
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#endif

enum { ROUNDS = 1000, WARM_UP = 100 };
typedef enum kind { MODEL, TOKENIZER, STREAM, GENERATOR, GRAPH, SESSION, CONTEXT, ARRAY, SERVICE, REQUEST, KINDS } kind;

typedef struct handles {
    hearth_model *model, *graph;
    hearth_tokenizer *tokenizer;
    hearth_text_stream *stream;
    hearth_generator *generator;
    hearth_session *session;
    hearth_array_context *context;
    hearth_array *array;
    hearth_service *service;
    hearth_request *request;
} handles;

static const int32_t prompt[] = {TINY_BYTES + 'h', TINY_BYTES + 'i'};
static const char *model_path, *graph_path;

static handles open_all(void) {
    handles all;
    hearth_options *options = options_from("{\"threads\": 2, \"provider\": \"cpu\", \"max_tokens\": 1}");
    assert_ok(hearth_model_open(model_path, options, &all.model));
    assert_ok(hearth_model_tokenizer(all.model, &all.tokenizer));
    assert_ok(hearth_text_stream_create(all.tokenizer, 0, &all.stream));
    assert_ok(hearth_generator_create(all.model, NULL, &all.generator));
    assert_ok(hearth_model_open(graph_path, options, &all.graph));
    assert_ok(hearth_session_create(all.graph, NULL, &all.session));
    assert_ok(hearth_array_context_create(options, &all.context));
    all.array = hearth_array_keep(hearth_array_unary(HEARTH_SQRT, hearth_array_scalar(all.context, 9)));
    hearth_service_settings settings = {.size = sizeof settings, .model = model_path, .options = options};
    assert_ok(hearth_service_create(&settings, &all.service));
    assert_ok(hearth_request_create(all.service, NULL, &all.request));
    hearth_options_free(options);
    return all;
}

static void check_tokenizer(hearth_tokenizer *tokenizer) {
    char *text;
    assert_ok(hearth_tokenizer_decode(tokenizer, prompt, HX_COUNT(prompt), 0, &text, NULL));
    assert_string_equal(text, "hi");
    hearth_free(text);
}

static void check_stream(hearth_text_stream *stream) {
    const char *text;
    assert_ok(hearth_text_stream_push(stream, prompt[0], &text, NULL));
    bool is_held = !*text;
    assert_ok(hearth_text_stream_push(stream, HEARTH_NO_TOKEN, &text, NULL));
    assert_string_equal(text, is_held ? "h" : "");
}

/* Every round, and both ways of asking, must choose the same token. */
static void check_answer(const hearth_answer *answer) {
    static int32_t first = HEARTH_NO_TOKEN;
    assert_int_equal(answer->token_count, 1);
    if (first == HEARTH_NO_TOKEN)
        first = answer->tokens[0];
    assert_int_equal(answer->tokens[0], first);
}

static void check_session(hearth_session *session) {
    hearth_tensor ids = {"input_ids", HEARTH_INT64, 2, (int64_t[]){1, 1}, (int64_t[]){2}}, *logits;
    assert_ok(hearth_session_run(session, &ids, 1, NULL, 1, &logits));
    assert_true(((const float *)logits->data)[2] == 3);
    hearth_free(logits);
}

/* Each is first used just before it is freed, when whatever it came from may be gone. */
static void use_and_free(handles *all, kind which) {
    switch (which) {
    case MODEL:
        hearth_model_free(all->model);
        break;
    case TOKENIZER:
        check_tokenizer(all->tokenizer);
        hearth_tokenizer_free(all->tokenizer);
        break;
    case STREAM:
        check_stream(all->stream);
        hearth_text_stream_free(all->stream);
        break;
    case GENERATOR:
        assert_ok(hearth_generator_append(all->generator, prompt, HX_COUNT(prompt)));
        assert_ok(hearth_generator_next(all->generator, NULL));
        check_answer(hearth_generator_answer(all->generator, 0));
        hearth_generator_free(all->generator);
        break;
    case GRAPH:
        hearth_model_free(all->graph);
        break;
    case SESSION:
        check_session(all->session);
        hearth_session_free(all->session);
        break;
    case CONTEXT:
        hearth_array_context_free(all->context);
        break;
    case ARRAY:
        assert_ok(hearth_array_eval(&all->array, 1));
        assert_true(*(const float *)hearth_array_tensor(all->array)->data == 3);
        hearth_array_free(all->array);
        break;
    case SERVICE:
        hearth_service_free(all->service);
        break;
    default:
        assert_ok(hearth_request_complete_tokens(all->request, prompt, HX_COUNT(prompt)));
        check_answer(hearth_request_answer(all->request, 0));
        hearth_request_free(all->request);
    }
}

static void run_rounds(size_t count, uint64_t *seed) {
    for (size_t round = 0; round < count; round++) {
        handles all = open_all();
        kind left[KINDS];
        for (int i = 0; i < KINDS; i++)
            left[i] = (kind)i;
        for (size_t remaining = KINDS; remaining; remaining--) {
            size_t chosen = random_below(seed, remaining);
            use_and_free(&all, left[chosen]);
            left[chosen] = left[remaining - 1];
        }
    }
}

/* What the process holds, where the system tells. */
typedef struct holdings {
    size_t heap, files, mappings;
} holdings;

static holdings count_holdings(void) {
    holdings held = {0};
#ifdef __GLIBC__
    DIR *files = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_true(files && maps);
    while (readdir(files))
        held.files++;
    for (int byte; (byte = fgetc(maps)) != EOF;)
        held.mappings += byte == '\n';
    closedir(files);
    fclose(maps);
    /* Blocks in glibc's cache of small ones count as used, so the cache is filled before each count. */
    for (size_t size = 24; size <= 1032; size += 16) {
        void *blocks[32];
        for (size_t i = 0; i < HX_COUNT(blocks); i++)
            blocks[i] = hx_alloc(1, size);
        for (size_t i = 0; i < HX_COUNT(blocks); i++)
            hx_free(blocks[i]);
    }
    struct mallinfo2 heap = mallinfo2();
    held.heap = heap.uordblks + heap.hblkhd;
#endif
    return held;
}

TEST(a_thousand_rounds_in_any_order_leak_nothing) {
    hx_buffer graph = tiny_onnx_counter();
    graph_path = scratch_file(scratch_folder(), "counter.onnx", graph.data, graph.size);
    hx_buffer_free(&graph);
    model_path = tiny_file((tiny_spec){0});

    uint64_t seed = 1;
    run_rounds(WARM_UP, &seed);
    holdings before = count_holdings();
    run_rounds(ROUNDS, &seed);
    holdings after = count_holdings();
    assert_int_equal(after.files, before.files);
    /* The allocator keeps some blocks and stacks for reuse. A leak takes 32 bytes a round or more, or for a thread or
     * a model's file one mapping. */
    assert_true(after.heap < before.heap + (size_t)16 * ROUNDS);
    assert_true(after.mappings < before.mappings + ROUNDS / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_thousand_rounds_in_any_order_leak_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
