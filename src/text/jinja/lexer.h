#ifndef HX_TEXT_JINJA_LEXER_H
#define HX_TEXT_JINJA_LEXER_H

#include "text/jinja/value.h"

typedef enum jinja_token_kind {
    JINJA_TOKEN_TEXT,    /* between tags, with the white space that they claim removed */
    JINJA_TOKEN_LITERAL, /* a string or a number */
    JINJA_TOKEN_NAME,
    JINJA_TOKEN_SYMBOL, /* an operator, a bracket, or one of {{ }} {% %} */
    JINJA_TOKEN_END
} jinja_token_kind;

typedef struct jinja_token {
    jinja_token_kind kind;
    unsigned line;
    hx_string spelling;
    jinja_value value; /* of text, a literal or a name */
} jinja_token;

/* The tokens up to JINJA_TOKEN_END, for hx_free. NULL on failure. */
jinja_token *hx_jinja_lex(hx_jinja *jinja, hx_string source);

/* ---- literals.c: each reads the literal at `*offset`, and steps over it ---- */

jinja_value hx_jinja_read_string(hx_jinja *jinja, hx_string source, size_t *offset);
jinja_value hx_jinja_read_number(hx_jinja *jinja, hx_string source, size_t *offset);
/* Digits with single underscores between them. False if there is none, or the number is too large. */
bool hx_jinja_read_digits(hx_string source, size_t *offset, int base, int64_t *number);

#endif
