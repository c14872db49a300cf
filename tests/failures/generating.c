/* Every search, constraints, tool calls, and the two caches on disk. */
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "models.h"
#include "support/scratch.h"
#include "support/system.h"
#include "support/tiny_model.h"
#include "sweep.h"

#define CHAT(more) "{\"messages\": [{\"role\": \"user\", \"content\": \"ab ab ab ab ab ab ab ab ab ab ab\"}]" more "}"

static void note_answers(hearth_generator *generator) {
    uint64_t streamed = 0;
    while (!hearth_generator_is_done(generator)) {
        size_t size;
        STEP(hearth_generator_next(generator, NULL));
        const char *piece = hearth_generator_text(generator, &size);
        streamed = size ? hx_hash(piece, size, streamed) : streamed;
    }
    NOTE(&streamed, sizeof streamed);
    const hearth_answer *answer;
    for (size_t i = 0; (answer = hearth_generator_answer(generator, i)); i++) {
        NOTE(answer->text.data, answer->text.size);
        NOTE(answer->tokens, answer->token_count * sizeof *answer->tokens);
        NOTE(answer->logprobs, answer->token_count * answer->logprobs_per_token * sizeof *answer->logprobs);
        NOTE(&answer->score, sizeof answer->score);
        NOTE_TEXT(answer->finish_reason);
        for (size_t call = 0; call < answer->tool_call_count; call++)
            NOTE_TEXT(answer->tool_calls[call].arguments);
    }
}

static void answer_twice(hearth_model *model, const char *chat) {
    hearth_generator *generator;
    hearth_result result = {.size = sizeof result};
    const float *logits;
    size_t count;
    STEP(hearth_generator_create(model, NULL, &generator));
    STEP(hearth_generator_set_chat(generator, chat ? chat : CHAT("")));
    note_answers(generator);
    hearth_generator_result(generator, &result);
    STEP(hearth_generator_rewind(generator, result.prompt_tokens - 3));
    STEP(hearth_generator_append(generator, (int32_t[]){4, 5}, 2));
    STEP(hearth_generator_logits(generator, &logits, &count));
    NOTE(logits, count * sizeof *logits);
    if (!chat)
        note_answers(generator);
    hearth_generator_free(generator);
}

static void generate(const job *given) {
    hearth_model *model = sound_model_of(given);
    answer_twice(model, given->detail);
    hearth_model_free(model);
}

static void open_and_generate(const job *given) {
    hearth_model *model = model_of(given);
    answer_twice(model, given->detail);
    hearth_model_free(model);
}

void generating(__attribute__((unused)) void **state) {
    static const char tools[] = CHAT(", \"tool_choice\": {\"name\": \"f\"}, \"tools\": [{\"name\": \"f\", "
                                     "\"parameters\": {\"const\": {\"n\": 1}}}]");
    static const struct {
        const char *name, *options;
        bool hybrid;
    } searches[] = {
        {"greedy", "\"stop\": [\"zz\"], \"repetition_penalty\": 1.3, \"no_repeat_ngram_size\": 2", false},
        {"look-ups", "\"logit_bias\": {\"100\": 99}, \"kv_type\": \"q8\", \"prefill_chunk\": 16", false},
        {"samples", "\"temperature\": 1, \"top_p\": 0.9, \"num_return_sequences\": 3", false},
        {"beams", "\"num_beams\": 3, \"num_return_sequences\": 2", false},
        {"beam groups", "\"num_beams\": 4, \"num_beam_groups\": 2, \"diversity_penalty\": 1", false},
        {"recurrent sample", "\"temperature\": 1", true},
        {"recurrent beams", "\"num_beams\": 2", true},
        {"regex", "\"regex\": \"[a-c]{2}\\\\d+\", \"temperature\": 1", false},
        {"choice", "\"choice\": [\"yes\", \"no\"], \"num_beams\": 2", false},
        {"schema", "\"json_schema\": {\"type\": \"array\", \"items\": {\"type\": \"integer\"}}", false},
    };
    char options[512];
    for (size_t i = 0; i < HX_COUNT(searches); i++) {
        const char *path = tiny_file(searches[i].hybrid ? (tiny_spec){.hybrid = true} : (tiny_spec){.window = 20});
        snprintf(options, sizeof options, "{\"max_tokens\": 5, \"logprobs\": 1, \"seed\": 1, %s}", searches[i].options);
        sweep((job){searches[i].name, generate, path, .options = options});
    }
    const char *path = tiny_file((tiny_spec){0});
    snprintf(options, sizeof options, "{\"max_tokens\": 8, \"draft\": \"%s\"}", path);
    sweep((job){"draft", open_and_generate, path, .options = options});
    sweep((job){"tool call", generate, path, "{\"seed\": 1}", tools});
    sweep((job){"exported beams", generate, genai_folder(), .options = "{\"max_length\": 20, \"num_beams\": 2}"});
}

/* The first model fills the cache and the second reads it. The third shows that neither left it harmful. */
static void use_cache(const job *given) {
    remove_tree(given->detail);
    for (size_t round = 0; round < 3; round++) {
        if (round == 2)
            end_fault();
        hearth_model *model = model_of(given);
        hearth_generator *generator;
        STEP(hearth_generator_create(model, NULL, &generator));
        STEP(hearth_generator_append(generator, (int32_t[40]){5, 6, 7}, 40));
        note_answers(generator);
        hearth_generator_free(generator);
        hearth_model_free(model);
    }
    hx_arena arena = {0};
    const char **names;
    size_t count;
    assert_ok(hx_folder_list(&arena, given->detail, &names, &count));
    assert_true(count > 0);
    for (size_t i = 0; i < count; i++)
        assert_null(strstr(names[i], HX_UNFINISHED_SUFFIX));
    hx_arena_free(&arena);
}

void caching(__attribute__((unused)) void **state) {
    const char *path = tiny_file((tiny_spec){.type = HX_Q4_0}), *hybrid = tiny_file((tiny_spec){.hybrid = true});
    const char *cache = scratch_path(scratch_folder(), "cache");
    const struct {
        const char *name, *path, *option;
    } uses[] = {{"pack cache", path, "\"pack_cache\""},
                {"pack cache, with a budget", path, "\"memory\": \"1GiB\", \"pack_cache\""},
                {"prompt cache", path, "\"prompt_cache\""},
                {"prompt cache, recurrent", hybrid, "\"prompt_cache\""}};
    pause_for(40); /* a file that has only just changed is not cached */
    for (size_t i = 0; i < HX_COUNT(uses); i++) {
        char options[512];
        snprintf(options, sizeof options, "{\"max_tokens\": 2, \"logprobs\": 1, %s: \"%s\"}", uses[i].option, cache);
        sweep((job){uses[i].name, use_cache, uses[i].path, options, cache});
    }
}
