/* The text service without a network: its local side, and its reader of events. */
#include <string.h>

#include "../../net/service/events.h"
#include "base/memory.h"
#include "base/os/thread.h"
#include "base/sized.h"
#include "hearth_net.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { ANSWERS = 3, THREADS = 4 };
static const char chat[] = "{\"messages\": [{\"role\": \"user\", \"content\": \"Hello\"}]}";
static const char samples[] =
    "{\"temperature\": 1, \"seed\": 3, \"max_tokens\": 9, \"ignore_eos\": true, \"num_return_sequences\": 3}";
static const char *path;
static hearth_model *model;

typedef struct listener {
    hearth_request *request;
    size_t sources, calls, loans, stop_at;
    size_t token_counts[ANSWERS];
    bool cancels_at_source;
    hearth_error *error;
} listener;

static void on_source(const char *source, void *user) {
    listener *l = user;
    l->sources += strcmp(source, "local") == 0 && !l->calls;
    if (l->cancels_at_source)
        hearth_request_cancel(l->request);
}

static bool on_answer(size_t index, const hearth_answer *answer, void *user) {
    listener *l = user;
    l->token_counts[index] = answer->token_count;
    return ++l->calls != l->stop_at;
}

static hearth_error *lend_at_second_try(hearth_model **lent, void *user) {
    listener *l = user;
    *lent = model;
    return ++l->loans == 1 ? hx_error(HEARTH_SYSTEM, "not yet") : NULL;
}

static hearth_service *service_of(const char *model_path) {
    hearth_options *options = options_from(samples);
    hearth_service_settings settings = {.size = sizeof settings, .model = model_path, .options = options};
    hearth_service *service;
    assert_ok(hearth_service_create(&settings, &service));
    hearth_options_free(options);
    return service;
}

static void listen_to(hearth_service *service, hearth_model_callback *get_model, listener *l) {
    hearth_request_settings settings = {
        .size = sizeof settings, .get_model = get_model, .on_source = on_source, .on_answer = on_answer, .user = l};
    assert_ok(hearth_request_create(service, &settings, &l->request));
}

/* The service is freed first, as a garbage collector might. */
static void listen_alone(const char *model_path, hearth_model_callback *get_model, listener *l) {
    hearth_service *service = service_of(model_path);
    listen_to(service, get_model, l);
    hearth_service_free(service);
}

static void ask(void *user) {
    listener *l = user;
    l->error = hearth_request_chat(l->request, chat);
}

static void assert_answers_as(const hearth_generator *generator, const listener *l) {
    for (size_t i = 0; i < ANSWERS; i++) {
        const hearth_answer *expected = hearth_generator_answer(generator, i);
        assert_int_equal(l->token_counts[i], expected->token_count);
        assert_memory_equal(hearth_request_answer(l->request, i)->tokens, expected->tokens,
                            expected->token_count * sizeof(int32_t));
    }
    hearth_result result = {.size = sizeof result};
    hearth_request_result(l->request, &result);
    assert_int_equal(result.new_tokens, ANSWERS * 9);
    assert_int_equal(l->sources, 1);
}

TEST(threads_share_a_service_and_get_a_generators_answers) {
    hearth_generator *generator = generator_with(model, samples);
    assert_ok(hearth_generator_set_chat(generator, chat));
    while (!hearth_generator_is_done(generator))
        assert_ok(hearth_generator_next(generator, NULL));
    hearth_service *service = service_of(path);
    listener listeners[THREADS] = {0};
    hx_thread *threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        listen_to(service, NULL, &listeners[i]);
        assert_ok(hx_thread_start(ask, &listeners[i], &threads[i]));
    }
    hearth_service_free(service);
    for (size_t i = 0; i < THREADS; i++) {
        hx_thread_join(threads[i]);
        assert_ok(listeners[i].error);
        assert_answers_as(generator, &listeners[i]);
        hearth_request_free(listeners[i].request);
    }
    hearth_generator_free(generator);
}

TEST(a_model_is_asked_for_until_it_is_given) {
    listener l = {0};
    listen_alone(NULL, lend_at_second_try, &l);
    assert_int_equal(l.loans, 0);
    assert_fails(hearth_request_chat(l.request, chat), HEARTH_SYSTEM, "not yet");
    assert_null(hearth_request_source(l.request));
    assert_null(hearth_request_answer(l.request, 0));
    assert_ok(hearth_request_complete(l.request, "Hi", 2));
    assert_ok(hearth_request_complete_tokens(l.request, (int32_t[]){TINY_BOS}, 1));
    assert_int_equal(l.loans, 2);
    const char *piece;
    size_t size;
    assert_ok(hearth_request_piece(l.request, TINY_BYTES + 'a', &piece, &size));
    assert_true(size == 1 && *piece == 'a');
    hearth_request_free(l.request);
}

TEST(the_callback_can_end_the_answers) {
    listener l = {.stop_at = 2};
    listen_alone(path, NULL, &l);
    assert_ok(hearth_request_chat(l.request, chat));
    assert_int_equal(l.calls, 2);
    assert_null(hearth_request_answer(l.request, 0)->finish_reason);
    hearth_request_free(l.request);
}

TEST(a_cancellation_strikes_in_the_prompt_and_lasts) {
    listener l = {.cancels_at_source = true};
    listen_alone(path, NULL, &l);
    assert_fails(hearth_request_chat(l.request, chat), HEARTH_CANCELLED, "");
    l.cancels_at_source = false;
    assert_fails(hearth_request_chat(l.request, chat), HEARTH_CANCELLED, "cancelled");
    assert_int_equal(l.calls, 0);
    hearth_request_free(l.request);
}

TEST(wrong_settings_are_named) {
    hearth_service *service;
    hearth_service_settings settings = {.route = "remote"};
    assert_fails(hearth_service_create(&settings, &service), HEARTH_INVALID_INPUT, "sizeof");
    settings.size = sizeof settings;
    assert_fails(hearth_service_create(&settings, &service), HEARTH_INVALID_INPUT, "address");
    assert_null(service);
    listener l = {0};
    listen_alone(NULL, NULL, &l);
    assert_fails(hearth_request_chat(l.request, chat), HEARTH_NOT_FOUND, "no local model");
    hearth_request_free(l.request);
}

TEST(settings_of_an_earlier_or_a_later_release_are_read) {
    typedef struct grown {
        hearth_request_settings first;
        size_t added;
    } grown;
    grown earlier = {{.size = sizeof earlier.first, .on_answer = on_answer}, .added = 7}, known = {.added = 7};
    assert_ok(HX_READ_SETTINGS(grown, first, &earlier, &known));
    assert_true(known.first.on_answer == on_answer && known.added == 0);
    earlier.first.size--;
    assert_fails(HX_READ_SETTINGS(grown, first, &earlier, &known), HEARTH_INVALID_INPUT, "sizeof(grown)");

    listener l = {0};
    grown later = {{.size = sizeof later, .on_answer = on_answer, .user = &l}, .added = 7};
    hearth_service *service = service_of(path);
    assert_ok(hearth_request_create(service, &later.first, &l.request));
    assert_ok(hearth_request_chat(l.request, chat));
    assert_true(l.calls > 0);
    hearth_request_free(l.request);
    hearth_service_free(service);
}

TEST(null_arguments_are_refused) {
    hearth_service *service;
    hearth_request *request;
    const char *piece = "";
    hearth_result result = {.size = sizeof result, .new_tokens = 1};
    assert_fails(hearth_service_create(NULL, NULL), HEARTH_INVALID_INPUT, "\"service\" is NULL");
    assert_fails(hearth_request_create(NULL, NULL, &request), HEARTH_INVALID_INPUT, "\"service\" is NULL");
    assert_fails(hearth_request_chat(request, chat), HEARTH_INVALID_INPUT, "\"request\" is NULL");
    assert_fails(hearth_request_piece(request, 0, &piece, NULL), HEARTH_INVALID_INPUT, "\"request\" is NULL");
    assert_null(piece);
    assert_null(hearth_request_source(request));
    assert_null(hearth_request_answer(request, 0));
    assert_true(hearth_service_retry_after(NULL) == 0);
    hearth_request_cancel(request);
    hearth_request_result(request, &result);
    assert_int_equal(result.new_tokens, 0);

    assert_ok(hearth_service_create(NULL, &service));
    assert_fails(hearth_request_create(service, NULL, NULL), HEARTH_INVALID_INPUT, "\"request\" is NULL");
    assert_ok(hearth_request_create(service, NULL, &request));
    assert_fails(hearth_request_chat(request, NULL), HEARTH_INVALID_INPUT, "\"chat\" is NULL");
    assert_fails(hearth_request_complete(request, NULL, 1), HEARTH_INVALID_INPUT, "\"text\" is NULL");
    assert_fails(hearth_request_complete_tokens(request, NULL, 1), HEARTH_INVALID_INPUT, "\"tokens\" is NULL");
    assert_fails(hearth_request_piece(request, 0, NULL, NULL), HEARTH_INVALID_INPUT, "\"bytes\" is NULL");
    hearth_request_result(request, NULL);
    hearth_request_free(request);
    hearth_service_free(service);
}

TEST(events_do_not_depend_on_how_their_bytes_arrive) {
    static const char stream[] = "\xEF\xBB\xBF"
                                 "data: one\n\n: comment\n\nevent: x\r\ndata:two\r\nid: 1\r\ndata:  3\r\n\r\n"
                                 "database: no\n\ndata: a:b\r\rdata: unfinished\n";
    for (size_t step = 1; step < sizeof stream; step++) {
        hx_events events = {0};
        hx_buffer seen = {0};
        for (size_t at = 0; at < sizeof stream - 1; at += step)
            for (hx_string input = {stream + at, HX_MIN(step, sizeof stream - 1 - at)}, data; input.size;) {
                assert_ok(hx_events_next(&events, &input, &data));
                if (data.size)
                    hx_buffer_format(&seen, "[%s]", data.data);
            }
        assert_string_equal(seen.data, "[one][two\n 3][a:b]");
        hx_buffer_free(&seen);
        hx_events_free(&events);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_service_and_get_a_generators_answers),
        cmocka_unit_test(a_model_is_asked_for_until_it_is_given),
        cmocka_unit_test(the_callback_can_end_the_answers),
        cmocka_unit_test(a_cancellation_strikes_in_the_prompt_and_lasts),
        cmocka_unit_test(wrong_settings_are_named),
        cmocka_unit_test(settings_of_an_earlier_or_a_later_release_are_read),
        cmocka_unit_test(null_arguments_are_refused),
        cmocka_unit_test(events_do_not_depend_on_how_their_bytes_arrive),
    };
    path = tiny_file((tiny_spec){0});
    model = open_model_with(path, "{}");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hearth_model_free(model);
    return failures;
}
