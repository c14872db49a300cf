/* The functions that every template can call. */
#include "text/jinja/builtins.h"

#include "text/jinja/evaluator.h"
#include "text/jinja/format.h"
#include "text/jinja/print.h"

enum { MAX_RANGE = 100000 }; /* as in Jinja's sandbox */

static jinja_value range(hx_jinja *jinja, const jinja_call *call) {
    bool has_start = jinja_is_given(call->arguments[1]);
    int64_t next = has_start ? hx_jinja_require_integer(jinja, call->arguments[0]) : 0;
    int64_t stop = hx_jinja_require_integer(jinja, call->arguments[has_start]);
    int64_t step = hx_jinja_integer_argument(jinja, call->arguments[2], 1);
    if (step == 0)
        return JINJA_FAIL(jinja, "a range's step cannot be zero");
    jinja_value numbers = jinja_empty(JINJA_RANGE);
    while ((step > 0 ? next < stop : next > stop) && jinja_ok(jinja)) {
        if (numbers.size == MAX_RANGE)
            return JINJA_FAIL(jinja, "a range has more than %d items", MAX_RANGE);
        hx_jinja_push(jinja, &numbers, jinja_integer(next));
        if (__builtin_add_overflow(next, step, &next))
            break;
    }
    return numbers;
}

static void put_pairs(hx_jinja *jinja, jinja_value *dict, jinja_value pairs) {
    if (pairs.kind == JINJA_UNDEFINED)
        hx_jinja_cannot(jinja, "make a dict of", pairs);
    if (pairs.kind == JINJA_DICT)
        pairs = hx_jinja_dict_view(jinja, pairs, JINJA_DICT_ITEMS);
    pairs = hx_jinja_iterate(jinja, pairs);
    for (size_t i = 0; i < pairs.size && jinja_ok(jinja); i++) {
        jinja_value pair = hx_jinja_iterate(jinja, jinja_item(pairs, i));
        if (pair.size == 2)
            hx_jinja_put(jinja, dict, jinja_item(pair, 0), jinja_item(pair, 1));
        else
            JINJA_FAIL(jinja, "a dict is made of pairs");
    }
}

static jinja_value make_dict(hx_jinja *jinja, const jinja_call *call) {
    jinja_value positional = call->all->positional, dict = jinja_empty(JINJA_DICT);
    if (positional.size > 1)
        return JINJA_FAIL(jinja, "a dict or namespace is made from at most one argument without a name");
    if (positional.size == 1)
        put_pairs(jinja, &dict, jinja_item(positional, 0));
    put_pairs(jinja, &dict, call->all->keywords);
    return dict;
}

static jinja_value make_namespace(hx_jinja *jinja, const jinja_call *call) {
    jinja_value members = make_dict(jinja, call), namespace = hx_jinja_new_scope(jinja, jinja_none());
    for (size_t i = 0; i < members.size; i += 2)
        hx_jinja_set_member(jinja, namespace, jinja_item(members, i), jinja_item(members, i + 1));
    return namespace;
}

/* The subject is a tuple of the joiner's own: what it gives next, and its separator. */
static jinja_value call_joiner(hx_jinja *jinja, const jinja_call *call) {
    (void)jinja;
    jinja_value *slots = jinja_slots(call->subject), next = slots[0];
    slots[0] = slots[1];
    return next;
}

static jinja_value make_joiner(hx_jinja *jinja, const jinja_call *call) {
    static const jinja_builtin joiner = {"joiner", "", call_joiner, 0};
    jinja_value slots[] = {jinja_empty(JINJA_STRING),
                           jinja_given_or(call->arguments[0], hx_jinja_literal(jinja, ", "))};
    return hx_jinja_bind(jinja, &joiner, hx_jinja_with_slots(jinja, JINJA_TUPLE, slots, HX_COUNT(slots)));
}

static jinja_value raise_exception(hx_jinja *jinja, const jinja_call *call) {
    hx_string reason = jinja_bytes(hx_jinja_print(jinja, call->arguments[0]));
    return hx_jinja_stop(jinja, JINJA_RAISED, "%.*s", (int)reason.size, reason.data);
}

static jinja_value strftime_now(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_format_now(jinja, hx_jinja_require_string(jinja, call->arguments[0]));
}

const jinja_builtin *hx_jinja_find_function(hx_string name) {
    static const jinja_builtin functions[] = {
        {"range", "start ?stop ?step", range, 0},
        {"dict", "*", make_dict, 0},
        {"namespace", "*", make_namespace, 0},
        {"joiner", "?sep", make_joiner, 0},
        {"raise_exception", "message", raise_exception, 0},
        {"strftime_now", "format", strftime_now, 0},
    };
    return JINJA_FIND_BUILTIN(functions, name);
}
