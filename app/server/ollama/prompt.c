/* The parts of a prompt that /api/chat and /api/generate build alike. */
#include <string.h>

#include "server/ollama/call.h"

hearth_error *hx_ollama_refuse_images(const hx_field *place) {
    hx_field images;
    HX_TRY(hx_field_optional(place, "images", HX_JSON_ARRAY, &images));
    return hx_field_count(&images) ? hx_field_refuse(&images, "is not supported: Hearth's chats take text only") : NULL;
}

#define PAST_THOUGHT "past-thought"
#define PROBE(switch_position)                                                      \
    "{\"messages\": [{\"role\": \"user\", \"content\": \"a\"},"                     \
    "{\"role\": \"assistant\", \"content\": \"<think>" PAST_THOUGHT "</think>b\"}," \
    "{\"role\": \"user\", \"content\": \"c\"}], \"enable_thinking\": " switch_position "}"

/* A thinking model's template has a switch for it, or drops past thoughts, or tells the model how to mark them. */
hearth_error *hx_ollama_model_thinks(hx_exchange *exchange, const hx_served_model *model, bool *thinks) {
    hearth_tokenizer *tokenizer;
    char *on = NULL, *off = NULL;
    HX_TRY(hx_model_borrow_tokenizer(exchange, model, &tokenizer));
    *thinks = hx_error_ignore(hearth_tokenizer_render_chat(tokenizer, PROBE("true"), &on, NULL)) &&
              hx_error_ignore(hearth_tokenizer_render_chat(tokenizer, PROBE("false"), &off, NULL)) &&
              (strcmp(on, off) != 0 || !strstr(on, PAST_THOUGHT) || strstr(on, "[THINK]"));
    hearth_free(on);
    hearth_free(off);
    return NULL;
}

hearth_error *hx_ollama_put_thinking(const hx_ollama_call *call, hx_json_writer *chat) {
    const hx_json *think = hx_json_get(call->body.value, "think");
    const char *level = hx_json_text(think);
    if (level)
        HX_TRY(hx_field_one_of(&call->body, "think", "low, medium, high, max"));
    else
        HX_TRY(hx_field_optional(&call->body, "think", HX_JSON_BOOLEAN, NULL));
    hx_exchange *exchange = call->body.exchange;
    bool is_asked = think && hx_json_bool(think, true), thinks = false;
    if (call->model->path)
        HX_TRY(hx_ollama_model_thinks(exchange, call->model, &thinks));
    if (call->model->path && is_asked && !thinks)
        return hx_refuse(exchange, 400, "think", "\"%s\" does not support thinking; leave \"think\" out",
                         call->model->id);
    /* A remote takes only the effort, so the switch is left alone where nobody asked for it. */
    if (thinks && (think || !hx_has_remote(exchange)))
        hx_json_put_bool(chat, "enable_thinking", is_asked || !think);
    if (level)
        hx_json_put_text(chat, "reasoning_effort", strcmp(level, "max") == 0 ? "high" : level);
    else if (is_asked && !call->model->path)
        hx_json_put_text(chat, "reasoning_effort", "medium");
    return NULL;
}

hearth_error *hx_ollama_keep_chat(hx_exchange *exchange, hearth_error *error, hx_json_writer *writer,
                                  const char **chat) {
    if (!error)
        error = hx_buffer_check(&writer->buffer);
    if (!error && !(*chat = hx_arena_strndup(&exchange->arena, writer->buffer.data, writer->buffer.size)))
        error = hx_no_memory();
    hx_buffer_free(&writer->buffer);
    return error;
}

/* Takes the tokens over. */
static hearth_error *append(hx_arena *arena, int32_t *tokens, size_t count, hx_ask *ask) {
    int32_t *joined = hx_arena_alloc(arena, ask->token_count + count, sizeof *joined);
    for (size_t i = 0; joined && i < ask->token_count + count; i++)
        joined[i] = i < ask->token_count ? ask->tokens[i] : tokens[i - ask->token_count];
    hearth_free(tokens);
    ask->tokens = joined;
    ask->token_count += count;
    return joined ? NULL : hx_no_memory();
}

hearth_error *hx_ollama_add_tokens(const hx_ollama_call *call, const char *chat, hx_string start, hx_ask *ask) {
    hx_exchange *exchange = call->body.exchange;
    hearth_tokenizer *tokenizer;
    int32_t *tokens;
    size_t count;
    HX_TRY(hx_model_borrow_tokenizer(exchange, call->model, &tokenizer));
    HX_TRY(hearth_tokenizer_encode_chat(tokenizer, chat, &tokens, &count));
    HX_TRY(append(&exchange->arena, tokens, count, ask));
    if (!start.size)
        return NULL;
    HX_TRY(hearth_tokenizer_encode(tokenizer, start.data, start.size, 0, &tokens, &count));
    return append(&exchange->arena, tokens, count, ask);
}
