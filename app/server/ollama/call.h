/* What /api/chat and /api/generate share. */
#ifndef HX_SERVER_OLLAMA_CALL_H
#define HX_SERVER_OLLAMA_CALL_H

#include "server/field.h"
#include "server/generate.h"

typedef struct hx_ollama_call {
    hx_field body;
    const hx_served_model *model;
    double start;
    bool is_chat, streams;
    /* Unless NULL, the reply has a "context": these and the answer's tokens. */
    const int32_t *prompt_tokens;
    size_t prompt_count;
} hx_ollama_call;

/* Chooses the model, and reads "stream", "options", "format", "logprobs" and "truncate". */
hearth_error *hx_ollama_call_begin(hx_exchange *exchange, bool is_chat, hx_ollama_call *call);
/* Generates and replies. Of `ask` it needs the prompt and the field. */
hearth_error *hx_ollama_answer(const hx_ollama_call *call, hx_ask ask);
/* Answers a request without a prompt: it loads the model, or with a "keep_alive" of 0 unloads it. */
hearth_error *hx_ollama_load(hx_exchange *exchange, bool is_chat);

/* ---- Prompts ---- */

/* Refuses the "images" of the body or of a message. */
hearth_error *hx_ollama_refuse_images(const hx_field *place);
hearth_error *hx_ollama_model_thinks(hx_exchange *exchange, const hx_served_model *model, bool *thinks);
/* Writes the template's variables for "think" into a chat. */
hearth_error *hx_ollama_put_thinking(const hx_ollama_call *call, hx_json_writer *chat);
/* Moves a chat that has been written into the exchange's arena, and frees the writer. Passes `error` through. */
hearth_error *hx_ollama_keep_chat(hx_exchange *exchange, hearth_error *error, hx_json_writer *writer,
                                  const char **chat);
/* Appends the tokens of the chat and then those of `start`, the beginning of the answer, to the ask's. */
hearth_error *hx_ollama_add_tokens(const hx_ollama_call *call, const char *chat, hx_string start, hx_ask *ask);

/* ---- Times ---- */

/* As RFC 3339, from nanoseconds since 1970. */
void hx_ollama_put_time(hx_json_writer *out, const char *key, int64_t nanoseconds);
/* As nanoseconds. */
void hx_ollama_put_duration(hx_json_writer *out, const char *key, double seconds);

#endif
