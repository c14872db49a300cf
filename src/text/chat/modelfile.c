#include "text/chat/modelfile.h"

#include "base/json_writer.h"
#include "base/memory.h"
#include "base/options.h"
#include "text/chat/chat.h"
#include "text/chat/go_template.h"
#include "text/tokenizer/pipeline.h"

/* Ollama leaves BOS to the tokenizer, where a Jinja template prints it. */
static hearth_error *append_bos(const hx_tokenizer *tokenizer, hx_string source, hx_buffer *jinja) {
    size_t count;
    const hx_named_text *specials = hx_tokenizer_special_tokens(tokenizer, &count);
    hx_tokens frame = {0};
    hearth_error *error = hx_tokenizer_encode(tokenizer, hx_string_of(""), HEARTH_ADD_SPECIAL, NULL, 0, &frame);
    for (size_t i = 0; i < count && frame.count; i++)
        if (hx_string_is(hx_string_of(specials[i].name), "bos_token") &&
            hx_tokenizer_find(tokenizer, specials[i].text) == frame.ids[0] &&
            hx_string_find(source, specials[i].text) != 0)
            hx_buffer_append_text(jinja, "{{ bos_token }}");
    hx_free(frame.ids);
    return error;
}

/* The GGUF file's own template stays for chats with tools, if it knows them: it is the one the model was trained on. */
static hearth_error *replace_template(hx_tokenizer *tokenizer, hx_string jinja) {
    const hx_string *own = hx_chat_template(tokenizer, true);
    if (own && hx_string_find(*own, hx_string_of("tools")) != SIZE_MAX)
        HX_TRY(hx_tokenizer_name(tokenizer, &tokenizer->templates, hx_string_of("tool_use"), *own));
    return hx_tokenizer_name(tokenizer, &tokenizer->templates, hx_string_of("default"), jinja);
}

static hearth_error *apply_template(hx_tokenizer *tokenizer, hx_string source, const hearth_options *options) {
    /* This stands in where Ollama has no template, or formats the chat in its own code. */
    if (hx_string_is(hx_string_trim(source), "{{ .Prompt }}"))
        return NULL;
    hx_buffer jinja = {0};
    hearth_error *error = append_bos(tokenizer, source, &jinja);
    if (!error)
        error = hx_go_template_translate(source, &jinja);
    if (!error)
        error = replace_template(tokenizer, (hx_string){jinja.data, jinja.size});
    hx_buffer_free(&jinja);
    if (hearth_error_status(error) != HEARTH_UNSUPPORTED)
        return error;
    hx_notice(options, "ignoring the model's Ollama template, as %s; name a Jinja one with `chat_template`",
              hearth_error_message(error));
    hearth_error_free(error);
    return NULL;
}

static hearth_error *keep_opening(hx_tokenizer *tokenizer, const hx_ollama_model *model) {
    hx_json_writer out = {0};
    hx_json_begin_array(&out, NULL);
    if (model->system) {
        hx_json_begin_object(&out, NULL);
        hx_json_put_text(&out, "role", "system");
        hx_json_put_text(&out, "content", model->system);
        hx_json_end_object(&out);
    }
    for (size_t i = 0; model->messages && i < model->messages->count; i++)
        hx_json_put_tree(&out, NULL, &model->messages->items[i]);
    hx_json_end_array(&out);
    hearth_error *error = hx_buffer_check(&out.buffer);
    if (!error)
        error = hx_json_parse(&tokenizer->arena, out.buffer.data, out.buffer.size, &tokenizer->opening);
    hx_buffer_free(&out.buffer);
    return error;
}

hearth_error *hx_apply_modelfile(hx_tokenizer *tokenizer, const hx_ollama_model *model, const hearth_options *options) {
    /* An answer's text hides control tokens, so no stop string would find them there. */
    const hx_json *stops = hx_json_get(model->parameters, "stop");
    for (size_t i = 0; stops && i < stops->count; i++) {
        int32_t token = hx_json_text(&stops->items[i]) ? hx_tokenizer_find(tokenizer, stops->items[i].text) : -1;
        if (hx_tokenizer_is_control(tokenizer, token))
            HX_TRY(hx_tokenizer_add_end_token(tokenizer, token));
    }
    if (model->go_template)
        HX_TRY(apply_template(tokenizer, hx_string_of(model->go_template), options));
    return model->system || model->messages ? keep_opening(tokenizer, model) : NULL;
}
