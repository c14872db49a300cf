/* Every Go variable, the dot included, becomes a numbered member of the namespace `go`, so that Jinja's own scopes play
 * no part. A field such as .ToolCalls becomes the key "tool_calls", so OpenAI's forms serve as they are. */
#include "text/chat/go_template.h"

#include <string.h>

#include "base/arena.h"
#include "base/memory.h"

enum { LARGEST_SOURCE = 1 << 17, MOST_DEPTH = 32, MOST_VARIABLES = 256, MOST_ARGUMENTS = 16 };

/* Ollama joins neighbours of one role, and all the system messages. Adding '' fails for content that needs repair. */
static const char prelude[] =
    "{% macro show(x) %}{{ x if x is string or x is not defined else x|tojson(separators=(',', ':')) }}{% endmacro %}"
    "{% set go = namespace(all=[], system=[], turn={}, turns=[]) %}"
    "{% for m in messages %}{% set text = m.content + '' %}"
    "{% if m.role == 'system' %}{% set go.system = go.system + [text] %}{% endif %}"
    "{% if go.all and go.all[-1].role == m.role and m.role != 'tool' %}"
    "{% set go.all = go.all[:-1] + [dict(go.all[-1], content=go.all[-1].content + '\\n\\n' + text)] %}"
    "{% else %}{% set go.all = go.all + [m] %}{% endif %}{% endfor %}"
    "{% set root = dict(system='', prompt='', response='', think_level='', think=enable_thinking|default(false), "
    "is_think_set=enable_thinking is defined) %}";

/* A template without .Messages runs once for each turn. */
static const char split_into_turns[] =
    "{% for m in go.all %}"
    "{% if (m.role == 'system' and go.turn.prompt) or (m.role in ['system', 'user'] and go.turn.response) %}"
    "{% set go.turns = go.turns + [go.turn] %}{% set go.turn = {} %}{% endif %}"
    "{% if m.role == 'system' %}{% set go.turn = dict(go.turn, system=m.content) %}"
    "{% elif m.role == 'user' %}{% set go.turn = dict(go.turn, prompt=m.content) %}"
    "{% elif m.role == 'assistant' %}{% set go.turn = dict(go.turn, response=m.content) %}{% endif %}{% endfor %}";

typedef struct variable {
    hx_string name; /* "." or "$name" */
    size_t number;
} variable;

typedef struct translator {
    hx_string rest;
    hx_buffer *out;
    hx_arena arena;
    const char *problem; /* the first; `rest` is then empty */
    bool out_of_memory;
    variable variables[MOST_VARIABLES]; /* those in scope */
    size_t variable_count, next_number, depth;
    bool ends_at_response, is_muted; /* the last turn is cut after its .Response */
    bool saw_messages, saw_response, saw_tools;
} translator;

static const char *fail(translator *t, const char *problem) {
    t->problem = t->problem ? t->problem : problem;
    t->rest.size = 0;
    return "";
}

static const char *made(translator *t, const char *text) {
    t->out_of_memory |= !text;
    return text ? text : fail(t, "");
}
#define TEXT(t, ...) made(t, hx_arena_format(&(t)->arena, __VA_ARGS__))

static const char *take_buffer(translator *t, hx_buffer *buffer) {
    const char *text = buffer->failed ? made(t, NULL) : TEXT(t, "%s", hx_buffer_text(buffer));
    hx_buffer_free(buffer);
    return text;
}

/* ---- Reading ---- */

static bool is_in(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_capital(char c) {
    return c >= 'A' && c <= 'Z';
}

static char peek(const translator *t) {
    return (char)(t->rest.size ? t->rest.data[0] : 0);
}

static hx_string advance(translator *t, size_t count) {
    hx_string taken = {t->rest.data, HX_MIN(count, t->rest.size)};
    t->rest = (hx_string){t->rest.data + taken.size, t->rest.size - taken.size};
    return taken;
}

static void skip_spaces(translator *t) {
    while (is_in(peek(t), " \t\r\n"))
        advance(t, 1);
}

static bool take(translator *t, const char *text) {
    skip_spaces(t);
    return hx_string_starts_with(t->rest, text) && advance(t, strlen(text)).size;
}

static hx_string take_word(translator *t) {
    size_t size = 0;
    while (size < t->rest.size &&
           (is_capital(t->rest.data[size]) || is_in(t->rest.data[size], "abcdefghijklmnopqrstuvwxyz0123456789_")))
        size++;
    return advance(t, size);
}

static bool take_keyword(translator *t, const char *keyword) {
    skip_spaces(t);
    hx_string before = t->rest;
    if (hx_string_is(take_word(t), keyword))
        return true;
    t->rest = before;
    return false;
}

static hx_string take_until(translator *t, const char *end) {
    return advance(t, hx_string_find(t->rest, hx_string_of(end)));
}

static hx_string take_variable_name(translator *t) {
    hx_string name = advance(t, 1);
    name.size += take_word(t).size;
    return name;
}

static void close_action(translator *t) {
    if (take(t, "-}}"))
        skip_spaces(t);
    else if (!take(t, "}}"))
        fail(t, "an action does not end where it should");
}

/* ---- Expressions ---- */

static size_t declare(translator *t, hx_string name) {
    if (t->variable_count == MOST_VARIABLES)
        fail(t, "it has too many variables");
    else
        t->variables[t->variable_count++] = (variable){name, t->next_number};
    return t->next_number++;
}

static size_t look_up(translator *t, hx_string name) {
    for (size_t i = t->variable_count; i-- > 0;)
        if (hx_string_equal(t->variables[i].name, name))
            return t->variables[i].number;
    fail(t, "it uses a variable that it does not declare");
    return 0;
}

static const char *quote(translator *t, hx_string text) {
    hx_buffer quoted = {0};
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (is_in(byte, "\\'\r\n"))
            hx_buffer_append_byte(&quoted, '\\');
        hx_buffer_append_byte(&quoted, (char)(byte == '\r' ? 'r' : byte == '\n' ? 'n' : byte));
    }
    return TEXT(t, "'%s'", take_buffer(t, &quoted));
}

/* Go's escapes are Jinja's too. */
static const char *read_string(translator *t) {
    size_t size = 1;
    while (size < t->rest.size && t->rest.data[size] != '"')
        size += t->rest.data[size] == '\\' ? 2 : 1;
    hx_string literal = advance(t, size + 1);
    return TEXT(t, "%.*s", (int)literal.size, literal.data);
}

static const char *read_fields(translator *t, const char *subject) {
    hx_buffer path = {0};
    while (peek(t) == '.') {
        advance(t, 1);
        hx_string name = take_word(t);
        t->saw_messages |= hx_string_is(name, "Messages");
        t->saw_response |= hx_string_is(name, "Response");
        t->saw_tools |= hx_string_is(name, "Tools");
        for (size_t i = 0; i < name.size; i++) {
            bool starts_word = i && is_capital(name.data[i]) && !is_capital(name.data[i - 1]);
            hx_buffer_format(&path, "%s%c%s",
                             !i            ? "['"
                             : starts_word ? "_"
                                           : "",
                             is_capital(name.data[i]) ? name.data[i] | 0x20 : name.data[i],
                             i + 1 == name.size ? "']" : "");
        }
    }
    return TEXT(t, "%s%s", subject, take_buffer(t, &path));
}

static const char *join(translator *t, const char *const *items, size_t count, const char *between) {
    hx_buffer joined = {0};
    for (size_t i = 0; i < count; i++)
        hx_buffer_format(&joined, "%s%s", i ? between : "", items[i]);
    return take_buffer(t, &joined);
}

static const char *call(translator *t, hx_string name, const char *const *arguments, size_t count) {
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
            return TEXT(t, "(%s%s%s%s%s)", functions[i].open, arguments[0], functions[i].middle,
                        join(t, arguments + 1, count - 1, functions[i].between), functions[i].close);
    if (hx_string_is(name, "currentDate"))
        return "strftime_now('%Y-%m-%d')";
    return TEXT(t, "raise_exception('the Ollama template calls %.*s, which Hearth lacks')", HX_QUOTE(name));
}

static const char *read_pipeline(translator *t);

static const char *read_operand(translator *t) {
    char first = peek(t);
    if (first == '"')
        return read_string(t);
    if (take(t, "`")) {
        const char *text = quote(t, take_until(t, "`"));
        advance(t, 1);
        return text;
    }
    if (take(t, "(")) {
        const char *inner = read_pipeline(t);
        return take(t, ")") ? read_fields(t, inner) : fail(t, "a bracket is not closed");
    }
    if (first == '.' || first == '$')
        return read_fields(t, TEXT(t, "go.v%zu", look_up(t, first == '$' ? take_variable_name(t) : hx_string_of("."))));
    bool is_negative = take(t, "-");
    hx_string word = take_word(t);
    if (!word.size)
        return fail(t, "it has a value that is not understood");
    if (is_in(word.data[0], "0123456789") || hx_string_is(word, "true") || hx_string_is(word, "false"))
        return TEXT(t, "(%s%.*s)", is_negative ? "-" : "", HX_QUOTE(word));
    return hx_string_is(word, "nil") ? "none" : call(t, word, NULL, 0);
}

/* `piped`, unless NULL, is the last argument. */
static const char *read_command(translator *t, const char *piped) {
    skip_spaces(t);
    hx_string before = t->rest, name = take_word(t);
    if (!name.size || is_in(name.data[0], "0123456789") || hx_string_is(name, "true") || hx_string_is(name, "false")) {
        t->rest = before;
        return read_operand(t);
    }
    const char *arguments[MOST_ARGUMENTS + 1];
    size_t count = 0;
    for (skip_spaces(t); t->rest.size && !is_in(peek(t), "|)}") && !hx_string_starts_with(t->rest, "-}}");
         skip_spaces(t)) {
        if (count == MOST_ARGUMENTS)
            return fail(t, "a function has too many arguments");
        arguments[count++] = read_operand(t);
    }
    if (piped)
        arguments[count++] = piped;
    return call(t, name, arguments, count);
}

static const char *read_pipeline(translator *t) {
    size_t depth = t->depth;
    const char *value = NULL;
    do
        value = ++t->depth > MOST_DEPTH ? fail(t, "it nests too deeply") : read_command(t, value);
    while (take(t, "|"));
    t->depth = depth;
    return value;
}

/* ---- Actions ---- */

typedef struct assignment {
    hx_string names[2];
    size_t count;
    bool declares;
    const char *value;
} assignment;

/* A pipeline, with any "$a :=", "$a =" or "$a, $b :=" before it, to the end of the action. */
static assignment read_assignment(translator *t) {
    assignment read = {0};
    skip_spaces(t);
    hx_string before = t->rest;
    do {
        skip_spaces(t);
        if (peek(t) == '$')
            read.names[read.count++] = take_variable_name(t);
    } while (read.count == 1 && take(t, ","));
    read.declares = take(t, ":=");
    if (!read.declares && !take(t, "=")) {
        t->rest = before;
        read.count = 0;
    }
    read.value = read_pipeline(t);
    close_action(t);
    return read;
}

static void set(translator *t, hx_string name, bool declares, const char *value) {
    hx_buffer_format(t->out, "{%% set go.v%zu = %s %%}", declares ? declare(t, name) : look_up(t, name), value);
}

static void print(translator *t, const char *value) {
    if (!t->is_muted)
        hx_buffer_format(t->out, "{{ %s }}", value);
}

typedef enum list_end { END_OF_SOURCE, END_ACTION, ELSE_ACTION } list_end;
static list_end read_list(translator *t);
static bool read_branch(translator *t);

/* `outer` counts the variables that the other branch sees. */
static void read_bodies(translator *t, size_t outer, const char *closing) {
    list_end end = ++t->depth > MOST_DEPTH ? END_OF_SOURCE : read_list(t);
    t->variable_count = outer;
    if (end == ELSE_ACTION) {
        hx_buffer_append_text(t->out, "{% else %}");
        end = END_ACTION;
        if (!read_branch(t)) {
            close_action(t);
            end = read_list(t);
        }
    }
    if (end != END_ACTION)
        fail(t, "a block has no end, or lies too deep");
    hx_buffer_append_text(t->out, closing);
    t->depth--;
}

static bool read_branch(translator *t) {
    bool moves_dot = take_keyword(t, "with");
    if (!moves_dot && !take_keyword(t, "if"))
        return false;
    size_t outer = t->variable_count;
    assignment condition = read_assignment(t);
    hx_buffer_format(t->out, "{%% set go.test = %s %%}", condition.value);
    if (condition.count)
        set(t, condition.names[0], condition.declares, "go.test");
    hx_buffer_append_text(t->out, "{% if go.test %}");
    size_t in_both = t->variable_count;
    if (moves_dot)
        set(t, hx_string_of("."), true, "go.test");
    read_bodies(t, in_both, "{% endif %}");
    t->variable_count = outer;
    return true;
}

static void read_range(translator *t) {
    size_t outer = t->variable_count, list = t->next_number++;
    assignment items = read_assignment(t);
    const char *is_map = TEXT(t, "go.v%zu is mapping", list), *item = TEXT(t, "(item[1] if %s else item)", is_map);
    hx_buffer_format(t->out,
                     "{%% set go.v%zu = %s or [] %%}{%% for item in (go.v%zu|dictsort(true) if %s else go.v%zu) %%}",
                     list, items.value, list, is_map, list);
    if (items.count == 2)
        set(t, items.names[0], items.declares, TEXT(t, "(item[0] if %s else loop.index0)", is_map));
    if (items.count)
        set(t, items.names[items.count - 1], items.declares, item);
    set(t, hx_string_of("."), true, item);
    read_bodies(t, outer, "{% endfor %}");
    t->variable_count = outer;
}

static void read_plain_action(translator *t) {
    bool saw_before = t->saw_response;
    t->saw_response = false;
    assignment action = read_assignment(t);
    if (action.count)
        set(t, action.names[0], action.declares, action.value);
    else
        print(t, TEXT(t, "show(%s)", action.value));
    t->is_muted |= t->ends_at_response && t->saw_response;
    t->saw_response |= saw_before;
}

static void read_action(translator *t) {
    bool breaks = take_keyword(t, "break");
    if (breaks || take_keyword(t, "continue")) {
        hx_buffer_append_text(t->out, breaks ? "{% break %}" : "{% continue %}");
        close_action(t);
    } else if (take(t, "/*")) {
        take_until(t, "*/");
        advance(t, 2);
        close_action(t);
    } else if (take_keyword(t, "define") || take_keyword(t, "template") || take_keyword(t, "block")) {
        fail(t, "it has named templates");
    } else if (take_keyword(t, "range")) {
        read_range(t);
    } else if (!read_branch(t)) {
        read_plain_action(t);
    }
}

/* Stops inside an "else" action, and after an "end". */
static list_end read_list(translator *t) {
    while (t->rest.size) {
        hx_string text = take_until(t, "{{");
        bool has_action = advance(t, 2).size;
        bool trims = peek(t) == '-' && t->rest.size > 1 && is_in(t->rest.data[1], " \t\r\n") && advance(t, 1).size;
        while (trims && text.size && is_in(text.data[text.size - 1], " \t\r\n"))
            text.size--;
        if (text.size)
            print(t, quote(t, text));
        if (take_keyword(t, "else"))
            return ELSE_ACTION;
        if (take_keyword(t, "end")) {
            close_action(t);
            return END_ACTION;
        }
        if (has_action)
            read_action(t);
    }
    return END_OF_SOURCE;
}

/* ---- Templates ---- */

static void translate_body(translator *t, hx_string source, const char *root) {
    t->rest = source;
    t->variable_count = 0;
    set(t, hx_string_of("$"), true, root);
    set(t, hx_string_of("."), true, root);
    if (read_list(t) != END_OF_SOURCE)
        fail(t, "it has an end or an else outside any block");
    if (!t->saw_messages && !t->saw_response)
        print(t, TEXT(t, "%s.response", root));
}

static void translate(translator *t, hx_string source) {
    /* A first pass finds which of Ollama's two ways the template is written for. */
    size_t start = t->out->size;
    translate_body(t, source, "root");
    if (t->problem || t->out->failed)
        return;
    hx_buffer_cut(t->out, start);
    hx_buffer_append_text(t->out, prelude);
    if (t->saw_messages) {
        translate_body(t, source,
                       TEXT(t, "dict(root, system=go.system|join('\\n\\n'), messages=go.all%s)",
                            t->saw_tools ? ", tools=tools or []" : ""));
        return;
    }
    hx_buffer_format(t->out, "%s{%% for turn in go.turns %%}", split_into_turns);
    translate_body(t, source, "dict(root, **turn)");
    hx_buffer_append_text(t->out, "{% endfor %}");
    t->ends_at_response = true;
    translate_body(t, source, "dict(root, **go.turn)");
}

hearth_error *hx_go_template_translate(hx_string source, hx_buffer *jinja) {
    translator *t = hx_alloc(1, sizeof *t);
    if (!t)
        return hx_no_memory();
    t->out = jinja;
    if (source.size > LARGEST_SOURCE)
        fail(t, "it is too long");
    else
        translate(t, source);
    hearth_error *error = t->out_of_memory ? hx_no_memory()
                          : t->problem     ? hx_error(HEARTH_UNSUPPORTED, "%s", t->problem)
                                           : hx_buffer_check(jinja);
    hx_arena_free(&t->arena);
    hx_free(t);
    return error;
}
