/* Replies, whole and streamed. */
#include "server/exchange.h"

#include "base/number.h"
#include "server/outbox.h"

void hx_exchange_header(hx_exchange *exchange, const char *name, const char *value) {
    hx_outbox_set_header(exchange->outbox, name, value);
}

hearth_error *hx_exchange_check_size(hx_exchange *exchange, const char *field, const char *advice) {
    enum { LARGEST_REPLY = 64 << 20 };
    if (exchange->json.buffer.size <= LARGEST_REPLY)
        return NULL;
    return hx_refuse(exchange, 400, field, "the reply would be larger than %s; %s", hx_format_bytes(LARGEST_REPLY).text,
                     advice);
}

static hearth_error *reply(hx_exchange *exchange, const char *content_type, hx_buffer *body) {
    hearth_error *error = hx_buffer_check(body);
    if (!error) {
        hx_exchange_header(exchange, "Content-Type", content_type);
        hx_outbox_set_reply(exchange->outbox, 200, body);
    }
    hx_buffer_free(body);
    return error;
}

hearth_error *hx_exchange_reply_json(hx_exchange *exchange) {
    return reply(exchange, "application/json", &exchange->json.buffer);
}

hearth_error *hx_exchange_reply(hx_exchange *exchange, const char *content_type, hx_string body) {
    hx_buffer copy = {0};
    hx_buffer_append(&copy, body.data, body.size);
    return reply(exchange, content_type, &copy);
}

void hx_exchange_stream(hx_exchange *exchange) {
    bool sends_events = exchange->dialect == HX_DIALECT_OPENAI;
    hx_exchange_header(exchange, "Content-Type", sends_events ? "text/event-stream" : "application/x-ndjson");
    hx_exchange_header(exchange, "Cache-Control", "no-cache");
    hx_exchange_header(exchange, "X-Accel-Buffering", "no");
    /* Ollama's clients parse every line, even an empty one, but JSON may begin with spaces. */
    hx_outbox_start_stream(exchange->outbox, sends_events ? ": keep-alive\n\n" : " ");
}

hearth_error *hx_exchange_send_text(hx_exchange *exchange, const char *event, hx_string line) {
    bool sends_events = exchange->dialect == HX_DIALECT_OPENAI;
    hx_buffer item = {0};
    if (sends_events && event)
        hx_buffer_format(&item, "event: %s\n", event);
    hx_buffer_append_text(&item, sends_events ? "data: " : "");
    hx_buffer_append(&item, line.data, line.size);
    hx_buffer_append_text(&item, sends_events ? "\n\n" : "\n");
    hearth_error *error =
        item.failed ? hx_no_memory() : hx_outbox_write(exchange->outbox, (hx_string){item.data, item.size});
    hx_buffer_free(&item);
    return error;
}

hearth_error *hx_exchange_send_json(hx_exchange *exchange, const char *event) {
    hx_buffer *json = &exchange->json.buffer;
    hearth_error *error =
        json->failed ? hx_no_memory() : hx_exchange_send_text(exchange, event, (hx_string){json->data, json->size});
    hx_buffer_cut(json, 0);
    exchange->json.needs_comma = false;
    return error;
}

bool hx_exchange_stream_has_begun(hx_exchange *exchange) {
    return !hx_outbox_withdraw_stream(exchange->outbox);
}

hearth_error *hx_exchange_check_client(const hx_exchange *exchange) {
    return hx_outbox_check(exchange->outbox);
}
