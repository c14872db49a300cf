#include "cli/remote_speed.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/os/machine.h"
#include "cli/progress.h"

/* Common words, which most tokenizers take as one token each, in an order that no cache has seen. */
static void write_chat(size_t word_count, hx_json_writer *chat) {
    static const char *const words[] = {"river", "stone", "light", "house", "green",  "night", "water", "bread",
                                        "horse", "cloud", "table", "music", "winter", "road",  "fire",  "garden"};
    hx_buffer text = {0};
    uint64_t seed = hx_entropy();
    for (size_t i = 0; i < word_count; i++)
        hx_buffer_format(&text, "%s ", words[hx_mix(seed + i) % HX_COUNT(words)]);
    hx_buffer_append_text(&text, "\nWrite a long story with these words.");
    hx_json_begin_object(chat, NULL);
    hx_json_begin_array(chat, "messages");
    hx_json_begin_object(chat, NULL);
    hx_json_put_text(chat, "role", "user");
    hx_json_put_text(chat, "content", hx_buffer_text(&text));
    hx_json_end_object(chat);
    hx_json_end_array(chat);
    hx_json_end_object(chat);
    chat->buffer.failed |= text.failed;
    hx_buffer_free(&text);
}

static hearth_error *time_once(hearth_request *request, size_t word_count, double *first_token, double *rate) {
    hx_json_writer chat = {0};
    write_chat(word_count, &chat);
    hearth_error *error = hx_buffer_check(&chat.buffer);
    if (!error)
        error = hearth_request_chat(request, chat.buffer.data);
    hx_buffer_free(&chat.buffer);
    hearth_result result = {.size = sizeof result};
    hearth_request_result(request, &result);
    *first_token = result.prompt_seconds;
    *rate = result.decode_seconds > 0 ? (double)result.decode_steps / result.decode_seconds : 0;
    return error;
}

static hearth_error *time_all(hx_arena *arena, hearth_request *request, const hx_benchmark *bench,
                              hx_remote_speed *speed) {
    double *first_tokens = hx_arena_alloc(arena, bench->repeat, sizeof(double));
    double *rates = hx_arena_alloc(arena, bench->repeat, sizeof(double));
    if (!first_tokens || !rates)
        return hx_no_memory();
    for (size_t run = 0; run < bench->repeat; run++) {
        hx_progress_show("timing the remote", run, bench->repeat, HX_PROGRESS_ITEMS);
        HX_TRY(time_once(request, bench->prompt_tokens, &first_tokens[run], &rates[run]));
    }
    *speed = (hx_remote_speed){hx_median(first_tokens, bench->repeat), hx_median(rates, bench->repeat)};
    return NULL;
}

/* Some reasoning models take no temperature but 1. */
static hearth_error *create_options(hx_arena *arena, size_t new_tokens, hearth_options **options) {
    HX_TRY(hearth_options_create(options));
    const char *json = hx_arena_format(arena, "{\"temperature\": 1, \"max_tokens\": %zu}", new_tokens);
    return json ? hearth_options_set_json(*options, json) : hx_no_memory();
}

hearth_error *hx_measure_remote(hx_call *call, hearth_service_settings settings, const hx_benchmark *bench,
                                hx_remote_speed *speed) {
    hearth_options *options = NULL;
    hearth_service *service = NULL;
    hearth_request *request = NULL;
    hearth_error *error = create_options(&call->arena, bench->new_tokens, &options);
    settings.route = "remote";
    settings.options = options;
    if (!error)
        error = hearth_service_create(&settings, &service);
    if (!error)
        error = hearth_request_create(service, NULL, &request);
    if (!error)
        error = time_all(&call->arena, request, bench, speed);
    hearth_request_free(request);
    hearth_service_free(service);
    hearth_options_free(options);
    return error;
}
