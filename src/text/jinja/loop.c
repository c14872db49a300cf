/* For loops, and the `loop` value inside them. */
#include "text/jinja/evaluator.h"

/* A loop's condition may read what its body changes, so an item is tested only when something needs it. */
enum {
    SLOT_ITEMS,    /* those that have passed the condition */
    SLOT_UNTESTED, /* the rest */
    SLOT_INDEX,
    SLOT_DEPTH,
    SLOT_OUTER_SCOPE,
    SLOT_LAST_CHANGE,
    SLOT_COUNT
};

static bool has_item(hx_jinja *jinja, jinja_value loop, int64_t index) {
    jinja_value *slots = jinja_slots(loop);
    while (index >= slots[SLOT_ITEMS].size && slots[SLOT_UNTESTED].size > 0 && jinja_ok(jinja)) {
        jinja_value item = jinja_item(slots[SLOT_UNTESTED], 0);
        slots[SLOT_UNTESTED] = jinja_part(slots[SLOT_UNTESTED], 1, slots[SLOT_UNTESTED].size);
        jinja_value scope = hx_jinja_new_scope(jinja, slots[SLOT_OUTER_SCOPE]);
        hx_jinja_assign(jinja, scope, loop.node->left, item);
        if (hx_jinja_is_true(hx_jinja_evaluate_in(jinja, loop.node->condition, scope)))
            hx_jinja_push(jinja, &slots[SLOT_ITEMS], item);
    }
    return index >= 0 && index < slots[SLOT_ITEMS].size;
}

static jinja_flow run(hx_jinja *jinja, const jinja_node *node, jinja_value iterable, jinja_value outer, int64_t depth) {
    jinja_value slots[SLOT_COUNT] = {[SLOT_ITEMS] = jinja_empty(JINJA_LIST),
                                     [SLOT_UNTESTED] = jinja_empty(JINJA_LIST),
                                     [SLOT_DEPTH] = jinja_integer(depth),
                                     [SLOT_OUTER_SCOPE] = outer};
    slots[node->condition ? SLOT_UNTESTED : SLOT_ITEMS] = hx_jinja_iterate(jinja, iterable);
    jinja_value loop = hx_jinja_with_slots(jinja, JINJA_LOOP, slots, SLOT_COUNT);
    loop.node = node;
    jinja_value scope = hx_jinja_new_scope(jinja, outer);
    jinja_collector collector = hx_jinja_start_collector(jinja);
    /* Jinja runs the else part unless some iteration has reached the end of the body. */
    bool has_finished_one = false;
    jinja_flow flow = JINJA_GO_ON;
    for (int64_t index = 0; flow != JINJA_BREAK && jinja_spend(jinja, 4) && has_item(jinja, loop, index); index++) {
        jinja_slots(loop)[SLOT_INDEX] = jinja_integer(index);
        hx_jinja_clear_scope(scope);
        hx_jinja_assign(jinja, scope, node->left, jinja_item(jinja_slots(loop)[SLOT_ITEMS], (size_t)index));
        hx_jinja_define(jinja, scope, node->value, loop);
        flow = hx_jinja_execute(jinja, node->body, scope);
        has_finished_one |= flow == JINJA_GO_ON;
        hx_jinja_collect_when_due(jinja, &collector);
    }
    if (has_finished_one || !node->otherwise)
        return JINJA_GO_ON;
    return hx_jinja_execute(jinja, node->otherwise, hx_jinja_new_scope(jinja, outer));
}

jinja_flow hx_jinja_run_loop(hx_jinja *jinja, const jinja_node *node) {
    return run(jinja, node, hx_jinja_evaluate(jinja, node->right), jinja->scope, 0);
}

jinja_value hx_jinja_recurse(hx_jinja *jinja, jinja_value loop, jinja_value items) {
    const jinja_value *slots = jinja_slots(loop);
    jinja_value outer_output = jinja->output;
    jinja->output = jinja_empty(JINJA_STRING);
    run(jinja, loop.node, items, slots[SLOT_OUTER_SCOPE], slots[SLOT_DEPTH].integer + 1);
    jinja_value text = jinja->output;
    jinja->output = outer_output;
    return text;
}

static jinja_value cycle(hx_jinja *jinja, const jinja_call *call) {
    jinja_value choices = call->all->positional;
    if (choices.size == 0)
        return JINJA_FAIL(jinja, "loop.cycle needs something to cycle through");
    return jinja_item(choices, (size_t)jinja_slots(call->subject)[SLOT_INDEX].integer % choices.size);
}

static jinja_value changed(hx_jinja *jinja, const jinja_call *call) {
    jinja_value *last = &jinja_slots(call->subject)[SLOT_LAST_CHANGE];
    bool is_new = !hx_jinja_equal(jinja, *last, call->all->positional);
    *last = call->all->positional;
    return jinja_boolean(is_new);
}

static jinja_value item_or_undefined(hx_jinja *jinja, jinja_value loop, int64_t index) {
    return has_item(jinja, loop, index) ? jinja_item(jinja_slots(loop)[SLOT_ITEMS], (size_t)index) : jinja_undefined();
}

static int64_t length(hx_jinja *jinja, jinja_value loop) {
    has_item(jinja, loop, INT64_MAX);
    return jinja_slots(loop)[SLOT_ITEMS].size;
}

bool hx_jinja_loop_attribute(hx_jinja *jinja, jinja_value loop, hx_string name, jinja_value *attribute) {
    static const jinja_builtin methods[] = {{"cycle", "*", cycle, 0}, {"changed", "*", changed, 0}};
    int64_t index = jinja_slots(loop)[SLOT_INDEX].integer;
    bool from_one = !hx_string_ends_with(name, "0");
    if (hx_string_is(name, "index0") || hx_string_is(name, "index"))
        *attribute = jinja_integer(index + from_one);
    else if (hx_string_is(name, "first"))
        *attribute = jinja_boolean(index == 0);
    else if (hx_string_is(name, "last"))
        *attribute = jinja_boolean(!has_item(jinja, loop, index + 1));
    else if (hx_string_is(name, "previtem"))
        *attribute = item_or_undefined(jinja, loop, index - 1);
    else if (hx_string_is(name, "nextitem"))
        *attribute = item_or_undefined(jinja, loop, index + 1);
    else if (hx_string_is(name, "length"))
        *attribute = jinja_integer(length(jinja, loop));
    else if (hx_string_is(name, "revindex0") || hx_string_is(name, "revindex"))
        *attribute = jinja_integer(length(jinja, loop) - index - 1 + from_one);
    else if (hx_string_is(name, "depth0") || hx_string_is(name, "depth"))
        *attribute = jinja_integer(jinja_slots(loop)[SLOT_DEPTH].integer + from_one);
    else if (JINJA_FIND_BUILTIN(methods, name))
        *attribute = hx_jinja_bind(jinja, JINJA_FIND_BUILTIN(methods, name), loop);
    else
        return false;
    return true;
}
