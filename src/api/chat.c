/* The loop that a caller could write by hand, in one call. */
#include "base/arguments.h"
#include "base/json_writer.h"

static hearth_error *chat_json_of(const hearth_message *messages, size_t count, char **json) {
    hx_json_writer out = {0};
    hx_json_begin_object(&out, NULL);
    hx_json_begin_array(&out, "messages");
    for (size_t i = 0; i < count; i++) {
        hx_json_begin_object(&out, NULL);
        hx_json_put_text(&out, "role", messages[i].role);
        hx_json_put_text(&out, "content", messages[i].content);
        hx_json_end_object(&out);
    }
    hx_json_end_array(&out);
    hx_json_end_object(&out);
    return hx_buffer_take(&out.buffer, json, NULL);
}

static hearth_error *answer(hearth_generator *generator, const char *chat, hearth_text_callback *callback, void *user) {
    HX_TRY(hearth_generator_set_chat(generator, chat));
    while (!hearth_generator_is_done(generator)) {
        size_t size;
        HX_TRY(hearth_generator_next(generator, NULL));
        const char *text = hearth_generator_text(generator, &size);
        if (size && !callback(text, size, user))
            break;
    }
    return NULL;
}

hearth_error *hearth_chat(hearth_model *model, const hearth_message *messages, size_t count,
                          const hearth_options *options, hearth_text_callback *callback, void *user) {
    char *chat;
    hearth_generator *generator;
    HX_REQUIRE_ARRAY(messages, count);
    HX_REQUIRE(callback);
    HX_TRY(chat_json_of(messages, count, &chat));
    hearth_error *error = hearth_generator_create(model, options, &generator);
    if (!error)
        error = answer(generator, chat, callback, user);
    hearth_generator_free(generator);
    hearth_free(chat);
    return error;
}
