/* A recursive-descent parser. After a failure it sees only the end of the template, so every rule unwinds. */
#ifndef HX_TEXT_JINJA_PARSER_H
#define HX_TEXT_JINJA_PARSER_H

#include "text/jinja/lexer.h"
#include "text/jinja/tree.h"

/* The template's statements. */
jinja_node *hx_jinja_parse_template(hx_jinja *jinja, const jinja_token *tokens);

typedef struct jinja_parser {
    hx_jinja *jinja;
    const jinja_token *token;
    bool is_in_loop;
    uint8_t uses;
    jinja_node spare; /* stands in for new nodes once memory has run out */
} jinja_parser;

/* ---- parser.c: tokens and nodes. A `word` is the spelling of a name or a symbol. ---- */

jinja_token_kind hx_jinja_peek(const jinja_parser *parser);
bool hx_jinja_sees(const jinja_parser *parser, const char *word);
/* Whether the token after this one is the word. */
bool hx_jinja_sees_next(const jinja_parser *parser, const char *word);
bool hx_jinja_accept(jinja_parser *parser, const char *word);
void hx_jinja_expect(jinja_parser *parser, const char *word);
/* Steps over a token of this kind, and returns its value. */
jinja_value hx_jinja_take(jinja_parser *parser, jinja_token_kind kind, const char *description);
void hx_jinja_unexpected(jinja_parser *parser, const char *description);
/* Steps over the comma before an item, or else the `closer` of the list. */
bool hx_jinja_next_item(jinja_parser *parser, bool is_first, const char *closer);
jinja_node *hx_jinja_new_node(jinja_parser *parser, jinja_node_kind kind, jinja_node *left);

/* Adds a node at the end of a list, and returns the new end. */
static inline jinja_node **jinja_link(jinja_node **end, jinja_node *node) {
    *end = node;
    return &node->next;
}

/* ---- parse_expression.c ---- */

typedef jinja_node *jinja_rule(jinja_parser *parser);

/* A variable, or a constant such as `none`. */
jinja_rule hx_jinja_parse_name;
jinja_rule hx_jinja_parse_expression;
/* An expression without an inline if, for where `if` may follow. */
jinja_rule hx_jinja_parse_or;
/* One item, or a tuple of them without brackets. */
jinja_node *hx_jinja_parse_tuple(jinja_parser *parser, jinja_rule *item);
/* What follows a '|'. */
jinja_node *hx_jinja_parse_filter(jinja_parser *parser, jinja_node *subject);

#endif
