/* The methods of dicts, lists and tuples. */
#include "text/jinja/builtins.h"

#include "text/jinja/operators.h"

static jinja_value get(hx_jinja *jinja, const jinja_call *call) {
    hx_jinja_require_hashable(jinja, call->arguments[0]);
    const jinja_value *value = hx_jinja_find(jinja, call->subject, call->arguments[0]);
    return value ? *value : jinja_given_or(call->arguments[1], jinja_none());
}

static jinja_value view(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_dict_view(jinja, call->subject, (jinja_kind)call->variant);
}

/* Nothing can change either, so the original serves. */
static jinja_value copy(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    return call->subject;
}

static jinja_value count_item(hx_jinja *jinja, const jinja_call *call) {
    int64_t count = 0;
    for (size_t i = 0; i < call->subject.size; i++)
        count += hx_jinja_equal(jinja, jinja_item(call->subject, i), call->arguments[0]);
    return jinja_integer(count);
}

static jinja_value index_of_item(hx_jinja *jinja, const jinja_call *call) {
    for (size_t i = 0; i < call->subject.size; i++)
        if (hx_jinja_equal(jinja, jinja_item(call->subject, i), call->arguments[0]))
            return jinja_integer((int64_t)i);
    return JINJA_FAIL(jinja, "'index' does not find the item");
}

static const jinja_builtin dict_methods[] = {
    {"get", "key ?default", get, 0},
    {"keys", "", view, JINJA_DICT_KEYS},
    {"values", "", view, JINJA_DICT_VALUES},
    {"items", "", view, JINJA_DICT_ITEMS},
    {"copy", "", copy, 0},
    {.name = "clear"},
    {.name = "pop"},
    {.name = "popitem"},
    {.name = "setdefault"},
    {.name = "update"},
};

static const jinja_builtin array_methods[] = {
    {"count", "value", count_item, 0},
    {"index", "value", index_of_item, 0},
};

static const jinja_builtin list_methods[] = {
    {"copy", "", copy, 0}, {.name = "append"}, {.name = "clear"},   {.name = "extend"}, {.name = "insert"},
    {.name = "pop"},       {.name = "remove"}, {.name = "reverse"}, {.name = "sort"},
};

const jinja_builtin *hx_jinja_find_method(jinja_value subject, hx_string name) {
    if (subject.kind == JINJA_STRING)
        return hx_jinja_find_string_method(name);
    if (subject.kind == JINJA_DICT)
        return JINJA_FIND_BUILTIN(dict_methods, name);
    const jinja_builtin *method = jinja_is_array(subject) ? JINJA_FIND_BUILTIN(array_methods, name) : NULL;
    return !method && subject.kind == JINJA_LIST ? JINJA_FIND_BUILTIN(list_methods, name) : method;
}
