/* Filters on lists, dicts and whatever else can be iterated. Where Jinja gives a generator so do these, since one is
 * true even when empty and has no length; but they do their work at once. */
#include "text/jinja/builtins.h"

#include "base/number.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

enum { SELECT = 0, REJECT = 1, BY_ATTRIBUTE = 2 };

/* The keys that an attribute such as "function.name" or "calls.0" stands for; none if it is not set. */
static jinja_value path_of(hx_jinja *jinja, jinja_value attribute) {
    jinja_value path = jinja_empty(JINJA_LIST);
    if (attribute.kind != JINJA_STRING)
        return jinja_is_set(attribute) ? hx_jinja_array(jinja, JINJA_LIST, &attribute, 1) : path;
    jinja_value parts = hx_jinja_split(jinja, attribute, hx_jinja_literal(jinja, "."), -1, JINJA_LEFT);
    for (size_t i = 0; i < parts.size; i++) {
        jinja_value part = jinja_item(parts, i);
        int64_t index;
        bool is_index = hx_jinja_is_of_class(jinja, part, JINJA_DIGITS) && hx_parse_int(jinja_bytes(part), &index);
        hx_jinja_push(jinja, &path, is_index ? jinja_integer(index) : part);
    }
    return path;
}

/* Each item's attribute, with `fallback` in place of what is undefined unless that is none. */
static jinja_value attributes_or(hx_jinja *jinja, jinja_value items, jinja_value attribute, jinja_value fallback) {
    jinja_value path = path_of(jinja, attribute), found = jinja_empty(JINJA_LIST);
    for (size_t i = 0; i < items.size && jinja_ok(jinja); i++) {
        jinja_value value = jinja_item(items, i);
        for (size_t step = 0; step < path.size && jinja_spend(jinja, 2); step++) {
            value = hx_jinja_subscript(jinja, value, jinja_item(path, step));
            if (value.kind == JINJA_UNDEFINED && fallback.kind != JINJA_NONE)
                value = fallback;
        }
        hx_jinja_push(jinja, &found, value);
    }
    return found;
}

static jinja_value attributes(hx_jinja *jinja, jinja_value items, jinja_value attribute) {
    return attributes_or(jinja, items, attribute, jinja_none());
}

/* What the items are compared by. */
static jinja_value keys_of(hx_jinja *jinja, jinja_value items, jinja_value attribute, jinja_value case_sensitive) {
    jinja_value keys = attributes(jinja, items, attribute);
    for (size_t i = 0; i < keys.size && !hx_jinja_is_true(case_sensitive); i++)
        if (jinja_item(keys, i).kind == JINJA_STRING)
            keys.block->items[i] = hx_jinja_change_case(jinja, jinja_item(keys, i), JINJA_TO_LOWER);
    return keys;
}

static jinja_value length(hx_jinja *jinja, const jinja_call *call) {
    return jinja_integer((int64_t)hx_jinja_length(jinja, call->subject));
}

static jinja_value list(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_iterate(jinja, call->subject);
}

static jinja_value first_or_last(hx_jinja *jinja, const jinja_call *call) {
    jinja_value subject = call->subject;
    bool is_last = call->variant == JINJA_RIGHT;
    if (subject.kind == JINJA_GENERATOR && is_last)
        return hx_jinja_cannot(jinja, "take the last item of", subject);
    jinja_value items = subject.kind == JINJA_STRING ? subject : hx_jinja_iterate(jinja, subject);
    if (subject.kind == JINJA_GENERATOR && items.size > 0)
        jinja_slots(subject)[JINJA_SLOT_CONTENT] = jinja_part(items, 1, items.size);
    return hx_jinja_subscript(jinja, items, jinja_integer(is_last ? -1 : 0));
}

static jinja_value reverse(hx_jinja *jinja, const jinja_call *call) {
    if (call->subject.kind == JINJA_STRING)
        return hx_jinja_reverse(jinja, call->subject);
    jinja_value reversed = hx_jinja_reverse(jinja, hx_jinja_iterate(jinja, call->subject));
    return call->subject.kind == JINJA_GENERATOR ? reversed : hx_jinja_generator(jinja, reversed);
}

static jinja_value join(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = attributes(jinja, hx_jinja_iterate(jinja, call->subject), call->arguments[1]);
    jinja_value separator = hx_jinja_print(jinja, call->arguments[0]), text = jinja_empty(JINJA_STRING);
    for (size_t i = 0; i < items.size && jinja_ok(jinja); i++) {
        if (i > 0)
            hx_jinja_append(jinja, &text, separator);
        hx_jinja_append_printed(jinja, &text, jinja_item(items, i));
    }
    return text;
}

static jinja_value sum(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = attributes(jinja, hx_jinja_iterate(jinja, call->subject), call->arguments[0]);
    jinja_value total = jinja_given_or(call->arguments[1], jinja_integer(0));
    if (total.kind == JINJA_STRING)
        return JINJA_FAIL(jinja, "cannot sum strings");
    for (size_t i = 0; i < items.size && jinja_ok(jinja); i++)
        total = hx_jinja_calculate(jinja, JINJA_ADD, total, jinja_item(items, i));
    return total;
}

static jinja_value extreme(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = hx_jinja_iterate(jinja, call->subject);
    jinja_value keys = keys_of(jinja, items, call->arguments[1], call->arguments[0]);
    size_t best = 0;
    for (size_t i = 1; i < keys.size; i++)
        if (hx_jinja_compare(jinja, (jinja_operator)call->variant, jinja_item(keys, i), jinja_item(keys, best)))
            best = i;
    return items.size > 0 ? jinja_item(items, best) : jinja_undefined();
}

static jinja_value unique(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = hx_jinja_iterate(jinja, call->subject), firsts = jinja_empty(JINJA_DICT);
    jinja_value keys = keys_of(jinja, items, call->arguments[1], call->arguments[0]);
    for (size_t i = 0; i < keys.size; i++)
        if (!hx_jinja_find(jinja, firsts, jinja_item(keys, i)))
            hx_jinja_put(jinja, &firsts, jinja_item(keys, i), jinja_item(items, i));
    return hx_jinja_generator(jinja, hx_jinja_iterate(jinja, hx_jinja_dict_view(jinja, firsts, JINJA_DICT_VALUES)));
}

/* The attribute may be several, with commas between them, so each key is a list. */
static jinja_value sort(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = hx_jinja_iterate(jinja, call->subject), attribute = call->arguments[2];
    jinja_value names = attribute.kind == JINJA_STRING
                            ? hx_jinja_split(jinja, attribute, hx_jinja_literal(jinja, ","), -1, JINJA_LEFT)
                            : hx_jinja_array(jinja, JINJA_LIST, &attribute, 1);
    jinja_value keys = jinja_empty(JINJA_LIST);
    for (size_t i = 0; i < items.size; i++)
        hx_jinja_push(jinja, &keys, jinja_empty(JINJA_LIST));
    for (size_t name = 0; name < names.size && jinja_ok(jinja); name++) {
        jinja_value column = keys_of(jinja, items, jinja_item(names, name), call->arguments[1]);
        for (size_t i = 0; i < column.size; i++)
            hx_jinja_push(jinja, &keys.block->items[i], jinja_item(column, i));
    }
    return hx_jinja_sort(jinja, items, keys, hx_jinja_integer_argument(jinja, call->arguments[0], 0) != 0);
}

static jinja_value pairs_of(hx_jinja *jinja, jinja_value dict) {
    if (dict.kind == JINJA_DICT)
        return hx_jinja_iterate(jinja, hx_jinja_dict_view(jinja, dict, JINJA_DICT_ITEMS));
    hx_jinja_cannot(jinja, "take keys and values from", dict);
    return jinja_empty(JINJA_LIST);
}

static jinja_value items_of(hx_jinja *jinja, const jinja_call *call) {
    bool is_undefined = call->subject.kind == JINJA_UNDEFINED;
    return hx_jinja_generator(jinja, is_undefined ? jinja_empty(JINJA_LIST) : pairs_of(jinja, call->subject));
}

static jinja_value sort_dict(hx_jinja *jinja, const jinja_call *call) {
    jinja_value given = call->arguments[1];
    hx_string by = jinja_is_given(given) ? jinja_bytes(hx_jinja_require_string(jinja, given)) : hx_string_of("key");
    if (!hx_string_is(by, "key") && !hx_string_is(by, "value"))
        return JINJA_FAIL(jinja, "'dictsort' sorts by key or by value");
    jinja_value pairs = pairs_of(jinja, call->subject);
    jinja_value keys = keys_of(jinja, pairs, jinja_integer(hx_string_is(by, "value")), call->arguments[0]);
    return hx_jinja_sort(jinja, pairs, keys, hx_jinja_integer_argument(jinja, call->arguments[2], 0) != 0);
}

static jinja_value batch(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = hx_jinja_iterate(jinja, call->subject), batches = jinja_empty(JINJA_LIST);
    int64_t size = hx_jinja_require_integer(jinja, call->arguments[0]);
    if (size < 1)
        return JINJA_FAIL(jinja, "a batch holds at least one item");
    while (items.size > 0 && jinja_ok(jinja)) {
        jinja_value next = jinja_part(items, 0, (size_t)HX_MIN(size, items.size));
        items = jinja_part(items, next.size, items.size);
        while (next.size < size && jinja_is_set(call->arguments[1]) && jinja_ok(jinja))
            hx_jinja_push(jinja, &next, call->arguments[1]);
        hx_jinja_push(jinja, &batches, next);
    }
    return hx_jinja_generator(jinja, batches);
}

/* Runs on each item the filter or test that the argument at `index` names, with the arguments after that. */
static jinja_value apply_to_each(hx_jinja *jinja, const jinja_call *call, size_t index, bool is_test,
                                 jinja_value items) {
    jinja_value positional = call->all->positional, results = jinja_empty(JINJA_LIST);
    jinja_value name = hx_jinja_require_string(jinja, jinja_item(positional, index));
    const jinja_builtin *builtin = (is_test ? hx_jinja_find_test : hx_jinja_find_filter)(jinja_bytes(name));
    if (!builtin) {
        hx_jinja_unknown(jinja, is_test ? "test" : "filter", name);
        return results;
    }
    jinja_arguments rest = {jinja_part(positional, index + 1, positional.size), call->all->keywords};
    for (size_t i = 0; i < items.size && jinja_ok(jinja); i++)
        hx_jinja_push(jinja, &results, hx_jinja_run_builtin(jinja, builtin, jinja_item(items, i), &rest));
    return results;
}

static jinja_value map_attribute(hx_jinja *jinja, const jinja_call *call) {
    return attributes_or(jinja, call->subject, call->arguments[0], jinja_given_or(call->arguments[1], jinja_none()));
}

static jinja_value map(hx_jinja *jinja, const jinja_call *call) {
    static const jinja_builtin by_attribute = {"map", "attribute ?default", map_attribute, 0};
    if (!hx_jinja_is_true(call->subject))
        return hx_jinja_generator(jinja, jinja_empty(JINJA_LIST));
    jinja_value items = hx_jinja_iterate(jinja, call->subject);
    return hx_jinja_generator(jinja, call->all->positional.size > 0
                                         ? apply_to_each(jinja, call, 0, false, items)
                                         : hx_jinja_run_builtin(jinja, &by_attribute, items, call->all));
}

static jinja_value select_items(hx_jinja *jinja, const jinja_call *call) {
    jinja_value positional = call->all->positional, selected = jinja_empty(JINJA_LIST);
    if (!hx_jinja_is_true(call->subject))
        return hx_jinja_generator(jinja, selected);
    size_t test_index = call->variant & BY_ATTRIBUTE ? 1 : 0;
    if (positional.size < test_index)
        return JINJA_FAIL(jinja, "'selectattr' and 'rejectattr' need an attribute's name");
    jinja_value items = hx_jinja_iterate(jinja, call->subject);
    jinja_value verdicts = test_index > 0 ? attributes(jinja, items, jinja_item(positional, 0)) : items;
    if (positional.size > test_index)
        verdicts = apply_to_each(jinja, call, test_index, true, verdicts);
    for (size_t i = 0; i < verdicts.size && jinja_spend(jinja, 1); i++)
        if (hx_jinja_is_true(jinja_item(verdicts, i)) != (call->variant & REJECT))
            hx_jinja_push(jinja, &selected, jinja_item(items, i));
    return hx_jinja_generator(jinja, selected);
}

const jinja_builtin *hx_jinja_find_list_filter(hx_string name) {
    static const jinja_builtin filters[] = {
        {"length", "", length, 0},
        {"count", "", length, 0},
        {"list", "", list, 0},
        {"first", "", first_or_last, JINJA_LEFT},
        {"last", "", first_or_last, JINJA_RIGHT},
        {"reverse", "", reverse, 0},
        {"join", "?d ?attribute", join, 0},
        {"sum", "?attribute ?start", sum, 0},
        {"min", "?case_sensitive ?attribute", extreme, JINJA_LESS},
        {"max", "?case_sensitive ?attribute", extreme, JINJA_GREATER},
        {"unique", "?case_sensitive ?attribute", unique, 0},
        {"sort", "?reverse ?case_sensitive ?attribute", sort, 0},
        {"items", "", items_of, 0},
        {"dictsort", "?case_sensitive ?by ?reverse", sort_dict, 0},
        {"batch", "linecount ?fill_with", batch, 0},
        {"map", "*", map, 0},
        {"select", "*", select_items, SELECT},
        {"reject", "*", select_items, REJECT},
        {"selectattr", "*", select_items, SELECT | BY_ATTRIBUTE},
        {"rejectattr", "*", select_items, REJECT | BY_ATTRIBUTE},
    };
    return JINJA_FIND_BUILTIN(filters, name);
}
