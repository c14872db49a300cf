/* The items of a response's "output": stretches of one answer's reasoning or text, and its calls. */
#ifndef HX_SERVER_OPENAI_RESPONSE_ITEMS_H
#define HX_SERVER_OPENAI_RESPONSE_ITEMS_H

#include "server/openai/envelope.h"
#include "server/openai/progress.h"

typedef enum hx_item_kind { HX_ITEM_REASONING, HX_ITEM_MESSAGE, HX_ITEM_CALL } hx_item_kind;

typedef struct hx_item {
    hx_item_kind kind;
    hx_identifier id;
    const char *status;        /* NULL while it is open */
    size_t start, end;         /* bytes of the reasoning or the text; for a call, `start` is its index */
    size_t first_row, end_row; /* a message's, among the progress's rows */
} hx_item;

/* What items point into. `answers` lasts only for one step. */
typedef struct hx_item_source {
    const hx_answers *answers;
    hx_progress progress;
} hx_item_source;

/* Its reasoning, its text or its arguments. */
hx_string hx_item_text(const hx_item *item, const hx_item_source *source);
/* An open item is written as it begins: empty. */
void hx_item_put(hx_json_writer *out, const char *key, const hx_item *item, const hx_item_source *source);
/* The one part of a message's or a reasoning's "content". */
void hx_item_put_part(hx_json_writer *out, const char *key, const hx_item *item, const hx_item_source *source);
/* A message's "logprobs", from the progress's row `first` on. */
void hx_item_put_logprobs(hx_json_writer *out, const hx_item *item, const hx_item_source *source, size_t first);

#endif
