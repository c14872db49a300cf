#include "text/jinja/parser.h"

#include <stdio.h>

jinja_token_kind hx_jinja_peek(const jinja_parser *parser) {
    return jinja_ok(parser->jinja) ? parser->token->kind : JINJA_TOKEN_END;
}

static bool is_word(const jinja_token *token, const char *word) {
    return (token->kind == JINJA_TOKEN_NAME || token->kind == JINJA_TOKEN_SYMBOL) &&
           token->spelling.data[0] == word[0] && hx_string_is(token->spelling, word);
}

bool hx_jinja_sees(const jinja_parser *parser, const char *word) {
    return jinja_ok(parser->jinja) && is_word(parser->token, word);
}

bool hx_jinja_sees_next(const jinja_parser *parser, const char *word) {
    return hx_jinja_peek(parser) != JINJA_TOKEN_END && is_word(parser->token + 1, word);
}

static void advance(jinja_parser *parser) {
    parser->jinja->line = parser->token++->line;
}

bool hx_jinja_accept(jinja_parser *parser, const char *word) {
    if (!hx_jinja_sees(parser, word))
        return false;
    advance(parser);
    return true;
}

void hx_jinja_unexpected(jinja_parser *parser, const char *description) {
    parser->jinja->line = parser->token->line;
    if (parser->token->kind == JINJA_TOKEN_END)
        JINJA_FAIL(parser->jinja, "expected %s but the template ends", description);
    else
        JINJA_FAIL(parser->jinja, "expected %s but found '%.*s'", description, HX_QUOTE(parser->token->spelling));
}

void hx_jinja_expect(jinja_parser *parser, const char *word) {
    if (hx_jinja_accept(parser, word))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", word);
    hx_jinja_unexpected(parser, quoted);
}

jinja_value hx_jinja_take(jinja_parser *parser, jinja_token_kind kind, const char *description) {
    if (hx_jinja_peek(parser) != kind) {
        hx_jinja_unexpected(parser, description);
        return jinja_empty(JINJA_STRING);
    }
    advance(parser);
    return parser->token[-1].value;
}

bool hx_jinja_next_item(jinja_parser *parser, bool is_first, const char *closer) {
    if (is_first || hx_jinja_accept(parser, ","))
        return !hx_jinja_accept(parser, closer) && jinja_ok(parser->jinja);
    hx_jinja_expect(parser, closer);
    return false;
}

jinja_node *hx_jinja_new_node(jinja_parser *parser, jinja_node_kind kind, jinja_node *left) {
    jinja_node *node = hx_arena_alloc(&parser->jinja->nodes, 1, sizeof *node);
    if (!node) {
        hx_jinja_out_of_memory(parser->jinja);
        node = &parser->spare;
    }
    *node = (jinja_node){.kind = kind, .line = parser->jinja->line, .left = left};
    return node;
}
