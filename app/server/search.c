#include "server/search.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "server/server.h"

/* Each is sought after every token, in steps that other requests share. */
enum { MOST_STOPS = 64 };

hearth_error *hx_search_reset(hx_exchange *exchange) {
    static const char neutral[] = "{\"top_k\": 0, \"top_p\": 1, \"min_p\": 0, \"repetition_penalty\": 1,"
                                  "\"presence_penalty\": 0, \"frequency_penalty\": 0, \"no_repeat_ngram_size\": 0,"
                                  "\"num_beams\": 1, \"num_return_sequences\": 1, \"min_length\": 0,"
                                  "\"repetition_window\": 0, \"max_length\": 9223372036854775807}";
    return hearth_options_set_json(exchange->options, neutral);
}

hearth_error *hx_search_set_count(hx_exchange *exchange, const char *option, int64_t count) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, count);
    return hearth_options_set(exchange->options, option, text);
}

hearth_error *hx_search_take_stops(const hx_field *object, bool may_clear) {
    hx_field stop = hx_field_member(object, "stop");
    if (!stop.value)
        return NULL;
    bool is_list = stop.value->kind == HX_JSON_ARRAY;
    size_t count = is_list ? stop.value->count : 1;
    if (count > MOST_STOPS)
        return hx_field_refuse(&stop, "has %zu strings; give at most %d", count, MOST_STOPS);
    hx_json items[MOST_STOPS], kept = {.kind = HX_JSON_ARRAY, .items = items};
    for (size_t i = 0; i < count; i++) {
        const hx_json *item = is_list ? &stop.value->items[i] : stop.value;
        if (item->kind != HX_JSON_STRING || item->text.size)
            items[kept.count++] = *item;
    }
    return kept.count || may_clear ? hx_exchange_set_option(object->exchange, "stop", &kept, "stop") : NULL;
}

hearth_error *hx_search_keep_within_limits(hx_exchange *exchange) {
    static const struct {
        hx_option option;
        const char *field;
    } widths[] = {{HX_OPTION_NUM_BEAMS, "num_beams"}, {HX_OPTION_NUM_RETURN_SEQUENCES, "n"}};
    const hearth_options *limits = exchange->server->settings.shelf.options;
    for (size_t i = 0; i < HX_COUNT(widths); i++) {
        uint64_t most = hx_option_uint(limits, widths[i].option);
        if (hx_option_is_set(limits, widths[i].option) && hx_option_uint(exchange->options, widths[i].option) > most)
            return hx_refuse(exchange, 400, widths[i].field, "this server takes at most %" PRIu64 " for %s", most,
                             widths[i].field);
    }
    uint64_t longest = hx_option_uint(limits, HX_OPTION_MAX_TOKENS);
    if (!hx_option_is_set(limits, HX_OPTION_MAX_TOKENS) ||
        hx_option_uint(exchange->options, HX_OPTION_MAX_TOKENS) <= longest)
        return NULL;
    hx_notice(exchange->options, "this server ends an answer after %" PRIu64 " tokens", longest);
    return hx_search_set_count(exchange, "max_tokens", (int64_t)longest);
}
