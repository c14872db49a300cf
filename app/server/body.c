#include "server/body.h"

/* Without building the tree, which for small values is dozens of times the size of their text. */
static hearth_error *check_limits(hx_exchange *exchange, hx_string text) {
    hx_json_reader reader;
    hx_json_reader_start(&reader, text.data, text.size);
    size_t values = 0;
    do
        values += hx_json_next(&reader) != HX_JSON_END;
    while (reader.depth && !reader.error && reader.depth <= HX_DEEPEST_BODY && values <= HX_MOST_BODY_VALUES);
    bool is_too_deep = reader.depth > HX_DEEPEST_BODY;
    hx_error_ignore(hx_json_reader_finish(&reader));
    if (is_too_deep)
        return hx_refuse(exchange, 400, NULL, "the body is nested more than %d levels deep", HX_DEEPEST_BODY);
    if (values > HX_MOST_BODY_VALUES)
        return hx_refuse(exchange, 413, NULL, "the body has more than %d values; split the request",
                         HX_MOST_BODY_VALUES);
    return NULL;
}

hearth_error *hx_body_parse(hx_exchange *exchange, hx_string text) {
    const hx_json *body;
    HX_TRY(check_limits(exchange, text));
    HX_TRY(hx_error_context(hx_json_parse(&exchange->arena, text.data, text.size, &body), "the body"));
    if (body->kind != HX_JSON_OBJECT)
        return hx_refuse(exchange, 400, NULL, "the body must be a JSON object");
    exchange->body = body;
    return hx_exchange_refuse_model_options(exchange, body);
}
