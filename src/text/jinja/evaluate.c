/* Expressions. */
#include "text/jinja/evaluator.h"

static jinja_value evaluate_array(hx_jinja *jinja, jinja_kind kind, const jinja_node *items) {
    jinja_value array = jinja_empty(kind);
    for (; items; items = items->next)
        hx_jinja_push(jinja, &array, hx_jinja_evaluate(jinja, items));
    return array;
}

static jinja_value evaluate_dict(hx_jinja *jinja, const jinja_node *items) {
    jinja_value dict = jinja_empty(JINJA_DICT);
    for (; items; items = items->next->next) {
        jinja_value key = hx_jinja_evaluate(jinja, items);
        hx_jinja_put(jinja, &dict, key, hx_jinja_evaluate(jinja, items->next));
    }
    return dict;
}

static jinja_value evaluate_slice(hx_jinja *jinja, jinja_value subject, const jinja_node *items) {
    jinja_value bounds = evaluate_array(jinja, JINJA_TUPLE, items);
    if (bounds.size < 3)
        return jinja_undefined();
    return hx_jinja_slice(jinja, subject, jinja_item(bounds, 0), jinja_item(bounds, 1), jinja_item(bounds, 2));
}

static bool holds_throughout(hx_jinja *jinja, jinja_value left, const jinja_node *links) {
    for (; links; links = links->next) {
        jinja_value right = hx_jinja_evaluate(jinja, links->right);
        if (!hx_jinja_compare(jinja, links->operation, left, right))
            return false;
        left = right;
    }
    return true;
}

static jinja_value evaluate_choice(hx_jinja *jinja, const jinja_node *node) {
    const jinja_node *chosen = hx_jinja_is_true(hx_jinja_evaluate(jinja, node->condition)) ? node->left : node->right;
    return chosen ? hx_jinja_evaluate(jinja, chosen) : jinja_undefined();
}

jinja_value hx_jinja_apply(hx_jinja *jinja, const jinja_node *node, jinja_value subject) {
    if (!node->builtin)
        return hx_jinja_unknown(jinja, node->kind == JINJA_NODE_FILTER ? "filter" : "test", node->value);
    jinja_arguments arguments = hx_jinja_evaluate_arguments(jinja, node->items);
    jinja->line = node->line;
    return hx_jinja_run_builtin(jinja, node->builtin, subject, &arguments);
}

/* For the kinds that start with their `left`. */
static jinja_value evaluate_rest(hx_jinja *jinja, const jinja_node *node, jinja_value left) {
    switch (node->kind) {
    case JINJA_NODE_ATTRIBUTE:
        return hx_jinja_attribute(jinja, left, node->value);
    case JINJA_NODE_SUBSCRIPT:
        return hx_jinja_subscript(jinja, left, hx_jinja_evaluate(jinja, node->right));
    case JINJA_NODE_SLICE:
        return evaluate_slice(jinja, left, node->items);
    case JINJA_NODE_CALL:
        return hx_jinja_call(jinja, left, hx_jinja_evaluate_arguments(jinja, node->items));
    case JINJA_NODE_SIGN:
        return hx_jinja_apply_sign(jinja, node->operation, left);
    case JINJA_NODE_ARITHMETIC:
        return hx_jinja_calculate(jinja, node->operation, left, hx_jinja_evaluate(jinja, node->right));
    case JINJA_NODE_COMPARISON:
        return jinja_boolean(holds_throughout(jinja, left, node->items));
    case JINJA_NODE_NOT:
        return jinja_boolean(!hx_jinja_is_true(left));
    case JINJA_NODE_AND:
    case JINJA_NODE_OR:
        return hx_jinja_is_true(left) == (node->kind == JINJA_NODE_OR) ? left : hx_jinja_evaluate(jinja, node->right);
    default:
        return hx_jinja_apply(jinja, node, left);
    }
}

jinja_value hx_jinja_evaluate(hx_jinja *jinja, const jinja_node *node) {
    jinja->line = node->line;
    if (!jinja_descend(jinja))
        return jinja_undefined();
    switch (node->kind) {
    case JINJA_NODE_LITERAL:
        return node->value;
    case JINJA_NODE_NAME:
        return hx_jinja_look_up(jinja, node->value);
    case JINJA_NODE_LIST:
    case JINJA_NODE_TUPLE:
        return evaluate_array(jinja, node->kind == JINJA_NODE_LIST ? JINJA_LIST : JINJA_TUPLE, node->items);
    case JINJA_NODE_DICT:
        return evaluate_dict(jinja, node->items);
    case JINJA_NODE_CHOICE:
        return evaluate_choice(jinja, node);
    default:
        return evaluate_rest(jinja, node, hx_jinja_evaluate(jinja, node->left));
    }
}

jinja_value hx_jinja_evaluate_in(hx_jinja *jinja, const jinja_node *node, jinja_value scope) {
    jinja_value outer = jinja->scope;
    jinja->scope = scope;
    jinja_value value = hx_jinja_evaluate(jinja, node);
    jinja->scope = outer;
    return value;
}
