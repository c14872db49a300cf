/* Statements. */
#include "text/jinja/evaluator.h"

#include "text/jinja/print.h"

static void write_value(hx_jinja *jinja, jinja_value value) {
    hx_jinja_append_printed(jinja, &jinja->output, value);
}

static jinja_flow execute_into(hx_jinja *jinja, const jinja_node *statements, jinja_value scope, jinja_value *text) {
    jinja_value outer = jinja->output;
    jinja->output = jinja_empty(JINJA_STRING);
    jinja_flow flow = hx_jinja_execute(jinja, statements, scope);
    *text = jinja->output;
    jinja->output = outer;
    return flow;
}

jinja_value hx_jinja_capture(hx_jinja *jinja, const jinja_node *statements, jinja_value scope) {
    jinja_value text;
    execute_into(jinja, statements, scope, &text);
    return text;
}

static jinja_flow execute_if(hx_jinja *jinja, const jinja_node *node) {
    for (const jinja_node *branch = node->items; branch; branch = branch->next)
        if (!branch->condition || hx_jinja_is_true(hx_jinja_evaluate(jinja, branch->condition)))
            return hx_jinja_execute(jinja, branch->body, jinja->scope);
    return JINJA_GO_ON;
}

static jinja_value apply_filters(hx_jinja *jinja, const jinja_node *last, jinja_value text) {
    if (!last || !jinja_descend(jinja))
        return text;
    return hx_jinja_apply(jinja, last, apply_filters(jinja, last->left, text));
}

static jinja_flow execute_capture(hx_jinja *jinja, const jinja_node *node) {
    jinja_value text;
    jinja_flow flow = execute_into(jinja, node->body, hx_jinja_new_scope(jinja, jinja->scope), &text);
    if (flow != JINJA_GO_ON)
        return flow;
    jinja_value filtered = apply_filters(jinja, node->right, text);
    if (node->left)
        hx_jinja_assign(jinja, jinja->scope, node->left, filtered);
    else
        write_value(jinja, hx_jinja_require_string(jinja, filtered));
    return JINJA_GO_ON;
}

static jinja_flow execute_with(hx_jinja *jinja, const jinja_node *node) {
    jinja_value scope = hx_jinja_new_scope(jinja, jinja->scope);
    for (const jinja_node *set = node->items; set; set = set->next)
        hx_jinja_assign(jinja, scope, set->left, hx_jinja_evaluate(jinja, set->right));
    return hx_jinja_execute(jinja, node->body, scope);
}

static jinja_value close_over_scope(const hx_jinja *jinja, const jinja_node *macro) {
    jinja_value closure = jinja->scope;
    closure.kind = JINJA_MACRO;
    closure.node = macro;
    return closure;
}

static void execute_call_block(hx_jinja *jinja, const jinja_node *node) {
    jinja_value callee = hx_jinja_evaluate(jinja, node->left->left);
    jinja_arguments arguments = hx_jinja_evaluate_arguments(jinja, node->left->items);
    hx_jinja_put(jinja, &arguments.keywords, node->right->value, close_over_scope(jinja, node->right));
    write_value(jinja, hx_jinja_call(jinja, callee, arguments));
}

static jinja_flow execute_statement(hx_jinja *jinja, const jinja_node *node) {
    switch (node->kind) {
    case JINJA_NODE_IF:
        return execute_if(jinja, node);
    case JINJA_NODE_FOR:
        return hx_jinja_run_loop(jinja, node);
    case JINJA_NODE_CAPTURE:
        return execute_capture(jinja, node);
    case JINJA_NODE_WITH:
        return execute_with(jinja, node);
    case JINJA_NODE_BREAK:
        return JINJA_BREAK;
    case JINJA_NODE_CONTINUE:
        return JINJA_CONTINUE;
    case JINJA_NODE_SET:
        hx_jinja_assign(jinja, jinja->scope, node->left, hx_jinja_evaluate(jinja, node->right));
        return JINJA_GO_ON;
    case JINJA_NODE_MACRO:
        hx_jinja_define(jinja, jinja->scope, node->value, close_over_scope(jinja, node));
        return JINJA_GO_ON;
    case JINJA_NODE_CALL_WITH:
        execute_call_block(jinja, node);
        return JINJA_GO_ON;
    default:
        write_value(jinja, hx_jinja_evaluate(jinja, node->right));
        return JINJA_GO_ON;
    }
}

jinja_flow hx_jinja_execute(hx_jinja *jinja, const jinja_node *statements, jinja_value scope) {
    jinja_value outer = jinja->scope;
    jinja->scope = scope;
    jinja_flow flow = JINJA_GO_ON;
    for (const jinja_node *node = statements; node && flow == JINJA_GO_ON && jinja_descend(jinja); node = node->next)
        flow = execute_statement(jinja, node);
    jinja->scope = outer;
    return flow;
}
