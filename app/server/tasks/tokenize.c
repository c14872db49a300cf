/* /tokenize and /detokenize, which answer as `hearth tokenize --json` does. */
#include "cli/token_list.h"
#include "server/field.h"
#include "server/shelf.h"
#include "server/tasks/routes.h"

/* `special` is false where the command has --no-special. */
static hearth_error *prepare(const hx_field *body, hearth_tokenizer **tokenizer, bool *special) {
    const hx_served_model *model;
    *special = true;
    HX_TRY(hx_field_flag(body, "special", special));
    HX_TRY(hx_model_choose(body->exchange, HX_JOB_TOKENIZE, &model));
    return hx_model_borrow_tokenizer(body->exchange, model, tokenizer);
}

hearth_error *hx_route_tokenize(hx_exchange *exchange) {
    const hx_field root = hx_field_body(exchange), *body = &root;
    hx_field text;
    hearth_tokenizer *tokenizer;
    bool special;
    int32_t *tokens;
    size_t count;
    HX_TRY(hx_field_required(body, "text", HX_JSON_STRING, &text));
    HX_TRY(prepare(body, &tokenizer, &special));
    uint32_t flags = special ? HEARTH_ADD_SPECIAL | HEARTH_PARSE_SPECIAL : 0;
    HX_TRY(hx_blame(
        exchange, "text",
        hearth_tokenizer_encode(tokenizer, text.value->text.data, text.value->text.size, flags, &tokens, &count)));
    hearth_error *error = hx_token_list_put_result(&exchange->json, tokenizer, tokens, count, NULL);
    hearth_free(tokens);
    return error ? error : hx_exchange_reply_json(exchange);
}

hearth_error *hx_route_detokenize(hx_exchange *exchange) {
    const hx_field root = hx_field_body(exchange), *body = &root;
    hearth_tokenizer *tokenizer;
    bool special;
    hx_field list;
    const int32_t *tokens = NULL;
    size_t count = 0, size;
    char *text;
    HX_TRY(hx_field_required(body, "tokens", HX_JSON_ARRAY, &list));
    HX_TRY(hx_field_tokens(&list, &tokens, &count));
    HX_TRY(prepare(body, &tokenizer, &special));
    HX_TRY(
        hx_blame(exchange, "tokens",
                 hearth_tokenizer_decode(tokenizer, tokens, count, special ? HEARTH_KEEP_SPECIAL : 0, &text, &size)));
    hearth_error *error = hx_token_list_put_result(&exchange->json, tokenizer, tokens, count, &(hx_string){text, size});
    hearth_free(text);
    return error ? error : hx_exchange_reply_json(exchange);
}
