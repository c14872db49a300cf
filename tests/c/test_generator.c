#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json_writer.h"
#include "base/memory.h"
#include "base/os/thread.h"
#include "base/utf8.h"
#include "support/test.h"
#include "support/tiny_model.h"

enum { CONTEXT = 200, PROMPT = 10 };
static uint64_t seed = 5;
static int32_t tokens[CONTEXT + 1];
static const char *path;
static hearth_model *model;

static hearth_result result_of(const hearth_generator *generator) {
    hearth_result result = {.size = sizeof result};
    hearth_generator_result(generator, &result);
    return result;
}

static size_t length_of(const hearth_generator *generator) {
    size_t count;
    hearth_generator_sequence(generator, 0, &count);
    return count;
}

/* Each piece must be whole characters. */
static hx_buffer finish_answer(hearth_generator *generator) {
    hx_buffer text = {0};
    while (!hearth_generator_is_done(generator)) {
        size_t size;
        assert_ok(hearth_generator_next(generator, NULL));
        const char *piece = hearth_generator_text(generator, &size);
        assert_int_equal(hx_utf8_valid_size(piece, size), size);
        hx_buffer_append(&text, piece, size);
    }
    return text;
}

static hearth_result answer(const char *options, hx_buffer *text) {
    hearth_generator *generator = generator_with(model, options);
    assert_ok(hearth_generator_append(generator, tokens, PROMPT));
    hx_buffer_free(text);
    *text = finish_answer(generator);
    hearth_result result = result_of(generator);
    assert_int_equal(length_of(generator), PROMPT + result.new_tokens);
    assert_fails(hearth_generator_next(generator, NULL), HEARTH_INVALID_INPUT, "is done");
    hearth_generator_free(generator);
    return result;
}

static void assert_ends(const char *options, const char *reason, size_t new_tokens) {
    hx_buffer text = {0};
    hearth_result result = answer(options, &text);
    assert_string_equal(result.finish_reason, reason);
    assert_int_equal(result.new_tokens, new_tokens);
    hx_buffer_free(&text);
}

TEST(each_limit_ends_the_answer_and_says_length) {
    assert_ends("{\"ignore_eos\": true}", "length", CONTEXT - PROMPT);
    assert_ends("{\"ignore_eos\": true, \"max_tokens\": 7}", "length", 7);
    assert_ends("{\"ignore_eos\": true, \"max_length\": 14}", "length", 14 - PROMPT);
    assert_ends("{\"max_tokens\": 0}", "length", 0);
}

TEST(an_end_token_is_hidden_and_min_length_holds_it_off) {
    char options[128];
    hx_buffer text = {0};
    hearth_result result = {.finish_reason = ""};
    size_t lucky = 0;
    for (; strcmp(result.finish_reason, "stop") != 0; lucky++) {
        assert_true(lucky < 100);
        snprintf(options, sizeof options, "{\"temperature\": 9, \"top_k\": 0, \"seed\": %zu}", lucky);
        result = answer(options, &text);
    }
    assert_null(strstr(hx_buffer_text(&text), "</s>"));
    const char *format = "{\"temperature\": 9, \"top_k\": 0, \"seed\": %zu, \"min_length\": %d}";
    snprintf(options, sizeof options, format, lucky - 1, CONTEXT);
    assert_ends(options, "length", CONTEXT - PROMPT);
    hx_buffer_free(&text);
}

TEST(a_seed_repeats_its_answer) {
    hx_buffer first = {0}, again = {0};
    char options[128];
    uint64_t drawn = answer("{\"temperature\": 2, \"min_length\": 60}", &first).seed;
    snprintf(options, sizeof options, "{\"temperature\": 2, \"min_length\": 60, \"seed\": %llu}",
             (unsigned long long)drawn);
    answer(options, &again);
    assert_true(hx_string_equal((hx_string){first.data, first.size}, (hx_string){again.data, again.size}));
    assert_int_not_equal(answer("{\"temperature\": 2, \"min_length\": 60}", &again).seed, drawn);
    assert_false(hx_string_equal((hx_string){first.data, first.size}, (hx_string){again.data, again.size}));
    hx_buffer_free(&first);
    hx_buffer_free(&again);
}

/* A few whole characters from a random place. */
static hx_string random_part(hx_string text) {
    size_t start = random_below(&seed, text.size - 16);
    while ((text.data[start] & 0xC0) == 0x80)
        start++;
    return (hx_string){text.data + start, hx_utf8_valid_size(text.data + start, 4 + random_below(&seed, 6))};
}

TEST(the_text_ends_before_the_first_stop_string) {
    const char *sampling = "{\"temperature\": 3, \"seed\": 1, \"ignore_eos\": true";
    hx_buffer whole = {0}, cut = {0}, options = {0};
    hx_buffer_format(&options, "%s}", sampling);
    answer(options.data, &whole);
    hx_string text = {whole.data, whole.size};
    for (size_t round = 0; round < 40; round++) {
        hx_string stop = random_part(text);
        hx_buffer_cut(&options, 0);
        hx_buffer_format(&options, "%s, \"stop\": [\"never said\", ", sampling);
        hx_json_append_quoted(&options, stop);
        hx_buffer_append_text(&options, "]}");
        assert_string_equal(answer(options.data, &cut).finish_reason, "stop");
        assert_true(
            hx_string_equal((hx_string){cut.data, cut.size}, (hx_string){text.data, hx_string_find(text, stop)}));
    }
    /* What was held back as the start of a stop string comes out when the answer ends otherwise. */
    hx_buffer_append_text(&whole, " and more");
    hx_buffer_cut(&options, 0);
    hx_buffer_format(&options, "%s, \"stop\": ", sampling);
    hx_json_append_quoted(&options, (hx_string){whole.data, whole.size});
    hx_buffer_append_text(&options, "}");
    assert_string_equal(answer(options.data, &cut).finish_reason, "length");
    assert_int_equal(cut.size, text.size);
    hx_buffer_free(&whole);
    hx_buffer_free(&cut);
    hx_buffer_free(&options);
}

TEST(a_refused_prompt_changes_nothing) {
    hearth_generator *generator = generator_with(model, "{\"max_length\": 50}");
    assert_fails(hearth_generator_next(generator, NULL), HEARTH_INVALID_INPUT, "no tokens");
    assert_ok(hearth_generator_append(generator, tokens, 1));
    assert_fails(hearth_generator_append(generator, tokens, CONTEXT), HEARTH_CONTEXT_EXCEEDED,
                 "201 tokens, but the model's context holds 200");
    assert_fails(hearth_generator_append(generator, tokens, 50), HEARTH_INVALID_INPUT, "max_length");
    assert_fails(hearth_generator_append(generator, (int32_t[]){5, TINY_VOCABULARY}, 2), HEARTH_INVALID_INPUT, "261");
    assert_fails(hearth_generator_append(generator, (int32_t[]){-1}, 1), HEARTH_INVALID_INPUT, "outside");
    assert_fails(hearth_generator_rewind(generator, 2), HEARTH_INVALID_INPUT, "only 1");
    assert_fails(hearth_generator_set_chat(generator, "{}"), HEARTH_INVALID_INPUT, "messages");
    assert_int_equal(length_of(generator), 1);
    assert_ok(hearth_generator_next(generator, NULL));
    hearth_generator_free(generator);
}

TEST(truncate_keeps_bos_and_the_end_and_says_so) {
    hx_buffer notices = {0};
    hearth_options *options = options_with_notices("{\"truncate\": true, \"max_tokens\": 20}", &notices);
    hearth_generator *generator;
    size_t count;
    assert_ok(hearth_generator_create(model, options, &generator));
    assert_ok(hearth_generator_append(generator, (int32_t[]){TINY_BOS}, 1));
    assert_ok(hearth_generator_append(generator, tokens, CONTEXT));
    const int32_t *kept = hearth_generator_sequence(generator, 0, &count);
    assert_true(count == CONTEXT - 20 && kept[0] == TINY_BOS);
    assert_memory_equal(kept + 1, tokens + 21, (count - 1) * sizeof *kept);
    assert_non_null(strstr(hx_buffer_text(&notices), "dropped the first 21 of the prompt's 201"));

    hx_buffer chat = {0};
    hx_buffer_format(&chat,
                     "{\"messages\": [{\"role\": \"user\", \"content\": \"%0250d\"}, {\"role\": \"assistant\", "
                     "\"content\": \"a\"}, {\"role\": \"user\", \"content\": \"b\"}]}",
                     0);
    assert_ok(hearth_generator_set_chat(generator, chat.data));
    assert_int_equal(length_of(generator), 2);
    assert_non_null(strstr(hx_buffer_text(&notices), "dropped the 2 oldest messages"));
    hx_buffer_free(&chat);
    hx_buffer_free(&notices);
    hearth_generator_free(generator);
    hearth_options_free(options);
}

TEST(a_chat_resumes_at_its_first_difference) {
    hearth_generator *generator = generator_with(model, "{\"cache_prompt\": false}");
    assert_ok(hearth_generator_set_chat(generator, "{\"messages\": [{\"role\": \"user\", \"content\": \"abcdef\"}]}"));
    assert_ok(hearth_generator_next(generator, NULL));
    assert_int_equal(result_of(generator).cached_tokens, 0);
    assert_ok(hearth_generator_set_chat(generator, "{\"messages\": [{\"role\": \"user\", \"content\": \"abcdXYZ\"}]}"));
    const float *logits;
    size_t count;
    assert_ok(hearth_generator_logits(generator, &logits, NULL));
    assert_true(result_of(generator).cached_tokens == 4 && result_of(generator).prompt_tokens == 8);
    float *fresh = all_logits(model, hearth_generator_sequence(generator, 0, &count), 8);
    assert_memory_equal(logits, fresh + (size_t)7 * TINY_VOCABULARY, TINY_VOCABULARY * sizeof *logits);
    hx_free(fresh);
    hearth_generator_free(generator);
}

static void assert_same_text(hx_buffer a, hx_buffer b, bool same) {
    assert_int_equal(hx_string_equal((hx_string){a.data, a.size}, (hx_string){b.data, b.size}), same);
    hx_buffer_free(&a);
    hx_buffer_free(&b);
}

static void cancel(void *generator) {
    hearth_generator_cancel(generator);
}

TEST(a_cancelled_generator_goes_on_as_if_nothing_happened) {
    hx_buffer expected = {0};
    answer("{\"min_length\": 30, \"max_tokens\": 20}", &expected);
    hearth_generator *generator = generator_with(model, "{\"min_length\": 30, \"max_tokens\": 20}");
    hx_thread *thread;
    assert_ok(hearth_generator_append(generator, tokens, PROMPT));
    assert_ok(hx_thread_start(cancel, generator, &thread));
    hx_thread_join(thread);
    assert_fails(hearth_generator_next(generator, NULL), HEARTH_CANCELLED, "interrupted");
    assert_same_text(expected, finish_answer(generator), true);
    hearth_generator_free(generator);
}

TEST(a_rewind_gives_another_sample_unless_there_is_a_seed) {
    static const char *const options[] = {"{\"temperature\": 2, \"min_length\": 60}",
                                          "{\"temperature\": 2, \"min_length\": 60, \"seed\": 0}"};
    for (size_t is_seeded = 0; is_seeded < 2; is_seeded++) {
        hearth_generator *generator = generator_with(model, options[is_seeded]);
        assert_ok(hearth_generator_append(generator, tokens, PROMPT));
        hx_buffer first = finish_answer(generator);
        assert_ok(hearth_generator_rewind(generator, PROMPT));
        assert_same_text(first, finish_answer(generator), is_seeded);
        hearth_generator_free(generator);
    }
}

static void assert_logits_are_fresh(hearth_generator *generator) {
    const float *logits;
    size_t count;
    const int32_t *sequence = hearth_generator_sequence(generator, 0, &count);
    float *fresh = all_logits(model, sequence, count);
    assert_ok(hearth_generator_logits(generator, &logits, NULL));
    assert_memory_equal(logits, fresh + (count - 1) * TINY_VOCABULARY, TINY_VOCABULARY * sizeof *logits);
    hx_free(fresh);
}

/* The forced tokens repeat, so drafts are under way while the logits are read and set. */
TEST(set_logits_decide_one_choice_and_leave_no_trace) {
    hearth_generator *generator = generator_with(model, "{}");
    assert_ok(hearth_generator_append(generator, tokens, PROMPT));
    for (size_t step = 0; step < 100; step++) {
        float forced[TINY_VOCABULARY] = {0};
        int32_t wanted = (int32_t)(50 + step % (step < 60 ? 3 : 5)), token;
        forced[wanted] = 1;
        assert_logits_are_fresh(generator);
        assert_ok(hearth_generator_set_logits(generator, forced, TINY_VOCABULARY));
        assert_ok(hearth_generator_next(generator, &token));
        assert_int_equal(token, wanted);
    }
    assert_in_range(result_of(generator).accepted_tokens, 40, result_of(generator).drafted_tokens - 1);
    assert_ok(hearth_generator_set_logits(generator, (float[TINY_VOCABULARY]){0}, TINY_VOCABULARY));
    assert_ok(hearth_generator_rewind(generator, length_of(generator)));
    assert_logits_are_fresh(generator);
    assert_fails(hearth_generator_set_logits(generator, (float[]){0}, 1), HEARTH_INVALID_INPUT, "261 numbers");
    assert_fails(hearth_generator_set_logits(generator, (float[TINY_VOCABULARY]){0, NAN}, TINY_VOCABULARY),
                 HEARTH_INVALID_INPUT, "logit 1 is NaN");
    hearth_generator_free(generator);
}

TEST(the_next_turn_follows_the_best_answer_of_any_search) {
    static const char *const options[] = {"{\"max_tokens\": 9}", "{\"max_tokens\": 9, \"num_beams\": 3}",
                                          "{\"max_tokens\": 9, \"temperature\": 1, \"num_return_sequences\": 3}"};
    for (size_t i = 0; i < HX_COUNT(options); i++) {
        hearth_generator *generator = generator_with(model, options[i]);
        for (size_t turn = 0; turn < 3; turn++) {
            size_t before = length_of(generator);
            assert_ok(hearth_generator_append(generator, tokens, PROMPT));
            assert_null(hearth_generator_answer(generator, 1));
            assert_logits_are_fresh(generator);
            assert_true(result_of(generator).cached_tokens + 1 >= before);
            hx_buffer text = finish_answer(generator);
            assert_int_equal(length_of(generator), before + PROMPT + result_of(generator).new_tokens);
            hx_buffer_free(&text);
        }
        hearth_generator_free(generator);
    }
}

static bool stop_at_third_piece(__attribute__((unused)) const char *text, size_t size, void *pieces) {
    assert_true(size > 0);
    return ++*(int *)pieces < 3;
}

TEST(a_chat_in_one_call_ends_when_the_callback_says) {
    hearth_options *options = options_from("{\"ignore_eos\": true}");
    int pieces = 0;
    assert_ok(hearth_chat(model, &(hearth_message){"user", "Hi"}, 1, options, stop_at_third_piece, &pieces));
    assert_int_equal(pieces, 3);
    hearth_options_free(options);
}

TEST(handles_outlive_their_model_and_old_callers_get_a_short_result) {
    hearth_model *own = open_model_with(path, "{\"max_tokens\": 1, \"ignore_eos\": true}");
    hearth_generator *generator = generator_with(own, "{}");
    hearth_tokenizer *tokenizer;
    assert_ok(hearth_model_tokenizer(own, &tokenizer));
    hearth_model_free(own);
    assert_ok(hearth_generator_append(generator, tokens, PROMPT));
    assert_ok(hearth_generator_next(generator, NULL));
    hearth_result result = {.size = offsetof(hearth_result, new_tokens), .new_tokens = 77};
    hearth_generator_result(generator, &result);
    assert_true(result.prompt_tokens == PROMPT && result.new_tokens == 77 && hearth_generator_is_done(generator));
    hearth_generator_free(generator);
    assert_true(hearth_tokenizer_has_template(tokenizer));
    hearth_tokenizer_free(tokenizer);
}

static int open_shared_model(__attribute__((unused)) void **state) {
    random_tokens(&seed, tokens, HX_COUNT(tokens));
    path = tiny_file((tiny_spec){.context = CONTEXT});
    model = open_model_with(path, "{\"threads\": 1}");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_ends_the_answer_and_says_length),
        cmocka_unit_test(an_end_token_is_hidden_and_min_length_holds_it_off),
        cmocka_unit_test(a_seed_repeats_its_answer),
        cmocka_unit_test(the_text_ends_before_the_first_stop_string),
        cmocka_unit_test(a_refused_prompt_changes_nothing),
        cmocka_unit_test(truncate_keeps_bos_and_the_end_and_says_so),
        cmocka_unit_test(a_chat_resumes_at_its_first_difference),
        cmocka_unit_test(a_cancelled_generator_goes_on_as_if_nothing_happened),
        cmocka_unit_test(a_rewind_gives_another_sample_unless_there_is_a_seed),
        cmocka_unit_test(set_logits_decide_one_choice_and_leave_no_trace),
        cmocka_unit_test(the_next_turn_follows_the_best_answer_of_any_search),
        cmocka_unit_test(a_chat_in_one_call_ends_when_the_callback_says),
        cmocka_unit_test(handles_outlive_their_model_and_old_callers_get_a_short_result),
    };
    int failures = cmocka_run_group_tests(tests, open_shared_model, NULL);
    hearth_model_free(model);
    return failures;
}
