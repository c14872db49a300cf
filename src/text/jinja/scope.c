#include "text/jinja/evaluator.h"

enum { SLOT_OUTER = JINJA_SLOT_CONTENT + 1, SLOT_COUNT };

jinja_value hx_jinja_new_scope(hx_jinja *jinja, jinja_value outer) {
    return hx_jinja_with_slots(jinja, JINJA_NAMESPACE, (jinja_value[]){jinja_empty(JINJA_DICT), outer}, SLOT_COUNT);
}

void hx_jinja_clear_scope(jinja_value scope) {
    /* Nothing else holds a scope's dict, so its block can be used again. */
    jinja_value *variables = &jinja_slots(scope)[JINJA_SLOT_CONTENT];
    variables->size = 0;
    if (variables->block)
        variables->block->end = 0;
}

void hx_jinja_define(hx_jinja *jinja, jinja_value scope, jinja_value name, jinja_value value) {
    if (jinja_ok(jinja))
        hx_jinja_put(jinja, &jinja_slots(scope)[JINJA_SLOT_CONTENT], name, value);
}

void hx_jinja_set_member(hx_jinja *jinja, jinja_value namespace, jinja_value name, jinja_value value) {
    if (namespace.kind != JINJA_NAMESPACE)
        hx_jinja_cannot(jinja, "set an attribute of", namespace);
    else if (name.kind == JINJA_STRING && name.size > 0 && jinja_bytes(name).data[0] == '_')
        JINJA_FAIL(jinja, "a namespace's attribute may not start with an underscore");
    else
        hx_jinja_define(jinja, namespace, name, value);
}

static void unpack(hx_jinja *jinja, jinja_value scope, const jinja_node *targets, jinja_value items) {
    size_t count = 0;
    for (; targets && count < items.size && jinja_descend(jinja); targets = targets->next)
        hx_jinja_assign(jinja, scope, targets, jinja_item(items, count++));
    if (targets || count < items.size)
        JINJA_FAIL(jinja, "too %s values to unpack", targets ? "few" : "many");
}

void hx_jinja_assign(hx_jinja *jinja, jinja_value scope, const jinja_node *target, jinja_value value) {
    if (target->kind == JINJA_NODE_NAME)
        hx_jinja_define(jinja, scope, target->value, value);
    else if (target->kind == JINJA_NODE_ATTRIBUTE)
        hx_jinja_set_member(jinja, hx_jinja_evaluate_in(jinja, target->left, scope), target->value, value);
    else
        unpack(jinja, scope, target->items, hx_jinja_iterate(jinja, value));
}

jinja_value hx_jinja_look_up(hx_jinja *jinja, jinja_value name) {
    hx_string spelling = jinja_bytes(name);
    for (const jinja_value *scope = &jinja->scope; scope->kind == JINJA_NAMESPACE && jinja_spend(jinja, 1);
         scope = &jinja_slots(*scope)[SLOT_OUTER]) {
        const jinja_value *value = hx_jinja_find_name(jinja, jinja_slots(*scope)[JINJA_SLOT_CONTENT], spelling);
        if (value)
            return *value;
    }
    const jinja_builtin *function = hx_jinja_find_function(spelling);
    return function ? hx_jinja_bind(jinja, function, jinja_none()) : hx_jinja_missing(name);
}
