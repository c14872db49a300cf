#include "text/jinja/lexer.h"

#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "text/jinja/strings.h"

typedef struct jinja_lexer {
    hx_jinja *jinja;
    hx_string source;
    size_t at;
    size_t counted; /* how far the engine's line number has come */
    jinja_token *tokens;
    size_t count, capacity;
} jinja_lexer;

static hx_string source_between(const jinja_lexer *lexer, size_t start, size_t end) {
    return (hx_string){lexer->source.data + start, end - start};
}

static bool accept(jinja_lexer *lexer, const char *text) {
    if (!hx_string_starts_with(source_between(lexer, lexer->at, lexer->source.size), text))
        return false;
    lexer->at += strlen(text);
    return true;
}

static void count_lines(jinja_lexer *lexer) {
    for (; lexer->counted < lexer->at; lexer->counted++)
        lexer->jinja->line += lexer->source.data[lexer->counted] == '\n';
}

static void add_token(jinja_lexer *lexer, jinja_token_kind kind, hx_string spelling, jinja_value value) {
    if (HX_RESERVE(lexer->tokens, lexer->capacity, lexer->count + 1))
        lexer->tokens[lexer->count++] = (jinja_token){kind, lexer->jinja->line, spelling, value};
    else
        hx_jinja_out_of_memory(lexer->jinja);
}

static void add_symbol(jinja_lexer *lexer, const char *symbol) {
    add_token(lexer, JINJA_TOKEN_SYMBOL, hx_string_of(symbol), jinja_none());
}

static void skip_while(jinja_lexer *lexer, bool (*matches)(uint32_t)) {
    for (size_t next = lexer->at; next < lexer->source.size && matches(hx_jinja_read_character(lexer->source, &next));)
        lexer->at = next;
}

/* After a statement or a comment, '-' claims all white space, '+' none, and no sign one newline. */
static void skip_after_tag(jinja_lexer *lexer, char sign) {
    if (sign == '-')
        skip_while(lexer, hx_jinja_is_space);
    else if (sign != '+')
        accept(lexer, "\n");
}

static char accept_sign(jinja_lexer *lexer) {
    return (char)(accept(lexer, "-") ? '-' : accept(lexer, "+") ? '+' : '\0');
}

static bool accept_closer(jinja_lexer *lexer, const char *closer) {
    size_t start = lexer->at;
    char sign = accept_sign(lexer);
    bool is_expression = closer[0] == '}';
    if ((is_expression && sign == '+') || !accept(lexer, closer)) {
        lexer->at = start;
        return false;
    }
    if (!is_expression || sign)
        skip_after_tag(lexer, sign);
    return true;
}

/* Adds the text from `start` up to the tag at `end`. Before any tag, '-' claims all white space. Before a statement or
 * a comment, no sign claims the indentation of a line that holds nothing else so far. */
static void add_text(jinja_lexer *lexer, size_t start, size_t end) {
    jinja_value text = hx_jinja_string(lexer->jinja, source_between(lexer, start, end), JINJA_FROM_TEMPLATE);
    const char *source = lexer->source.data, *tag = source + end;
    if (end < lexer->source.size && tag[2] != '+' && (tag[2] == '-' || tag[1] != '{')) {
        size_t kept = start + hx_jinja_strip(lexer->jinja, text, jinja_none(), JINJA_RIGHT).size, line = end;
        while (line > kept && source[line - 1] != '\n')
            line--;
        if (jinja_ok(lexer->jinja) && (tag[2] == '-' || line == 0 || source[line - 1] == '\n'))
            text = jinja_part(text, 0, (tag[2] == '-' ? kept : line) - start);
    }
    if (text.size > 0)
        add_token(lexer, JINJA_TOKEN_TEXT, jinja_bytes(text), text);
}

/* Moves to the next '{' that one of `kinds` follows, or to the end. */
static bool find_tag(jinja_lexer *lexer, const char *kinds) {
    for (const char *source = lexer->source.data; lexer->at < lexer->source.size; lexer->at++)
        if (source[lexer->at] == '{' && source[lexer->at + 1] && strchr(kinds, source[lexer->at + 1]))
            return true;
    return false;
}

static bool accept_lone_word(jinja_lexer *lexer, const char *word) {
    size_t start = lexer->at;
    skip_while(lexer, hx_jinja_is_space);
    if (accept(lexer, word)) {
        skip_while(lexer, hx_jinja_is_space);
        if (accept_closer(lexer, "%}"))
            return true;
    }
    lexer->at = start;
    return false;
}

static void lex_raw(jinja_lexer *lexer) {
    if (hx_string_ends_with(source_between(lexer, 0, lexer->at), "+%}"))
        JINJA_FAIL(lexer->jinja, "'raw' cannot end with '+'");
    /* Unlike other statements, this one leaves the newline after it alone. */
    if (hx_string_ends_with(source_between(lexer, 0, lexer->at), "%}\n") && lexer->source.data[lexer->at - 4] != '-')
        lexer->at--;
    for (size_t start = lexer->at; find_tag(lexer, "%");) {
        size_t end = lexer->at;
        lexer->at += 2;
        accept_sign(lexer);
        if (accept_lone_word(lexer, "endraw")) {
            add_text(lexer, start, end);
            return;
        }
    }
    JINJA_FAIL(lexer->jinja, "'raw' has no 'endraw'");
}

static void skip_comment(jinja_lexer *lexer) {
    for (; lexer->at < lexer->source.size; lexer->at++)
        if (accept_closer(lexer, "#}"))
            return;
    JINJA_FAIL(lexer->jinja, "a comment is never closed");
}

static bool continues_name(uint32_t character) {
    return character == '_' || (character >= '0' && character <= '9') || hx_jinja_is_letter(character);
}

static const char *accept_operator(jinja_lexer *lexer) {
    static const char *const operators[] = {"//", "**", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "~", "<",
                                            ">",  "=",  ".",  ":",  "|",  ",",  "(", ")", "[", "]", "{", "}"};
    for (size_t i = 0; i < HX_COUNT(operators); i++)
        if (accept(lexer, operators[i]))
            return operators[i];
    return NULL;
}

static void lex_operand(jinja_lexer *lexer) {
    size_t start = lexer->at;
    char first = lexer->source.data[start];
    jinja_token_kind kind = JINJA_TOKEN_LITERAL;
    jinja_value value;
    if (first == '\'' || first == '"') {
        value = hx_jinja_read_string(lexer->jinja, lexer->source, &lexer->at);
    } else if (first >= '0' && first <= '9') {
        value = hx_jinja_read_number(lexer->jinja, lexer->source, &lexer->at);
    } else {
        kind = JINJA_TOKEN_NAME;
        skip_while(lexer, continues_name);
        value = hx_jinja_string(lexer->jinja, source_between(lexer, start, lexer->at), JINJA_FROM_TEMPLATE);
    }
    if (lexer->at == start) {
        hx_jinja_read_character(lexer->source, &lexer->at);
        JINJA_FAIL(lexer->jinja, "unexpected '%.*s'", HX_QUOTE(source_between(lexer, start, lexer->at)));
    }
    add_token(lexer, kind, source_between(lexer, start, lexer->at), value);
}

static void lex_tag(jinja_lexer *lexer, const char *opener, const char *closer) {
    add_symbol(lexer, opener);
    unsigned opening_line = lexer->jinja->line;
    /* Inside a dict, "}}" is two braces. */
    for (size_t open_braces = 0; jinja_ok(lexer->jinja);) {
        skip_while(lexer, hx_jinja_is_space);
        count_lines(lexer);
        if (open_braces == 0 && accept_closer(lexer, closer)) {
            add_symbol(lexer, closer);
            return;
        }
        const char *symbol = accept_operator(lexer);
        if (symbol) {
            add_symbol(lexer, symbol);
            open_braces += symbol[0] == '{';
            if (symbol[0] == '}' && open_braces-- == 0)
                JINJA_FAIL(lexer->jinja, "expected '%s' but found '}'", closer);
        } else if (lexer->at < lexer->source.size) {
            lex_operand(lexer);
        } else {
            lexer->jinja->line = opening_line;
            JINJA_FAIL(lexer->jinja, "'%s' is never closed", opener);
        }
    }
}

static void lex_template(jinja_lexer *lexer) {
    while (lexer->at < lexer->source.size && jinja_ok(lexer->jinja)) {
        size_t start = lexer->at;
        bool has_tag = find_tag(lexer, "{%#");
        add_text(lexer, start, lexer->at);
        count_lines(lexer);
        if (!has_tag)
            break;
        char kind = lexer->source.data[lexer->at + 1];
        lexer->at += 2;
        accept_sign(lexer);
        if (kind == '#')
            skip_comment(lexer);
        else if (kind == '{')
            lex_tag(lexer, "{{", "}}");
        else if (accept_lone_word(lexer, "raw"))
            lex_raw(lexer);
        else
            lex_tag(lexer, "{%", "%}");
    }
    add_token(lexer, JINJA_TOKEN_END, hx_string_of(""), jinja_none());
}

/* A copy in which every line ends in \n but the last. A NUL follows it, so one may look a byte ahead. */
static hx_string normalise_newlines(hx_jinja *jinja, hx_string source) {
    char *copy = hx_arena_alloc(&jinja->nodes, source.size + 1, 1);
    if (!copy) {
        hx_jinja_out_of_memory(jinja);
        return hx_string_of("");
    }
    size_t size = 0;
    for (size_t i = 0; i < source.size; i++)
        if (source.data[i] != '\n' || i == 0 || source.data[i - 1] != '\r')
            copy[size++] = (char)(source.data[i] == '\r' ? '\n' : source.data[i]);
    if (size > 0 && copy[size - 1] == '\n')
        copy[--size] = '\0';
    return (hx_string){copy, size};
}

jinja_token *hx_jinja_lex(hx_jinja *jinja, hx_string source) {
    jinja->line = 1;
    if (source.size > JINJA_MAX_SOURCE) {
        JINJA_FAIL(jinja, "it is over %d MiB long", JINJA_MAX_SOURCE >> 20);
        return NULL;
    }
    jinja_lexer lexer = {.jinja = jinja, .source = normalise_newlines(jinja, source)};
    size_t valid_size = hx_utf8_valid_size(lexer.source.data, lexer.source.size);
    if (valid_size == lexer.source.size) {
        lex_template(&lexer);
    } else {
        lexer.at = valid_size;
        count_lines(&lexer);
        JINJA_FAIL(jinja, "it is not UTF-8");
    }
    if (jinja_ok(jinja))
        return lexer.tokens;
    hx_free(lexer.tokens);
    return NULL;
}
