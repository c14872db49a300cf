/* What surrounds the choices of a completion, with a chat or without: whole, or chunk by chunk. */
#ifndef HX_SERVER_OPENAI_ENVELOPE_H
#define HX_SERVER_OPENAI_ENVELOPE_H

#include "server/field.h"

typedef struct hx_identifier {
    char text[48];
} hx_identifier;

/* The prefix and 32 random hexadecimal digits. */
hx_identifier hx_identifier_make(const char *prefix);
/* Since 1970. */
int64_t hx_epoch_seconds(void);

typedef struct hx_envelope {
    hx_exchange *exchange;
    hx_identifier id;
    int64_t created;
    const char *object, *model;
    bool streams, streams_usage;
    size_t prompt_tokens, cached_tokens, completion_tokens, reasoning_tokens;
} hx_envelope;

/* Reads "stream" and "stream_options". The route fills in `object` and `model`. */
hearth_error *hx_envelope_start(hx_envelope *envelope, const hx_field *body, const char *id_prefix);
/* Writes the reply or a chunk, up to where its choices go. */
void hx_envelope_open(const hx_envelope *envelope);
/* Call it after each choice: copies and echoes cost little work, and could fill any memory. */
hearth_error *hx_envelope_check_size(const hx_envelope *envelope);
hearth_error *hx_envelope_send_chunk(const hx_envelope *envelope);
/* Sends the opened reply with its usage, or ends the stream. */
hearth_error *hx_envelope_finish(const hx_envelope *envelope);

#endif
