/* One request and its reply, as a route sees them.
 *
 * A route runs on a thread of its own, after Host, Origin and the key were checked and the body was parsed. It replies
 * whole, or streams, or returns an error, which is sent in the shape that its clients expect. */
#ifndef HX_SERVER_EXCHANGE_H
#define HX_SERVER_EXCHANGE_H

#include "base/json_writer.h"

#define HX_SOURCE_HEADER "X-Hearth-Source"

typedef enum hx_dialect {
    HX_DIALECT_OPENAI, /* {"error": {"message", "type", "param", "code"}}; streams are server-sent events */
    HX_DIALECT_OLLAMA  /* {"error": "..."}; streams are lines of JSON */
} hx_dialect;

/* How an error is to be sent. Where a member is 0 or NULL, it follows from the error's own status. */
typedef struct hx_refusal {
    unsigned status;
    const char *field, *code; /* OpenAI's "param" and "code" */
    unsigned retry_seconds;   /* for the Retry-After of 429 and 503 */
} hx_refusal;

typedef struct hx_exchange {
    struct hx_server *server;
    hx_dialect dialect;
    const char *path_rest;   /* what the row's final '*' matched, unescaped; else "" */
    const hx_json *body;     /* of a POST: an object, with no model option among its members; else NULL */
    hearth_options *options; /* empty at first: the call options of this request */
    hx_json_writer json;     /* what the route sends next */
    hx_arena arena;          /* freed after the exchange */
    hx_refusal refusal;
    struct hx_outbox *outbox;
    const struct hx_served_model *borrowed;
    const char *source; /* of its answers, once known: "remote" if that gave any */
} hx_exchange;

/* ---- Failing: a route returns what these return ---- */

/* An error with this HTTP status. `field` names the member at fault, such as "messages[0].role", is copied, and may be
 * NULL. Ollama's shape has no place for it, so the message should name it too. Errors are never logged. */
HX_NEVER_NULL HX_PRINTF(4, 5) hearth_error *hx_refuse(hx_exchange *exchange, unsigned status, const char *field,
                                                      const char *format, ...);
/* Names the field at fault in an error from elsewhere. Passes the error, or NULL, through. */
hearth_error *hx_blame(hx_exchange *exchange, const char *field, hearth_error *error);
/* The refusal with every member but perhaps `field` filled in. Wrong input, an exceeded context and what the model
 * cannot do are 400; no memory 503; the network 502; the rest 500. */
hx_refusal hx_refusal_of(hx_exchange *exchange, const hearth_error *error);
/* Sends the error: as the reply, or as the last item of a stream that has begun. The server calls it for the route. */
void hx_exchange_fail(hx_exchange *exchange, const hearth_error *error);

/* ---- Options ---- */

/* Sets the call option `name` from a member of the request, unless `value` is NULL. A bad value blames `field`. */
hearth_error *hx_exchange_set_option(hx_exchange *exchange, const char *name, const hx_json *value, const char *field);
/* Sets each member of `object` (which may be NULL) that has a call option's name, except the names in `except`, which
 * is NULL or ends in NULL. Refuses a model option. Ignores nulls and all other members. */
hearth_error *hx_exchange_take_options(hx_exchange *exchange, const hx_json *object, const char *const *except);
hearth_error *hx_exchange_refuse_model_options(hx_exchange *exchange, const hx_json *object);

/* ---- Replying ---- */

/* Sets a header of the reply, unless its head has left. The name is a literal; the value is copied. */
void hx_exchange_header(hx_exchange *exchange, const char *name, const char *value);
/* For a route whose reply repeats its input: a 400 that blames `field`, once `json` is larger than a reply may be. */
hearth_error *hx_exchange_check_size(hx_exchange *exchange, const char *field, const char *advice);
/* Each replies 200: with `json`, or with a copy of `body`. */
hearth_error *hx_exchange_reply_json(hx_exchange *exchange);
hearth_error *hx_exchange_reply(hx_exchange *exchange, const char *content_type, hx_string body);

/* Makes the reply a stream, which ends when the route returns. Call it before generating. The head leaves only with
 * the first item or keep-alive, so an error before that still has its HTTP status. */
void hx_exchange_stream(hx_exchange *exchange);
/* Sends `json` as one item and empties it. `event` names a server-sent event, or is NULL. It never waits for the
 * client, and fails with HEARTH_CANCELLED once that has left. */
hearth_error *hx_exchange_send_json(hx_exchange *exchange, const char *event);
/* Likewise one line that is no JSON, such as "[DONE]". */
hearth_error *hx_exchange_send_text(hx_exchange *exchange, const char *event, hx_string line);
/* For a route with an error event of its own: true if the head has left, so that only an item can tell of an error.
 * Otherwise the stream is withdrawn, and the route should return its error. */
bool hx_exchange_stream_has_begun(hx_exchange *exchange);

/* HEARTH_CANCELLED once the client has left: for a route to check between pieces of long work. */
hearth_error *hx_exchange_check_client(const hx_exchange *exchange);

#endif
