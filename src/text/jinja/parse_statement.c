/* Statements. Each rule starts after the statement's name, and stops before its last "%}". */
#include "text/jinja/parser.h"

#include "base/memory.h"
#include "text/jinja/strings.h"

static jinja_node *parse_statements(jinja_parser *parser);

static jinja_node *parse_body(jinja_parser *parser) {
    hx_jinja_accept(parser, ":");
    hx_jinja_expect(parser, "%}");
    return parse_statements(parser);
}

static jinja_node *parse_body_until(jinja_parser *parser, const char *end_word) {
    jinja_node *body = parse_body(parser);
    hx_jinja_expect(parser, end_word);
    return body;
}

/* For a body that starts a loop, or that runs apart from the loop around it. */
static jinja_node *parse_inner_body(jinja_parser *parser, bool is_in_loop) {
    bool was_in_loop = parser->is_in_loop;
    parser->is_in_loop = is_in_loop;
    jinja_node *body = parse_body(parser);
    parser->is_in_loop = was_in_loop;
    return body;
}

static jinja_node *parse_variable(jinja_parser *parser) {
    if (hx_jinja_peek(parser) != JINJA_TOKEN_NAME)
        hx_jinja_unexpected(parser, "a variable's name");
    /* A name that is set is not one that a macro is given. */
    uint8_t uses = parser->uses;
    jinja_node *node = hx_jinja_parse_name(parser);
    parser->uses = uses;
    if (node->kind != JINJA_NODE_NAME)
        JINJA_FAIL(parser->jinja, "cannot assign to a constant");
    return node;
}

static jinja_node *parse_target(jinja_parser *parser) {
    if (!jinja_descend(parser->jinja) || !hx_jinja_accept(parser, "("))
        return parse_variable(parser);
    jinja_node *node = hx_jinja_parse_tuple(parser, parse_target);
    hx_jinja_expect(parser, ")");
    return node;
}

static jinja_node *parse_target_or_member(jinja_parser *parser) {
    if (!hx_jinja_sees_next(parser, "."))
        return parse_target(parser);
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_ATTRIBUTE, parse_variable(parser));
    hx_jinja_expect(parser, ".");
    node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "an attribute's name");
    return node;
}

static jinja_node *parse_branch(jinja_parser *parser, jinja_node *condition) {
    jinja_node *branch = hx_jinja_new_node(parser, JINJA_NODE_IF, NULL);
    branch->condition = condition;
    branch->body = parse_body(parser);
    return branch;
}

static void parse_if(jinja_parser *parser, jinja_node *node) {
    jinja_node **end = &node->items;
    do
        end = jinja_link(end, parse_branch(parser, hx_jinja_parse_tuple(parser, hx_jinja_parse_or)));
    while (hx_jinja_accept(parser, "elif"));
    if (hx_jinja_accept(parser, "else"))
        jinja_link(end, parse_branch(parser, NULL));
    hx_jinja_expect(parser, "endif");
}

static void parse_for(jinja_parser *parser, jinja_node *node) {
    node->left = hx_jinja_parse_tuple(parser, parse_target);
    hx_jinja_expect(parser, "in");
    node->right = hx_jinja_parse_tuple(parser, hx_jinja_parse_or);
    if (hx_jinja_accept(parser, "if"))
        node->condition = hx_jinja_parse_expression(parser);
    node->is_recursive = hx_jinja_accept(parser, "recursive");
    node->value = hx_jinja_literal(parser->jinja, "loop");
    node->body = parse_inner_body(parser, true);
    if (hx_jinja_accept(parser, "else"))
        node->otherwise = parse_inner_body(parser, parser->is_in_loop && !node->is_recursive);
    hx_jinja_expect(parser, "endfor");
}

static jinja_node *parse_more_filters(jinja_parser *parser, jinja_node *filters) {
    while (hx_jinja_accept(parser, "|"))
        filters = hx_jinja_parse_filter(parser, filters);
    return filters;
}

static void parse_set(jinja_parser *parser, jinja_node *node) {
    node->left = hx_jinja_parse_tuple(parser, parse_target_or_member);
    if (hx_jinja_accept(parser, "=")) {
        node->right = hx_jinja_parse_tuple(parser, hx_jinja_parse_expression);
        return;
    }
    node->kind = JINJA_NODE_CAPTURE;
    node->right = parse_more_filters(parser, NULL);
    node->body = parse_body_until(parser, "endset");
}

static void parse_filter_block(jinja_parser *parser, jinja_node *node) {
    node->right = parse_more_filters(parser, hx_jinja_parse_filter(parser, NULL));
    node->body = parse_body_until(parser, "endfilter");
}

static void parse_with(jinja_parser *parser, jinja_node *node) {
    jinja_node **end = &node->items;
    while (node->items ? hx_jinja_accept(parser, ",") : !hx_jinja_sees(parser, "%}") && jinja_ok(parser->jinja)) {
        jinja_node *set = hx_jinja_new_node(parser, JINJA_NODE_SET, hx_jinja_parse_tuple(parser, parse_target));
        hx_jinja_expect(parser, "=");
        set->right = hx_jinja_parse_expression(parser);
        end = jinja_link(end, set);
    }
    node->body = parse_body_until(parser, "endwith");
}

/* transformers uses it only to mark the assistant's text for training. */
static void parse_generation(jinja_parser *parser, jinja_node *node) {
    node->body = parse_inner_body(parser, false);
    hx_jinja_expect(parser, "endgeneration");
}

static void parse_parameters(jinja_parser *parser, jinja_node *macro) {
    bool after_default = false;
    for (jinja_node **end = &macro->items; hx_jinja_next_item(parser, !macro->items, ")");) {
        jinja_node *parameter = parse_variable(parser);
        parameter->kind = JINJA_NODE_KEYWORD;
        if (hx_jinja_accept(parser, "="))
            parameter->right = hx_jinja_parse_expression(parser);
        else if (after_default)
            JINJA_FAIL(parser->jinja, "a parameter without a default follows one with a default");
        after_default = parameter->right != NULL;
        end = jinja_link(end, parameter);
    }
}

static void parse_macro_body(jinja_parser *parser, jinja_node *macro, const char *end_word) {
    uint8_t outer_uses = parser->uses;
    parser->uses = 0;
    macro->body = parse_inner_body(parser, false);
    macro->uses = parser->uses;
    parser->uses |= outer_uses;
    hx_jinja_expect(parser, end_word);
}

static void parse_macro(jinja_parser *parser, jinja_node *node) {
    node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "a macro's name");
    hx_jinja_expect(parser, "(");
    parse_parameters(parser, node);
    parse_macro_body(parser, node, "endmacro");
}

static void parse_call_block(jinja_parser *parser, jinja_node *node) {
    jinja_node *caller = hx_jinja_new_node(parser, JINJA_NODE_MACRO, NULL);
    caller->value = hx_jinja_literal(parser->jinja, "caller");
    if (hx_jinja_accept(parser, "("))
        parse_parameters(parser, caller);
    node->left = hx_jinja_parse_expression(parser);
    if (node->left->kind != JINJA_NODE_CALL)
        JINJA_FAIL(parser->jinja, "expected a call after 'call'");
    node->right = caller;
    parse_macro_body(parser, caller, "endcall");
}

static void parse_loop_control(jinja_parser *parser, jinja_node *node) {
    if (!parser->is_in_loop)
        JINJA_FAIL(parser->jinja, "'%s' is outside a loop", node->kind == JINJA_NODE_BREAK ? "break" : "continue");
}

/* NULL, with nothing read, unless the name starts a statement. */
static jinja_node *parse_named_statement(jinja_parser *parser) {
    static const struct {
        const char *name;
        jinja_node_kind kind;
        void (*parse)(jinja_parser *parser, jinja_node *node);
    } statements[] = {
        {"if", JINJA_NODE_IF, parse_if},
        {"for", JINJA_NODE_FOR, parse_for},
        {"set", JINJA_NODE_SET, parse_set},
        {"filter", JINJA_NODE_CAPTURE, parse_filter_block},
        {"with", JINJA_NODE_WITH, parse_with},
        {"generation", JINJA_NODE_WITH, parse_generation},
        {"macro", JINJA_NODE_MACRO, parse_macro},
        {"call", JINJA_NODE_CALL_WITH, parse_call_block},
        {"break", JINJA_NODE_BREAK, parse_loop_control},
        {"continue", JINJA_NODE_CONTINUE, parse_loop_control},
    };
    for (size_t i = 0; i < HX_COUNT(statements); i++) {
        if (!hx_jinja_accept(parser, statements[i].name))
            continue;
        jinja_node *node = hx_jinja_new_node(parser, statements[i].kind, NULL);
        statements[i].parse(parser, node);
        hx_jinja_expect(parser, "%}");
        return node;
    }
    return NULL;
}

static jinja_node *parse_statement(jinja_parser *parser) {
    if (hx_jinja_accept(parser, "{%"))
        return parse_named_statement(parser);
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_OUTPUT, NULL);
    if (hx_jinja_accept(parser, "{{")) {
        node->right = hx_jinja_parse_tuple(parser, hx_jinja_parse_expression);
        hx_jinja_expect(parser, "}}");
    } else {
        node->right = hx_jinja_new_node(parser, JINJA_NODE_LITERAL, NULL);
        node->right->value = hx_jinja_take(parser, JINJA_TOKEN_TEXT, "text");
    }
    return node;
}

/* Stops at the end of the template, or at a name such as "endif" that starts no statement. */
static jinja_node *parse_statements(jinja_parser *parser) {
    jinja_node *first = NULL, **end = &first;
    while (jinja_descend(parser->jinja) && hx_jinja_peek(parser) != JINJA_TOKEN_END) {
        jinja_node *statement = parse_statement(parser);
        if (!statement)
            break;
        end = jinja_link(end, statement);
    }
    return first;
}

jinja_node *hx_jinja_parse_template(hx_jinja *jinja, const jinja_token *tokens) {
    jinja_parser parser = {.jinja = jinja, .token = tokens};
    jinja->line = 1;
    jinja_node *statements = parse_statements(&parser);
    if (hx_jinja_peek(&parser) != JINJA_TOKEN_END)
        hx_jinja_unexpected(&parser, "a statement");
    return jinja_ok(jinja) ? statements : NULL;
}
