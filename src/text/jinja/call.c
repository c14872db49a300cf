/* Calls of macros, functions and recursive loops. */
#include "text/jinja/evaluator.h"

#include "text/jinja/strings.h"

static void add_keyword(hx_jinja *jinja, jinja_value *keywords, jinja_value name, jinja_value value) {
    name = hx_jinja_require_string(jinja, name);
    if (hx_jinja_find(jinja, *keywords, name))
        JINJA_FAIL(jinja, "the argument '%.*s' is given twice", HX_QUOTE(jinja_bytes(name)));
    hx_jinja_put(jinja, keywords, name, value);
}

static void add_keywords(hx_jinja *jinja, jinja_value *keywords, jinja_value dict) {
    if (dict.kind != JINJA_DICT)
        hx_jinja_cannot(jinja, "take named arguments from", dict);
    for (size_t i = 0; i < dict.size && jinja_ok(jinja); i += 2)
        add_keyword(jinja, keywords, jinja_item(dict, i), jinja_item(dict, i + 1));
}

jinja_arguments hx_jinja_evaluate_arguments(hx_jinja *jinja, const jinja_node *items) {
    jinja_arguments arguments = {jinja_empty(JINJA_TUPLE), jinja_empty(JINJA_DICT)};
    for (const jinja_node *item = items; item; item = item->next) {
        if (item->kind == JINJA_NODE_KEYWORD)
            add_keyword(jinja, &arguments.keywords, item->value, hx_jinja_evaluate(jinja, item->right));
        else if (item->kind == JINJA_NODE_SPREAD_KEYWORDS)
            add_keywords(jinja, &arguments.keywords, hx_jinja_evaluate(jinja, item->right));
        else if (item->kind == JINJA_NODE_SPREAD)
            hx_jinja_push_all(jinja, &arguments.positional,
                              hx_jinja_iterate(jinja, hx_jinja_evaluate(jinja, item->right)));
        else
            hx_jinja_push(jinja, &arguments.positional, hx_jinja_evaluate(jinja, item));
    }
    return arguments;
}

/* Gives the value of a keyword, and leaves the other keywords. */
static bool take_keyword(hx_jinja *jinja, jinja_value *keywords, jinja_value name, jinja_value *value) {
    const jinja_value *place = hx_jinja_find(jinja, *keywords, name);
    if (!place)
        return false;
    *value = *place;
    size_t index = (size_t)(place - keywords->block->items) - keywords->start;
    jinja_value rest = jinja_empty(JINJA_DICT);
    hx_jinja_push_all(jinja, &rest, jinja_part(*keywords, 0, index - 1));
    hx_jinja_push_all(jinja, &rest, jinja_part(*keywords, index + 1, keywords->size));
    *keywords = rest;
    return true;
}

/* Leaves in `arguments` those that no parameter took. */
static void define_parameters(hx_jinja *jinja, const jinja_node *macro, jinja_value scope, jinja_arguments *arguments) {
    for (const jinja_node *parameter = macro->items; parameter && jinja_ok(jinja); parameter = parameter->next) {
        jinja_value value = hx_jinja_missing(parameter->value);
        if (arguments->positional.size > 0) {
            value = jinja_item(arguments->positional, 0);
            arguments->positional = jinja_part(arguments->positional, 1, arguments->positional.size);
        } else if (!take_keyword(jinja, &arguments->keywords, parameter->value, &value) && parameter->right) {
            value = hx_jinja_evaluate_in(jinja, parameter->right, scope);
        }
        hx_jinja_define(jinja, scope, parameter->value, value);
    }
}

/* A parameter of the same name wins. */
static void define_special(hx_jinja *jinja, jinja_value scope, jinja_value name, jinja_value value) {
    if (jinja_ok(jinja) && !hx_jinja_find(jinja, jinja_slots(scope)[JINJA_SLOT_CONTENT], name))
        hx_jinja_define(jinja, scope, name, value);
}

static void define_leftovers(hx_jinja *jinja, const jinja_node *macro, jinja_value scope, jinja_arguments *arguments) {
    hx_string name = jinja_bytes(macro->value);
    if (macro->uses & JINJA_USES_CALLER) {
        jinja_value key = hx_jinja_literal(jinja, "caller"), caller = hx_jinja_missing(key);
        take_keyword(jinja, &arguments->keywords, key, &caller);
        define_special(jinja, scope, key, caller);
    }
    if (macro->uses & JINJA_USES_KWARGS)
        define_special(jinja, scope, hx_jinja_literal(jinja, "kwargs"), arguments->keywords);
    else if (arguments->keywords.size > 0)
        JINJA_FAIL(jinja, "the macro '%.*s' takes no argument '%.*s'", HX_QUOTE(name),
                   HX_QUOTE(jinja_bytes(jinja_item(arguments->keywords, 0))));
    if (macro->uses & JINJA_USES_VARARGS)
        define_special(jinja, scope, hx_jinja_literal(jinja, "varargs"), arguments->positional);
    else if (arguments->positional.size > 0)
        JINJA_FAIL(jinja, "the macro '%.*s' is given too many arguments", HX_QUOTE(name));
}

static jinja_value call_macro(hx_jinja *jinja, jinja_value macro, jinja_arguments *arguments) {
    jinja_value outer = macro;
    outer.kind = JINJA_NAMESPACE;
    jinja_value scope = hx_jinja_new_scope(jinja, outer);
    define_parameters(jinja, macro.node, scope, arguments);
    define_leftovers(jinja, macro.node, scope, arguments);
    return hx_jinja_capture(jinja, macro.node->body, scope);
}

jinja_value hx_jinja_call(hx_jinja *jinja, jinja_value callee, jinja_arguments arguments) {
    if (callee.kind == JINJA_FUNCTION)
        return hx_jinja_run_builtin(jinja, callee.builtin, jinja_slots(callee)[JINJA_SLOT_CONTENT], &arguments);
    if (callee.kind == JINJA_MACRO) {
        unsigned line = jinja->line;
        jinja_value text = call_macro(jinja, callee, &arguments);
        jinja->line = line;
        return text;
    }
    if (callee.kind == JINJA_LOOP && callee.node->is_recursive && arguments.positional.size == 1)
        return hx_jinja_recurse(jinja, callee, jinja_item(arguments.positional, 0));
    return hx_jinja_cannot(jinja, "call", callee);
}
