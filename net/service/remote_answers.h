/* Answers put together from the chunks of an OpenAI stream, of a chat or of a text. Zeroed, it holds none. */
#ifndef HX_NET_SERVICE_REMOTE_ANSWERS_H
#define HX_NET_SERVICE_REMOTE_ANSWERS_H

#include "base/json.h"

typedef struct hx_remote_answers {
    hx_arena arena;
    struct hx_remote_choice *choices;
    size_t count, finished;
    size_t logprobs_per_token;
    hx_string *pieces; /* by the numbers that stand for tokens */
    size_t piece_count, piece_capacity;
    size_t held; /* about how many bytes the answers take; it grows exactly when they do */
    hearth_result result;
} hx_remote_answers;

/* Forgets earlier answers, and expects as many as the options ask for. */
hearth_error *hx_remote_answers_start(hx_remote_answers *answers, const hearth_options *options);
/* Adds an item of a chunk's "choices". `changed` is the index of the answer if that now shows more, else SIZE_MAX. */
hearth_error *hx_remote_answers_add(hx_remote_answers *answers, const hx_json *item, size_t *changed);
/* Takes a chunk's "usage", which may be NULL. */
void hx_remote_answers_count(hx_remote_answers *answers, const hx_json *usage);
/* These are as hearth_request_answer and hearth_request_piece. */
const hearth_answer *hx_remote_answers_at(const hx_remote_answers *answers, size_t index);
hearth_error *hx_remote_answers_piece(const hx_remote_answers *answers, int32_t token, const char **bytes,
                                      size_t *size);
void hx_remote_answers_free(hx_remote_answers *answers);

#endif
