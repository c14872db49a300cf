/* Filters on text and on any value. */
#include "text/jinja/builtins.h"

#include "text/jinja/format.h"
#include "text/jinja/json.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

static jinja_value default_to(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    bool is_missing = call->subject.kind == JINJA_UNDEFINED ||
                      (hx_jinja_is_true(call->arguments[1]) && !hx_jinja_is_true(call->subject));
    return is_missing ? jinja_given_or(call->arguments[0], jinja_empty(JINJA_STRING)) : call->subject;
}

static jinja_value string(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_print(jinja, call->subject);
}

static jinja_value safe(hx_jinja *jinja, const jinja_call *call) {
    jinja_value markup = hx_jinja_print(jinja, call->subject);
    markup.flavour = JINJA_MARKUP;
    return markup;
}

static jinja_value escape(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_escape_html(jinja, call->subject);
}

/* Runs the string method of this name on the printed subject. */
static jinja_value as_method(hx_jinja *jinja, const jinja_call *call, const char *name, jinja_value argument) {
    jinja_arguments arguments = {hx_jinja_array(jinja, JINJA_TUPLE, &argument, 1), jinja_empty(JINJA_DICT)};
    return hx_jinja_run_builtin(jinja, hx_jinja_find_string_method(hx_string_of(name)),
                                hx_jinja_print(jinja, call->subject), &arguments);
}

static jinja_value trim(hx_jinja *jinja, const jinja_call *call) {
    return as_method(jinja, call, "strip", jinja_given_or(call->arguments[0], jinja_none()));
}

static jinja_value center(hx_jinja *jinja, const jinja_call *call) {
    return as_method(jinja, call, "center", jinja_given_or(call->arguments[0], jinja_integer(80)));
}

static jinja_value change_case(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_change_case(jinja, hx_jinja_print(jinja, call->subject), (jinja_case)call->variant);
}

static jinja_value replace(hx_jinja *jinja, const jinja_call *call) {
    jinja_value text = hx_jinja_print(jinja, call->subject), count = call->arguments[2];
    text.flavour = JINJA_ORDINARY;
    return hx_jinja_replace(jinja, text, hx_jinja_print(jinja, call->arguments[0]),
                            hx_jinja_print(jinja, call->arguments[1]),
                            jinja_is_set(count) ? hx_jinja_require_integer(jinja, count) : -1);
}

static jinja_value format(hx_jinja *jinja, const jinja_call *call) {
    const jinja_arguments *all = call->all;
    if (all->positional.size > 0 && all->keywords.size > 0)
        return JINJA_FAIL(jinja, "'format' takes arguments with names or without, not both");
    return hx_jinja_format_percent(jinja, hx_jinja_print(jinja, call->subject),
                                   all->keywords.size > 0 ? all->keywords : all->positional);
}

static jinja_value indent(hx_jinja *jinja, const jinja_call *call) {
    jinja_value text = hx_jinja_require_string(jinja, call->subject), indented = jinja_part(text, 0, 0);
    jinja_value indentation = hx_jinja_indentation(jinja, jinja_given_or(call->arguments[0], jinja_integer(4)));
    bool indents_first = hx_jinja_is_true(call->arguments[1]), indents_blank = hx_jinja_is_true(call->arguments[2]);
    hx_jinja_append_literal(jinja, &text, "\n");
    jinja_value lines = hx_jinja_split_lines(jinja, text, false);
    for (size_t i = 0; i < lines.size; i++) {
        if (i > 0)
            hx_jinja_append_literal(jinja, &indented, "\n");
        if (i == 0 ? indents_first : indents_blank || jinja_item(lines, i).size > 0)
            hx_jinja_append(jinja, &indented, indentation);
        hx_jinja_append(jinja, &indented, jinja_item(lines, i));
    }
    return indented;
}

static jinja_value truncate_text(hx_jinja *jinja, const jinja_call *call) {
    int64_t length = hx_jinja_integer_argument(jinja, call->arguments[0], 255);
    jinja_value end =
        hx_jinja_require_string(jinja, jinja_given_or(call->arguments[2], hx_jinja_literal(jinja, "...")));
    int64_t leeway = jinja_is_set(call->arguments[3]) ? hx_jinja_require_integer(jinja, call->arguments[3]) : 5;
    int64_t end_length = (int64_t)hx_jinja_length(jinja, end);
    if (length < end_length || leeway < 0)
        return JINJA_FAIL(jinja, "'truncate' needs a length that holds its end, and a leeway of 0 or more");
    if ((int64_t)hx_jinja_length(jinja, call->subject) - length <= leeway)
        return call->subject;
    jinja_value text = hx_jinja_require_string(jinja, call->subject);
    text = jinja_part(text, 0, hx_jinja_character_offset(jinja, text, length - end_length));
    size_t space = hx_jinja_search(jinja, text, hx_jinja_literal(jinja, " "), JINJA_RIGHT);
    if (space != SIZE_MAX && !hx_jinja_is_true(call->arguments[1]))
        text = jinja_part(text, 0, space);
    return hx_jinja_calculate(jinja, JINJA_ADD, text, end);
}

static jinja_value count_words(hx_jinja *jinja, const jinja_call *call) {
    jinja_value text = hx_jinja_print(jinja, call->subject);
    int64_t count = 0;
    bool was_in_word = false;
    for (size_t at = 0; at < text.size && jinja_ok(jinja);) {
        size_t start = at;
        bool is_in_word = hx_jinja_read_character(jinja_bytes(text), &at) == '_' ||
                          hx_jinja_is_of_class(jinja, jinja_part(text, start, at), JINJA_LETTERS_AND_NUMBERS);
        count += is_in_word && !was_in_word;
        was_in_word = is_in_word;
    }
    jinja_spend(jinja, text.size);
    return jinja_integer(count);
}

const jinja_builtin *hx_jinja_find_filter(hx_string name) {
    static const jinja_builtin filters[] = {
        {"default", "?default_value ?boolean", default_to, 0},
        {"d", "?default_value ?boolean", default_to, 0},
        {"string", "", string, 0},
        {"tojson", "?ensure_ascii ?indent ?separators ?sort_keys", hx_jinja_to_json, 0},
        {"safe", "", safe, 0},
        {"escape", "", escape, 0},
        {"e", "", escape, 0},
        {"trim", "?chars", trim, 0},
        {"center", "?width", center, 0},
        {"lower", "", change_case, JINJA_TO_LOWER},
        {"upper", "", change_case, JINJA_TO_UPPER},
        {"capitalize", "", change_case, JINJA_CAPITALIZE},
        {"title", "", change_case, JINJA_TITLE_AS_JINJA},
        {"replace", "old new ?count", replace, 0},
        {"format", "*", format, 0},
        {"indent", "?width ?first ?blank", indent, 0},
        {"truncate", "?length ?killwords ?end ?leeway", truncate_text, 0},
        {"wordcount", "", count_words, 0},
    };
    const jinja_builtin *filter = JINJA_FIND_BUILTIN(filters, name);
    if (!filter)
        filter = hx_jinja_find_list_filter(name);
    return filter ? filter : hx_jinja_find_number_filter(name);
}
