/* What may follow `is`. */
#include "text/jinja/builtins.h"

#include "text/jinja/operators.h"
#include "text/jinja/print.h"

#define KIND(name) (1 << JINJA_##name)

enum {
    INTEGERS = KIND(INTEGER) | KIND(HUGE_INTEGER),
    /* Jinja's undefined has a length, items and a call, though the last two fail. */
    SEQUENCES = KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(RANGE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(DICT_KEYS) | KIND(DICT_VALUES) | KIND(DICT_ITEMS) | KIND(GENERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(MACRO) | KIND(FUNCTION)
};

static jinja_value is_of_kinds(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    return jinja_boolean(call->variant & (1 << call->subject.kind));
}

static jinja_value is_constant(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    return jinja_boolean(call->subject.kind == JINJA_BOOLEAN && call->subject.integer == call->variant);
}

static jinja_value is_escaped(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    return jinja_boolean(call->subject.flavour == JINJA_MARKUP);
}

static jinja_value is_same(hx_jinja *jinja, const jinja_call *call) {
    jinja_value subject = call->subject, other = call->arguments[0];
    bool is_shared = !jinja_is_collection(subject) || (subject.block == other.block && subject.start == other.start);
    return jinja_boolean(subject.kind == other.kind && subject.kind != JINJA_UNDEFINED && is_shared &&
                         hx_jinja_equal(jinja, subject, other));
}

static jinja_value compares(hx_jinja *jinja, const jinja_call *call) {
    return jinja_boolean(hx_jinja_compare(jinja, (jinja_operator)call->variant, call->subject, call->arguments[0]));
}

static jinja_value has_remainder(hx_jinja *jinja, const jinja_call *call) {
    jinja_value divisor = jinja_given_or(call->arguments[0], jinja_integer(2));
    jinja_value remainder = hx_jinja_calculate(jinja, JINJA_MODULO, call->subject, divisor);
    return jinja_boolean(hx_jinja_equal(jinja, remainder, jinja_integer(call->variant)));
}

static jinja_value is_of_class(hx_jinja *jinja, const jinja_call *call) {
    return jinja_boolean(hx_jinja_is_of_class(jinja, hx_jinja_print(jinja, call->subject), (jinja_class)call->variant));
}

const jinja_builtin *hx_jinja_find_test(hx_string name) {
    static const jinja_builtin tests[] = {
        {"defined", "", is_of_kinds, ~KIND(UNDEFINED)},
        {"undefined", "", is_of_kinds, KIND(UNDEFINED)},
        {"none", "", is_of_kinds, KIND(NONE)},
        {"boolean", "", is_of_kinds, KIND(BOOLEAN)},
        {"integer", "", is_of_kinds, INTEGERS},
        {"float", "", is_of_kinds, KIND(FLOAT)},
        {"number", "", is_of_kinds, KIND(BOOLEAN) | INTEGERS | KIND(FLOAT)},
        {"string", "", is_of_kinds, KIND(STRING)},
        {"mapping", "", is_of_kinds, KIND(DICT)},
        {"sequence", "", is_of_kinds, SEQUENCES},
        {"iterable", "", is_of_kinds, ITERABLES},
        {"callable", "", is_of_kinds, CALLABLES},
        {"true", "", is_constant, true},
        {"false", "", is_constant, false},
        {"escaped", "", is_escaped, 0},
        {"sameas", "other", is_same, 0},
        {"in", "seq", compares, JINJA_IN},
        {"==", "other", compares, JINJA_EQUAL},
        {"eq", "other", compares, JINJA_EQUAL},
        {"equalto", "other", compares, JINJA_EQUAL},
        {"!=", "other", compares, JINJA_NOT_EQUAL},
        {"ne", "other", compares, JINJA_NOT_EQUAL},
        {"<", "other", compares, JINJA_LESS},
        {"lt", "other", compares, JINJA_LESS},
        {"lessthan", "other", compares, JINJA_LESS},
        {"<=", "other", compares, JINJA_LESS_OR_EQUAL},
        {"le", "other", compares, JINJA_LESS_OR_EQUAL},
        {">", "other", compares, JINJA_GREATER},
        {"gt", "other", compares, JINJA_GREATER},
        {"greaterthan", "other", compares, JINJA_GREATER},
        {">=", "other", compares, JINJA_GREATER_OR_EQUAL},
        {"ge", "other", compares, JINJA_GREATER_OR_EQUAL},
        {"even", "", has_remainder, 0},
        {"odd", "", has_remainder, 1},
        {"divisibleby", "num", has_remainder, 0},
        {"lower", "", is_of_class, JINJA_LOWER_CASE},
        {"upper", "", is_of_class, JINJA_UPPER_CASE},
    };
    return JINJA_FIND_BUILTIN(tests, name);
}
