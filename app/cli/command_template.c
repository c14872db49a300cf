#include "base/options.h"
#include "cli/conversation.h"
#include "cli/input.h"
#include "cli/locate.h"
#include "cli/output.h"
#include "cli/token_list.h"

static hearth_error *write_chat(hx_call *call, hx_json_writer *chat) {
    hx_conversation conversation;
    HX_TRY(hx_conversation_start(call, &conversation));
    hx_conversation_begin_chat(&conversation, chat);
    if (hx_flag_text(call, "no-generation-prompt"))
        hx_json_put_bool(chat, "add_generation_prompt", false);
    hx_json_end_object(chat);
    return hx_buffer_check(&chat->buffer);
}

typedef struct rendering {
    char *text;
    size_t size;
    int32_t *tokens;
    size_t count;
} rendering;

static hearth_error *render_with_model(hx_call *call, const char *chat, rendering *prompt) {
    hearth_tokenizer *tokenizer;
    HX_TRY(hx_open_tokenizer(call, &tokenizer));
    hearth_error *error = hearth_tokenizer_render_chat(tokenizer, chat, &prompt->text, &prompt->size);
    if (!error && call->json)
        error = hearth_tokenizer_encode_chat(tokenizer, chat, &prompt->tokens, &prompt->count);
    hearth_tokenizer_free(tokenizer);
    return error;
}

static hearth_error *render_without_model(hx_call *call, const char *chat, rendering *prompt) {
    const char *path = hx_option_text(call->options, HX_OPTION_CHAT_TEMPLATE);
    if (!path)
        return hx_error(HEARTH_INVALID_INPUT, "there is no template; give a MODEL or --chat-template FILE");
    hx_string jinja;
    HX_TRY(hx_error_context(hx_read_text(&call->arena, path, &jinja), "--chat-template"));
    return hearth_template_render(jinja.data, chat, &prompt->text, &prompt->size);
}

static void show(hx_call *call, const rendering *prompt) {
    hx_string text = {prompt->text, prompt->size};
    if (!call->json) {
        hx_print_exactly(text);
        return;
    }
    hx_json_begin_object(&call->result, NULL);
    hx_json_put_string(&call->result, "text", text);
    if (call->operand_count)
        hx_token_list_put_json(&call->result, "tokens", prompt->tokens, prompt->count);
    hx_json_end_object(&call->result);
}

static hearth_error *render(hx_call *call) {
    if (!hx_flag_text(call, "messages"))
        return hx_error(HEARTH_INVALID_INPUT, "there is nothing to render; give --messages FILE");
    hx_json_writer chat = {0};
    rendering prompt = {0};
    hearth_error *error = write_chat(call, &chat);
    if (!error)
        error = (call->operand_count ? render_with_model : render_without_model)(call, chat.buffer.data, &prompt);
    if (!error)
        show(call, &prompt);
    hearth_free(prompt.text);
    hearth_free(prompt.tokens);
    hx_buffer_free(&chat.buffer);
    return error;
}

static const hx_flag flags[] = {{"messages", "FILE", "The conversation, as OpenAI's JSON array"},
                                {"system", "TEXT", "The system message; it replaces the one in --messages"},
                                {"tools", "FILE", "Tools to offer the model, as OpenAI's JSON array"},
                                {"no-generation-prompt", NULL, "Leave out the opening of the assistant's turn"},
                                {"var", "NAME=JSON", "Set a variable of the template; repeatable"},
                                {0}};

const hx_command hx_command_template = {.name = "template",
                                        .usage = "[MODEL] --messages FILE",
                                        .summary = "Print the prompt that a chat template makes",
                                        .details =
                                            "--chat-template FILE replaces the model's template, and needs no MODEL.\n",
                                        .max_operands = 1,
                                        .flags = flags,
                                        .run = render};
