#include "text/chat/go_template.h"

#include "base/memory.h"
#include "text/chat/go_translator.h"

enum { LARGEST_SOURCE = 1 << 17 };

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

/* ---- Actions ---- */

static bool take_keyword(go_translator *t, const char *keyword) {
    hx_go_skip_spaces(t);
    hx_string before = t->rest;
    if (hx_string_is(hx_go_take_word(t), keyword))
        return true;
    t->rest = before;
    return false;
}

static void close_action(go_translator *t) {
    if (hx_go_take(t, "-}}"))
        hx_go_skip_spaces(t);
    else if (!hx_go_take(t, "}}"))
        hx_go_fail(t, "an action does not end where it should");
}

static size_t declare(go_translator *t, hx_string name) {
    if (t->variable_count == GO_MOST_VARIABLES)
        hx_go_fail(t, "it has too many variables");
    else
        t->variables[t->variable_count++] = (go_variable){name, t->next_number};
    return t->next_number++;
}

typedef struct assignment {
    hx_string names[2];
    size_t count;
    bool declares;
    const char *value;
} assignment;

/* A pipeline, with any "$a :=", "$a =" or "$a, $b :=" before it, to the end of the action. */
static assignment read_assignment(go_translator *t) {
    assignment read = {0};
    hx_go_skip_spaces(t);
    hx_string before = t->rest;
    do {
        hx_go_skip_spaces(t);
        if (hx_go_peek(t) == '$')
            read.names[read.count++] = hx_go_take_variable_name(t);
    } while (read.count == 1 && hx_go_take(t, ","));
    read.declares = hx_go_take(t, ":=");
    if (!read.declares && !hx_go_take(t, "=")) {
        t->rest = before;
        read.count = 0;
    }
    read.value = hx_go_read_pipeline(t);
    close_action(t);
    return read;
}

static void set(go_translator *t, hx_string name, bool declares, const char *value) {
    hx_buffer_format(t->out, "{%% set go.v%zu = %s %%}", declares ? declare(t, name) : hx_go_look_up(t, name), value);
}

static void print(go_translator *t, const char *value) {
    if (!t->is_muted)
        hx_buffer_format(t->out, "{{ %s }}", value);
}

typedef enum list_end { END_OF_SOURCE, END_ACTION, ELSE_ACTION } list_end;
static list_end read_list(go_translator *t);
static bool read_branch(go_translator *t);

/* `outer` counts the variables that the other branch sees. */
static void read_bodies(go_translator *t, size_t outer, const char *closing) {
    list_end end = ++t->depth > GO_MOST_DEPTH ? END_OF_SOURCE : read_list(t);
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
        hx_go_fail(t, "a block has no end, or lies too deep");
    hx_buffer_append_text(t->out, closing);
    t->depth--;
}

static bool read_branch(go_translator *t) {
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

static void read_range(go_translator *t) {
    size_t outer = t->variable_count, list = t->next_number++;
    assignment items = read_assignment(t);
    const char *is_map = GO_TEXT(t, "go.v%zu is mapping", list),
               *item = GO_TEXT(t, "(item[1] if %s else item)", is_map);
    hx_buffer_format(t->out,
                     "{%% set go.v%zu = %s or [] %%}{%% for item in (go.v%zu|dictsort(true) if %s else go.v%zu) %%}",
                     list, items.value, list, is_map, list);
    if (items.count == 2)
        set(t, items.names[0], items.declares, GO_TEXT(t, "(item[0] if %s else loop.index0)", is_map));
    if (items.count)
        set(t, items.names[items.count - 1], items.declares, item);
    set(t, hx_string_of("."), true, item);
    read_bodies(t, outer, "{% endfor %}");
    t->variable_count = outer;
}

static void read_plain_action(go_translator *t) {
    bool saw_before = t->saw_response;
    t->saw_response = false;
    assignment action = read_assignment(t);
    if (action.count)
        set(t, action.names[0], action.declares, action.value);
    else
        print(t, GO_TEXT(t, "show(%s)", action.value));
    t->is_muted |= t->ends_at_response && t->saw_response;
    t->saw_response |= saw_before;
}

static void read_action(go_translator *t) {
    bool breaks = take_keyword(t, "break");
    if (breaks || take_keyword(t, "continue")) {
        hx_buffer_append_text(t->out, breaks ? "{% break %}" : "{% continue %}");
        close_action(t);
    } else if (hx_go_take(t, "/*")) {
        hx_go_take_until(t, "*/");
        hx_go_advance(t, 2);
        close_action(t);
    } else if (take_keyword(t, "define") || take_keyword(t, "template") || take_keyword(t, "block")) {
        hx_go_fail(t, "it has named templates");
    } else if (take_keyword(t, "range")) {
        read_range(t);
    } else if (!read_branch(t)) {
        read_plain_action(t);
    }
}

/* Stops inside an "else" action, and after an "end". */
static list_end read_list(go_translator *t) {
    while (t->rest.size) {
        hx_string text = hx_go_take_until(t, "{{");
        bool has_action = hx_go_advance(t, 2).size;
        bool trims = hx_go_peek(t) == '-' && t->rest.size > 1 && go_is_in(t->rest.data[1], " \t\r\n") &&
                     hx_go_advance(t, 1).size;
        while (trims && text.size && go_is_in(text.data[text.size - 1], " \t\r\n"))
            text.size--;
        if (text.size)
            print(t, hx_go_quote(t, text));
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

static void translate_body(go_translator *t, hx_string source, const char *root) {
    t->rest = source;
    t->variable_count = 0;
    set(t, hx_string_of("$"), true, root);
    set(t, hx_string_of("."), true, root);
    if (read_list(t) != END_OF_SOURCE)
        hx_go_fail(t, "it has an end or an else outside any block");
    if (!t->saw_messages && !t->saw_response)
        print(t, GO_TEXT(t, "%s.response", root));
}

static void translate(go_translator *t, hx_string source) {
    /* A first pass finds which of Ollama's two ways the template is written for. */
    size_t start = t->out->size;
    translate_body(t, source, "root");
    if (t->problem || t->out->failed)
        return;
    hx_buffer_cut(t->out, start);
    hx_buffer_append_text(t->out, prelude);
    if (t->saw_messages) {
        translate_body(t, source,
                       GO_TEXT(t, "dict(root, system=go.system|join('\\n\\n'), messages=go.all%s)",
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
    go_translator *t = hx_alloc(1, sizeof *t);
    if (!t)
        return hx_no_memory();
    t->out = jinja;
    if (source.size > LARGEST_SOURCE)
        hx_go_fail(t, "it is too long");
    else
        translate(t, source);
    hearth_error *error = t->out_of_memory ? hx_no_memory()
                          : t->problem     ? hx_error(HEARTH_UNSUPPORTED, "%s", t->problem)
                                           : hx_buffer_check(jinja);
    hx_arena_free(&t->arena);
    hx_free(t);
    return error;
}
