#include "api/tokenizer.h"
#include "base/arguments.h"

#include "base/memory.h"
#include "text/chat/chat.h"

bool hearth_tokenizer_has_template(const hearth_tokenizer *tokenizer) {
    size_t count = 0;
    if (tokenizer)
        hx_tokenizer_templates(tokenizer->core, &count);
    return count > 0 || (tokenizer && tokenizer->template_override);
}

static hearth_error *render(const hx_tokenizer *core, const char *jinja, const char *chat, char **text, size_t *size) {
    HX_REQUIRE(chat);
    hx_buffer rendered = {0};
    hearth_error *error = hx_chat_render(core, jinja, chat, &rendered);
    if (!error)
        return hx_buffer_take(&rendered, text, size);
    hx_buffer_free(&rendered);
    return error;
}

hearth_error *hearth_tokenizer_render_chat(const hearth_tokenizer *tokenizer, const char *chat, char **text,
                                           size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(text);
    HX_REQUIRE(tokenizer);
    return render(tokenizer->core, tokenizer->template_override, chat, text, size);
}

hearth_error *hearth_template_render(const char *jinja, const char *chat, char **text, size_t *size) {
    HX_CLEAR(size);
    HX_OUTPUT(text);
    HX_REQUIRE(jinja);
    return render(NULL, jinja, chat, text, size);
}

hearth_error *hearth_tokenizer_encode_chat(const hearth_tokenizer *tokenizer, const char *chat, int32_t **tokens,
                                           size_t *count) {
    HX_OUTPUT(tokens);
    HX_OUTPUT(count);
    HX_REQUIRE(tokenizer);
    HX_REQUIRE(chat);
    hx_tokens encoded = {0};
    if (!HX_RESERVE(encoded.ids, encoded.capacity, 1))
        return hx_no_memory();
    size_t dropped;
    hearth_error *error = hx_chat_encode(tokenizer->core, tokenizer->template_override, chat, HX_FORMS_AS_GIVEN,
                                         SIZE_MAX, &encoded, &dropped);
    if (error) {
        hx_free(encoded.ids);
        return error;
    }
    *tokens = encoded.ids;
    *count = encoded.count;
    return NULL;
}
