/* Running a tree, in the engine's current scope and into its current output. */
#ifndef HX_TEXT_JINJA_EVALUATOR_H
#define HX_TEXT_JINJA_EVALUATOR_H

#include "text/jinja/builtins.h"
#include "text/jinja/tree.h"

/* ---- scope.c: a scope is a namespace with a second slot, for the scope around it or none ---- */

jinja_value hx_jinja_new_scope(hx_jinja *jinja, jinja_value outer);
void hx_jinja_clear_scope(jinja_value scope);
void hx_jinja_define(hx_jinja *jinja, jinja_value scope, jinja_value name, jinja_value value);
/* `target` is a name, a namespace's attribute, or a tuple of targets. */
void hx_jinja_assign(hx_jinja *jinja, jinja_value scope, const jinja_node *target, jinja_value value);
void hx_jinja_set_member(hx_jinja *jinja, jinja_value namespace, jinja_value name, jinja_value value);
jinja_value hx_jinja_look_up(hx_jinja *jinja, jinja_value name);

/* ---- evaluate.c ---- */

jinja_value hx_jinja_evaluate(hx_jinja *jinja, const jinja_node *node);
jinja_value hx_jinja_evaluate_in(hx_jinja *jinja, const jinja_node *node, jinja_value scope);
/* Applies a filter or test node to a subject. */
jinja_value hx_jinja_apply(hx_jinja *jinja, const jinja_node *node, jinja_value subject);

/* ---- call.c ---- */

jinja_arguments hx_jinja_evaluate_arguments(hx_jinja *jinja, const jinja_node *items);
jinja_value hx_jinja_call(hx_jinja *jinja, jinja_value callee, jinja_arguments arguments);

/* ---- execute.c ---- */

typedef enum jinja_flow { JINJA_GO_ON, JINJA_BREAK, JINJA_CONTINUE } jinja_flow;

jinja_flow hx_jinja_execute(hx_jinja *jinja, const jinja_node *statements, jinja_value scope);
/* The text that the statements write. */
jinja_value hx_jinja_capture(hx_jinja *jinja, const jinja_node *statements, jinja_value scope);

/* ---- loop.c ---- */

jinja_flow hx_jinja_run_loop(hx_jinja *jinja, const jinja_node *node);
/* What `loop(items)` gives in a recursive loop. */
jinja_value hx_jinja_recurse(hx_jinja *jinja, jinja_value loop, jinja_value items);
bool hx_jinja_loop_attribute(hx_jinja *jinja, jinja_value loop, hx_string name, jinja_value *attribute);

#endif
