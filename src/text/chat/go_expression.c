/* Values, fields, functions and pipelines. */
#include "base/memory.h"
#include "text/chat/go_translator.h"

enum { MOST_ARGUMENTS = 16 };

size_t hx_go_look_up(go_translator *t, hx_string name) {
    for (size_t i = t->variable_count; i-- > 0;)
        if (hx_string_equal(t->variables[i].name, name))
            return t->variables[i].number;
    hx_go_fail(t, "it uses a variable that it does not declare");
    return 0;
}

const char *hx_go_quote(go_translator *t, hx_string text) {
    hx_buffer quoted = {0};
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (go_is_in(byte, "\\'\r\n"))
            hx_buffer_append_byte(&quoted, '\\');
        hx_buffer_append_byte(&quoted, (char)(byte == '\r' ? 'r' : byte == '\n' ? 'n' : byte));
    }
    return GO_TEXT(t, "'%s'", hx_go_take_buffer(t, &quoted));
}

/* Go's escapes are Jinja's too. */
static const char *read_string(go_translator *t) {
    size_t size = 1;
    while (size < t->rest.size && t->rest.data[size] != '"')
        size += t->rest.data[size] == '\\' ? 2 : 1;
    hx_string literal = hx_go_advance(t, size + 1);
    return GO_TEXT(t, "%.*s", (int)literal.size, literal.data);
}

static void append_key(hx_buffer *path, hx_string field) {
    hx_buffer_append_text(path, "['");
    for (size_t i = 0; i < field.size; i++) {
        bool is_capital = go_is_capital(field.data[i]);
        hx_buffer_append_text(path, i && is_capital && !go_is_capital(field.data[i - 1]) ? "_" : "");
        hx_buffer_append_byte(path, (char)(is_capital ? field.data[i] | 0x20 : field.data[i]));
    }
    hx_buffer_append_text(path, "']");
}

/* What a chat leaves out is an empty struct to Ollama, so its fields are empty too. */
static const char *read_fields(go_translator *t, const char *subject) {
    hx_buffer brackets = {0}, path = {0};
    while (hx_go_peek(t) == '.') {
        hx_go_advance(t, 1);
        hx_string name = hx_go_take_word(t);
        if (!name.size)
            continue;
        t->saw_messages |= hx_string_is(name, "Messages");
        t->saw_response |= hx_string_is(name, "Response");
        t->saw_tools |= hx_string_is(name, "Tools");
        hx_buffer_append_byte(&brackets, '(');
        hx_buffer_append_text(&path, " or {})");
        /* Without that key, a subscript would find the dict's method. */
        if (hx_string_is(name, "Items"))
            hx_buffer_append_text(&path, ".get('items', go.absent)");
        else
            append_key(&path, name);
    }
    return GO_TEXT(t, "%s%s%s", hx_go_take_buffer(t, &brackets), subject, hx_go_take_buffer(t, &path));
}

static const char *join(go_translator *t, const char *const *items, size_t count, const char *between) {
    hx_buffer joined = {0};
    for (size_t i = 0; i < count; i++)
        hx_buffer_format(&joined, "%s%s", i ? between : "", items[i]);
    return hx_go_take_buffer(t, &joined);
}

static const char *call(go_translator *t, hx_string name, const char *const *arguments, size_t count) {
    /* The first argument stands after `open`, and the others after `middle`, with `between` them. */
    static const struct {
        const char *name;
        size_t least, most;
        const char *open, *middle, *between, *close;
    } functions[] = {
        {"and", 2, MOST_ARGUMENTS, "", " and ", " and ", ""},
        {"or", 2, MOST_ARGUMENTS, "", " or ", " or ", ""},
        {"and", 1, 1, "", "", "", ""},
        {"or", 1, 1, "", "", "", ""},
        {"not", 1, 1, "not ", "", "", ""},
        {"eq", 2, MOST_ARGUMENTS, "(", "|default('')) in [", ", ", "]"},
        {"ne", 2, 2, "(", "|default('')) != ", "", ""},
        {"lt", 2, 2, "", " < ", "", ""},
        {"le", 2, 2, "", " <= ", "", ""},
        {"gt", 2, 2, "", " > ", "", ""},
        {"ge", 2, 2, "", " >= ", "", ""},
        {"len", 1, 1, "", "|length", "", ""},
        {"index", 2, MOST_ARGUMENTS, "", "[", "][", "]"},
        {"slice", 2, 2, "", "[", "", ":]"},
        {"slice", 3, 3, "", "[", ":", "]"},
        {"json", 1, 1, "", "|tojson(separators=(',', ':'))", "", ""},
        {"print", 1, 1, "show(", "", "", ")"},
        {"print", 2, MOST_ARGUMENTS, "show(", ") + show(", ") + show(", ")"},
    };
    for (size_t i = 0; i < HX_COUNT(functions); i++)
        if (hx_string_is(name, functions[i].name) && count >= functions[i].least && count <= functions[i].most)
            return GO_TEXT(t, "(%s%s%s%s%s)", functions[i].open, arguments[0], functions[i].middle,
                           join(t, arguments + 1, count - 1, functions[i].between), functions[i].close);
    if (hx_string_is(name, "currentDate"))
        return "strftime_now('%Y-%m-%d')";
    return GO_TEXT(t, "raise_exception('the Ollama template calls %.*s, which Hearth lacks')", HX_QUOTE(name));
}

static const char *read_operand(go_translator *t) {
    char first = hx_go_peek(t);
    if (first == '"')
        return read_string(t);
    if (hx_go_take(t, "`")) {
        const char *text = hx_go_quote(t, hx_go_take_until(t, "`"));
        hx_go_advance(t, 1);
        return text;
    }
    if (hx_go_take(t, "(")) {
        const char *inner = hx_go_read_pipeline(t);
        return hx_go_take(t, ")") ? read_fields(t, inner) : hx_go_fail(t, "a bracket is not closed");
    }
    if (first == '.' || first == '$')
        return read_fields(
            t, GO_TEXT(t, "go.v%zu", hx_go_look_up(t, first == '$' ? hx_go_take_variable_name(t) : hx_string_of("."))));
    bool is_negative = hx_go_take(t, "-");
    hx_string word = hx_go_take_word(t);
    if (!word.size)
        return hx_go_fail(t, "it has a value that is not understood");
    if (go_is_in(word.data[0], "0123456789") || hx_string_is(word, "true") || hx_string_is(word, "false"))
        return GO_TEXT(t, "(%s%.*s)", is_negative ? "-" : "", HX_QUOTE(word));
    return hx_string_is(word, "nil") ? "none" : call(t, word, NULL, 0);
}

/* `piped`, unless NULL, is the last argument. */
static const char *read_command(go_translator *t, const char *piped) {
    hx_go_skip_spaces(t);
    hx_string before = t->rest, name = hx_go_take_word(t);
    if (!name.size || go_is_in(name.data[0], "0123456789") || hx_string_is(name, "true") ||
        hx_string_is(name, "false")) {
        t->rest = before;
        return read_operand(t);
    }
    const char *arguments[MOST_ARGUMENTS + 1];
    size_t count = 0;
    for (hx_go_skip_spaces(t);
         t->rest.size && !go_is_in(hx_go_peek(t), "|)}") && !hx_string_starts_with(t->rest, "-}}");
         hx_go_skip_spaces(t)) {
        if (count == MOST_ARGUMENTS)
            return hx_go_fail(t, "a function has too many arguments");
        arguments[count++] = read_operand(t);
    }
    if (piped)
        arguments[count++] = piped;
    return call(t, name, arguments, count);
}

const char *hx_go_read_pipeline(go_translator *t) {
    size_t depth = t->depth;
    const char *value = NULL;
    do
        value = ++t->depth > GO_MOST_DEPTH ? hx_go_fail(t, "it nests too deeply") : read_command(t, value);
    while (hx_go_take(t, "|"));
    t->depth = depth;
    return value;
}
