/* /api/generate: one prompt, in the chat template or raw. */
#include "server/ollama/call.h"
#include "server/ollama/routes.h"

typedef struct prompt {
    hx_string text, system;
    const int32_t *context;
    size_t context_count;
    bool is_raw;
} prompt;

static hearth_error *read_prompt(const hx_field *body, prompt *given) {
    hx_field context = hx_field_member(body, "context");
    HX_TRY(hx_field_text(body, "prompt", &given->text));
    HX_TRY(hx_field_text(body, "system", &given->system));
    HX_TRY(hx_field_tokens(&context, &given->context, &given->context_count));
    HX_TRY(hx_field_flag(body, "raw", &given->is_raw));
    HX_TRY(hx_ollama_refuse_images(body));
    HX_TRY(hx_field_forbid(body, "suffix", "write the model's own markers for it, and set \"raw\""));
    return hx_field_forbid(body, "template", "format the prompt yourself, and set \"raw\"");
}

static void put_message(hx_json_writer *chat, const char *role, hx_string content) {
    hx_json_begin_object(chat, NULL);
    hx_json_put_text(chat, "role", role);
    hx_json_put_string(chat, "content", content);
    hx_json_end_object(chat);
}

static hearth_error *write_chat(const hx_ollama_call *call, const prompt *given, const char **text) {
    hx_json_writer chat = {0};
    hx_json_begin_object(&chat, NULL);
    hx_json_begin_array(&chat, "messages");
    if (given->system.size)
        put_message(&chat, "system", given->system);
    put_message(&chat, "user", given->text);
    hx_json_end_array(&chat);
    hearth_error *error = hx_ollama_put_thinking(call, &chat);
    hx_json_end_object(&chat);
    return hx_ollama_keep_chat(call->body.exchange, error, &chat, text);
}

static hearth_error *answer_in_template(hx_ollama_call *call, const prompt *given) {
    hx_ask ask = {.tokens = given->context, .token_count = given->context_count, .field = "prompt"};
    const char *chat = NULL;
    if (given->context_count && !call->model->path)
        return hx_field_refuse_member(&call->body, "context", "needs a local model; use /api/chat");
    HX_TRY(write_chat(call, given, &chat));
    if (call->model->path)
        HX_TRY(hx_ollama_add_tokens(call, chat, (hx_string){0}, &ask));
    call->prompt_tokens = ask.tokens;
    call->prompt_count = ask.token_count;
    ask.chat = given->context_count ? NULL : chat;
    return hx_ollama_answer(call, ask);
}

hearth_error *hx_ollama_generate(hx_exchange *exchange) {
    prompt given = {0};
    hx_field body = hx_field_body(exchange);
    HX_TRY(read_prompt(&body, &given));
    if (!given.text.size)
        return hx_ollama_load(exchange, false);

    hx_ollama_call call;
    hearth_tokenizer *tokenizer = NULL;
    HX_TRY(hx_ollama_call_begin(exchange, false, &call));
    if (call.model->path)
        HX_TRY(hx_model_borrow_tokenizer(exchange, call.model, &tokenizer));
    if (!given.is_raw && (!tokenizer || hearth_tokenizer_has_template(tokenizer)))
        return answer_in_template(&call, &given);
    if (given.system.size || given.context_count)
        return hx_field_refuse_member(&call.body, given.system.size ? "system" : "context",
                                      given.is_raw ? "cannot be used with \"raw\""
                                                   : "needs a model with a chat template");
    return hx_ollama_answer(&call, (hx_ask){.text = given.text, .field = "prompt"});
}
