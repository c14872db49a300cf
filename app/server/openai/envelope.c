#include "server/openai/envelope.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/os/machine.h"

hx_identifier hx_identifier_make(const char *prefix) {
    hx_identifier id;
    snprintf(id.text, sizeof id.text, "%s%016" PRIx64 "%016" PRIx64, prefix, hx_entropy(), hx_entropy());
    return id;
}

int64_t hx_epoch_seconds(void) {
    return hx_wall_clock_ns() / 1000000000;
}

hearth_error *hx_envelope_start(hx_envelope *envelope, const hx_field *body, const char *id_prefix) {
    *envelope = (hx_envelope){body->exchange, hx_identifier_make(id_prefix), .created = hx_epoch_seconds()};
    hx_field options;
    HX_TRY(hx_field_flag(body, "stream", &envelope->streams));
    HX_TRY(hx_field_optional(body, "stream_options", HX_JSON_OBJECT, &options));
    return hx_field_flag(&options, "include_usage", &envelope->streams_usage);
}

void hx_envelope_open(const hx_envelope *envelope) {
    hx_json_writer *out = &envelope->exchange->json;
    hx_json_begin_object(out, NULL);
    hx_json_put_text(out, "id", envelope->id.text);
    hx_json_put_text(out, "object", envelope->object);
    hx_json_put_int(out, "created", envelope->created);
    hx_json_put_text(out, "model", envelope->model);
    hx_json_begin_array(out, "choices");
}

hearth_error *hx_envelope_check_size(const hx_envelope *envelope) {
    return hx_exchange_check_size(envelope->exchange, "n", "ask for fewer choices, prompts or logprobs");
}

hearth_error *hx_envelope_send_chunk(const hx_envelope *envelope) {
    hx_json_writer *out = &envelope->exchange->json;
    hx_json_end_array(out);
    if (envelope->streams_usage)
        hx_json_put_text(out, "usage", NULL);
    hx_json_end_object(out);
    return hx_exchange_send_json(envelope->exchange, NULL);
}

static void close_with_usage(const hx_envelope *envelope) {
    hx_json_writer *out = &envelope->exchange->json;
    hx_json_end_array(out);
    hx_json_begin_object(out, "usage");
    hx_json_put_uint(out, "prompt_tokens", envelope->prompt_tokens);
    hx_json_put_uint(out, "completion_tokens", envelope->completion_tokens);
    hx_json_put_uint(out, "total_tokens", envelope->prompt_tokens + envelope->completion_tokens);
    hx_json_begin_object(out, "prompt_tokens_details");
    hx_json_put_uint(out, "cached_tokens", envelope->cached_tokens);
    hx_json_end_object(out);
    hx_json_begin_object(out, "completion_tokens_details");
    hx_json_put_uint(out, "reasoning_tokens", envelope->reasoning_tokens);
    hx_json_end_object(out);
    hx_json_end_object(out);
    hx_json_end_object(out);
}

hearth_error *hx_envelope_finish(const hx_envelope *envelope) {
    if (!envelope->streams) {
        close_with_usage(envelope);
        return hx_exchange_reply_json(envelope->exchange);
    }
    if (envelope->streams_usage) {
        hx_envelope_open(envelope);
        close_with_usage(envelope);
        HX_TRY(hx_exchange_send_json(envelope->exchange, NULL));
    }
    return hx_exchange_send_text(envelope->exchange, NULL, hx_string_of("[DONE]"));
}
