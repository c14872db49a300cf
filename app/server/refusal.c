/* Errors, in the shapes that OpenAI's and Ollama's clients read. */
#include <stdio.h>

#include "server/exchange.h"
#include "server/outbox.h"

hearth_error *hx_blame(hx_exchange *exchange, const char *field, hearth_error *error) {
    if (error && field)
        exchange->refusal.field = hx_arena_format(&exchange->arena, "%s", field);
    return error;
}

hearth_error *hx_refuse(hx_exchange *exchange, unsigned status, const char *field, const char *format, ...) {
    hx_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    hx_buffer_vformat(&message, format, arguments);
    va_end(arguments);
    hearth_status kind = status < 500 && status != 429 ? HEARTH_INVALID_INPUT : HEARTH_SYSTEM;
    hearth_error *error = hx_error(kind, "%s", hx_buffer_text(&message));
    hx_buffer_free(&message);
    exchange->refusal = (hx_refusal){.status = status};
    return hx_blame(exchange, field, error);
}

static unsigned status_of(const hearth_error *error) {
    switch (hearth_error_status(error)) {
    case HEARTH_INVALID_INPUT:
    case HEARTH_CONTEXT_EXCEEDED:
    case HEARTH_UNSUPPORTED:
        return 400;
    case HEARTH_OUT_OF_MEMORY:
    case HEARTH_CANCELLED:
        return 503;
    case HEARTH_NETWORK:
        return 502;
    default:
        return 500;
    }
}

static const char *code_of(unsigned status, const hearth_error *error) {
    switch (status) {
    case 401:
        return "invalid_api_key";
    case 403:
        return "forbidden";
    case 404:
        return "not_found";
    case 429:
        return "rate_limit_exceeded";
    default:
        return hearth_error_status(error) == HEARTH_CONTEXT_EXCEEDED ? "context_length_exceeded"
                                                                     : hearth_error_code(error);
    }
}

hx_refusal hx_refusal_of(hx_exchange *exchange, const hearth_error *error) {
    hx_refusal refusal = exchange->refusal;
    if (!refusal.status)
        refusal.status = status_of(error);
    if (!refusal.code)
        refusal.code = code_of(refusal.status, error);
    if (!refusal.retry_seconds)
        refusal.retry_seconds = 1;
    return refusal;
}

static const char *type_of(unsigned status) {
    return status >= 500 ? "server_error" : status == 429 ? "rate_limit_error" : "invalid_request_error";
}

static void put_error(hx_json_writer *json, hx_dialect dialect, hx_refusal refusal, const char *message) {
    hx_json_begin_object(json, NULL);
    if (dialect == HX_DIALECT_OLLAMA) {
        hx_json_put_text(json, "error", message);
    } else {
        hx_json_begin_object(json, "error");
        hx_json_put_text(json, "message", message);
        hx_json_put_text(json, "type", type_of(refusal.status));
        hx_json_put_text(json, "param", refusal.field);
        hx_json_put_text(json, "code", refusal.code);
        hx_json_end_object(json);
    }
    hx_json_end_object(json);
}

void hx_exchange_fail(hx_exchange *exchange, const hearth_error *error) {
    hx_refusal refusal = hx_refusal_of(exchange, error);
    hx_buffer_cut(&exchange->json.buffer, 0);
    exchange->json.needs_comma = false;
    put_error(&exchange->json, exchange->dialect, refusal, hearth_error_message(error));
    if (hx_exchange_stream_has_begun(exchange)) {
        if (!hx_error_ignore(hx_exchange_send_json(exchange, NULL)))
            hx_outbox_break(exchange->outbox);
        return;
    }
    hx_exchange_header(exchange, "Content-Type", "application/json");
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%u", refusal.retry_seconds);
    if (refusal.status == 429 || refusal.status == 503)
        hx_exchange_header(exchange, "Retry-After", seconds);
    hx_outbox_set_reply(exchange->outbox, refusal.status, &exchange->json.buffer);
}
