/* What the parts of the translator from Go's templates to Jinja share.
 *
 * Every Go variable, the dot included, becomes a numbered member of the namespace `go`, so that Jinja's own scopes play
 * no part. A field such as .ToolCalls becomes the key "tool_calls", so OpenAI's forms serve as they are. */
#ifndef HX_TEXT_CHAT_GO_TRANSLATOR_H
#define HX_TEXT_CHAT_GO_TRANSLATOR_H

#include <string.h>

#include "base/arena.h"
#include "base/text.h"

enum { GO_MOST_DEPTH = 32, GO_MOST_VARIABLES = 256 };

typedef struct go_variable {
    hx_string name; /* "." or "$name" */
    size_t number;
} go_variable;

typedef struct go_translator {
    hx_string rest;
    hx_buffer *out;
    hx_arena arena;
    const char *problem; /* the first; `rest` is then empty */
    bool out_of_memory;
    go_variable variables[GO_MOST_VARIABLES]; /* those in scope */
    size_t variable_count, next_number, depth;
    bool ends_at_response, is_muted; /* the last turn is cut after its .Response */
    bool saw_messages, saw_response, saw_tools;
} go_translator;

static inline bool go_is_in(char c, const char *set) {
    return c && strchr(set, c);
}

static inline bool go_is_capital(char c) {
    return c >= 'A' && c <= 'Z';
}

/* ---- go_reader.c. Texts last as long as the translator, and are "" after a failure. ---- */

const char *hx_go_fail(go_translator *t, const char *problem);
/* Fails for lack of memory if `text` is NULL. */
const char *hx_go_check_text(go_translator *t, const char *text);
#define GO_TEXT(t, ...) hx_go_check_text(t, hx_arena_format(&(t)->arena, __VA_ARGS__))
/* Frees the buffer. */
const char *hx_go_take_buffer(go_translator *t, hx_buffer *buffer);

/* 0 at the end. */
char hx_go_peek(const go_translator *t);
hx_string hx_go_advance(go_translator *t, size_t count);
void hx_go_skip_spaces(go_translator *t);
/* Steps over any spaces, and over `text` if that comes next. */
bool hx_go_take(go_translator *t, const char *text);
hx_string hx_go_take_word(go_translator *t);
/* Stops before `end`, or takes all. */
hx_string hx_go_take_until(go_translator *t, const char *end);
hx_string hx_go_take_variable_name(go_translator *t);

/* ---- go_expression.c ---- */

/* The number of the variable in scope. */
size_t hx_go_look_up(go_translator *t, hx_string name);
/* Each gives a Jinja expression. */
const char *hx_go_quote(go_translator *t, hx_string text);
const char *hx_go_read_pipeline(go_translator *t);

#endif
