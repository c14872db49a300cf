/* Expressions, from the tightest binding to the loosest. */
#include "text/jinja/parser.h"

#include "base/memory.h"
#include "text/jinja/builtins.h"
#include "text/jinja/strings.h"

static jinja_node *literal(jinja_parser *parser, jinja_value value) {
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_LITERAL, NULL);
    node->value = value;
    return node;
}

jinja_node *hx_jinja_parse_name(jinja_parser *parser) {
    if (hx_jinja_accept(parser, "true") || hx_jinja_accept(parser, "True"))
        return literal(parser, jinja_boolean(true));
    if (hx_jinja_accept(parser, "false") || hx_jinja_accept(parser, "False"))
        return literal(parser, jinja_boolean(false));
    if (hx_jinja_accept(parser, "none") || hx_jinja_accept(parser, "None"))
        return literal(parser, jinja_none());
    parser->uses |= (hx_jinja_sees(parser, "varargs") ? JINJA_USES_VARARGS : 0) |
                    (hx_jinja_sees(parser, "kwargs") ? JINJA_USES_KWARGS : 0) |
                    (hx_jinja_sees(parser, "caller") ? JINJA_USES_CALLER : 0);
    jinja_node *node = literal(parser, hx_jinja_take(parser, JINJA_TOKEN_NAME, "an expression"));
    node->kind = JINJA_NODE_NAME;
    return node;
}

static bool sees_literal(const jinja_parser *parser, jinja_kind kind) {
    return hx_jinja_peek(parser) == JINJA_TOKEN_LITERAL && parser->token->value.kind == kind;
}

/* Strings side by side are one. */
static jinja_node *parse_literal(jinja_parser *parser) {
    jinja_value value = hx_jinja_take(parser, JINJA_TOKEN_LITERAL, "a literal");
    while (value.kind == JINJA_STRING && sees_literal(parser, JINJA_STRING))
        hx_jinja_append(parser->jinja, &value, hx_jinja_take(parser, JINJA_TOKEN_LITERAL, "a string"));
    return literal(parser, value);
}

static jinja_node *parse_collection(jinja_parser *parser, jinja_node_kind kind, const char *closer) {
    jinja_node *node = hx_jinja_new_node(parser, kind, NULL), **end = &node->items;
    while (hx_jinja_next_item(parser, end == &node->items, closer)) {
        end = jinja_link(end, hx_jinja_parse_expression(parser));
        if (kind == JINJA_NODE_DICT) {
            hx_jinja_expect(parser, ":");
            end = jinja_link(end, hx_jinja_parse_expression(parser));
        }
    }
    return node;
}

static jinja_node *parse_primary(jinja_parser *parser) {
    if (hx_jinja_peek(parser) == JINJA_TOKEN_LITERAL)
        return parse_literal(parser);
    if (hx_jinja_accept(parser, "["))
        return parse_collection(parser, JINJA_NODE_LIST, "]");
    if (hx_jinja_accept(parser, "{"))
        return parse_collection(parser, JINJA_NODE_DICT, "}");
    if (!hx_jinja_accept(parser, "("))
        return hx_jinja_parse_name(parser);
    jinja_node *node = hx_jinja_sees(parser, ")") ? hx_jinja_new_node(parser, JINJA_NODE_TUPLE, NULL)
                                                  : hx_jinja_parse_tuple(parser, hx_jinja_parse_expression);
    hx_jinja_expect(parser, ")");
    return node;
}

static jinja_node *parse_argument(jinja_parser *parser) {
    jinja_node *node;
    if (hx_jinja_accept(parser, "*")) {
        node = hx_jinja_new_node(parser, JINJA_NODE_SPREAD, NULL);
    } else if (hx_jinja_accept(parser, "**")) {
        node = hx_jinja_new_node(parser, JINJA_NODE_SPREAD_KEYWORDS, NULL);
    } else if (hx_jinja_sees_next(parser, "=")) {
        node = hx_jinja_new_node(parser, JINJA_NODE_KEYWORD, NULL);
        node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "an argument's name");
        hx_jinja_expect(parser, "=");
    } else {
        return hx_jinja_parse_expression(parser);
    }
    node->right = hx_jinja_parse_expression(parser);
    return node;
}

/* What follows a call's '('. */
static jinja_node *parse_arguments(jinja_parser *parser, jinja_node *call) {
    bool after_keyword = false;
    for (jinja_node **end = &call->items; hx_jinja_next_item(parser, !call->items, ")");) {
        jinja_node *argument = parse_argument(parser);
        if (argument->kind == JINJA_NODE_KEYWORD || argument->kind == JINJA_NODE_SPREAD_KEYWORDS)
            after_keyword = true;
        else if (after_keyword && argument->kind != JINJA_NODE_SPREAD)
            JINJA_FAIL(parser->jinja, "an argument without a name follows one with a name");
        end = jinja_link(end, argument);
    }
    return call;
}

static jinja_node *parse_bound(jinja_parser *parser) {
    bool is_absent = hx_jinja_sees(parser, ":") || hx_jinja_sees(parser, "]");
    return is_absent ? literal(parser, jinja_none()) : hx_jinja_parse_expression(parser);
}

static jinja_node *parse_subscript(jinja_parser *parser, jinja_node *subject) {
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_SUBSCRIPT, subject);
    node->right =
        hx_jinja_sees(parser, ":") ? parse_bound(parser) : hx_jinja_parse_tuple(parser, hx_jinja_parse_expression);
    if (hx_jinja_accept(parser, ":")) {
        node->kind = JINJA_NODE_SLICE;
        jinja_node **end = jinja_link(&node->items, node->right);
        end = jinja_link(end, parse_bound(parser));
        hx_jinja_accept(parser, ":");
        jinja_link(end, parse_bound(parser));
    }
    hx_jinja_expect(parser, "]");
    return node;
}

static jinja_node *parse_attribute(jinja_parser *parser, jinja_node *subject) {
    bool is_index = sees_literal(parser, JINJA_INTEGER);
    jinja_node *node = hx_jinja_new_node(parser, is_index ? JINJA_NODE_SUBSCRIPT : JINJA_NODE_ATTRIBUTE, subject);
    if (is_index)
        node->right = parse_literal(parser);
    else
        node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "an attribute's name");
    return node;
}

static jinja_node *parse_postfix(jinja_parser *parser, jinja_node *node) {
    for (;;) {
        if (hx_jinja_accept(parser, "."))
            node = parse_attribute(parser, node);
        else if (hx_jinja_accept(parser, "["))
            node = parse_subscript(parser, node);
        else if (hx_jinja_accept(parser, "("))
            node = parse_arguments(parser, hx_jinja_new_node(parser, JINJA_NODE_CALL, node));
        else
            return node;
    }
}

jinja_node *hx_jinja_parse_filter(jinja_parser *parser, jinja_node *subject) {
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_FILTER, subject);
    node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "a filter's name");
    node->builtin = hx_jinja_find_filter(jinja_bytes(node->value));
    return hx_jinja_accept(parser, "(") ? parse_arguments(parser, node) : node;
}

/* A test takes one argument without brackets, as in `x is divisibleby 3`. */
static bool sees_bare_argument(const jinja_parser *parser) {
    if (hx_jinja_peek(parser) == JINJA_TOKEN_NAME)
        return !hx_jinja_sees(parser, "else") && !hx_jinja_sees(parser, "or") && !hx_jinja_sees(parser, "and");
    return hx_jinja_peek(parser) == JINJA_TOKEN_LITERAL || hx_jinja_sees(parser, "[") || hx_jinja_sees(parser, "{");
}

static jinja_node *parse_test(jinja_parser *parser, jinja_node *subject) {
    bool is_negated = hx_jinja_accept(parser, "not");
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_TEST, subject);
    node->value = hx_jinja_take(parser, JINJA_TOKEN_NAME, "a test's name");
    node->builtin = hx_jinja_find_test(jinja_bytes(node->value));
    if (hx_jinja_accept(parser, "("))
        parse_arguments(parser, node);
    else if (sees_bare_argument(parser))
        node->items = parse_postfix(parser, parse_primary(parser));
    return is_negated ? hx_jinja_new_node(parser, JINJA_NODE_NOT, node) : node;
}

static jinja_node *parse_signed(jinja_parser *parser) {
    jinja_descend(parser->jinja);
    bool is_minus = hx_jinja_accept(parser, "-");
    if (!is_minus && !hx_jinja_accept(parser, "+"))
        return parse_postfix(parser, parse_primary(parser));
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_SIGN, parse_signed(parser));
    node->operation = is_minus ? JINJA_SUBTRACT : JINJA_ADD;
    return node;
}

static jinja_node *parse_filtered(jinja_parser *parser) {
    for (jinja_node *node = parse_signed(parser);;) {
        if (hx_jinja_accept(parser, "|"))
            node = hx_jinja_parse_filter(parser, node);
        else if (hx_jinja_accept(parser, "is"))
            node = parse_test(parser, node);
        else if (hx_jinja_accept(parser, "("))
            node = parse_arguments(parser, hx_jinja_new_node(parser, JINJA_NODE_CALL, node));
        else
            return node;
    }
}

typedef enum precedence { COMPARISON, SUM, CONCATENATION, PRODUCT, POWER, OPERAND } precedence;

static bool accept_operator(jinja_parser *parser, precedence level, jinja_operator *operation) {
    static const struct {
        const char *word;
        precedence level;
    } operators[] = {
        [JINJA_ADD] = {"+", SUM},
        [JINJA_SUBTRACT] = {"-", SUM},
        [JINJA_MULTIPLY] = {"*", PRODUCT},
        [JINJA_DIVIDE] = {"/", PRODUCT},
        [JINJA_FLOOR_DIVIDE] = {"//", PRODUCT},
        [JINJA_MODULO] = {"%", PRODUCT},
        [JINJA_POWER] = {"**", POWER},
        [JINJA_CONCATENATE] = {"~", CONCATENATION},
        [JINJA_EQUAL] = {"==", COMPARISON},
        [JINJA_NOT_EQUAL] = {"!=", COMPARISON},
        [JINJA_LESS] = {"<", COMPARISON},
        [JINJA_LESS_OR_EQUAL] = {"<=", COMPARISON},
        [JINJA_GREATER] = {">", COMPARISON},
        [JINJA_GREATER_OR_EQUAL] = {">=", COMPARISON},
        [JINJA_IN] = {"in", COMPARISON},
        [JINJA_NOT_IN] = {"not", COMPARISON},
    };
    for (size_t i = 0; i < HX_COUNT(operators); i++) {
        if (operators[i].level != level || !hx_jinja_accept(parser, operators[i].word))
            continue;
        *operation = (jinja_operator)i;
        if (*operation == JINJA_NOT_IN)
            hx_jinja_expect(parser, "in");
        return true;
    }
    return false;
}

/* In Jinja all of these group to the left, powers too. */
static jinja_node *parse_arithmetic(jinja_parser *parser, precedence level) {
    if (level == OPERAND)
        return parse_filtered(parser);
    jinja_node *node = parse_arithmetic(parser, level + 1);
    for (jinja_operator operation; accept_operator(parser, level, &operation);) {
        node = hx_jinja_new_node(parser, JINJA_NODE_ARITHMETIC, node);
        node->operation = operation;
        node->right = parse_arithmetic(parser, level + 1);
    }
    return node;
}

static jinja_node *parse_comparison(jinja_parser *parser) {
    jinja_node *first = parse_arithmetic(parser, SUM), *links = NULL, **end = &links;
    for (jinja_operator operation; accept_operator(parser, COMPARISON, &operation);) {
        jinja_node *link = hx_jinja_new_node(parser, JINJA_NODE_COMPARISON, NULL);
        link->operation = operation;
        link->right = parse_arithmetic(parser, SUM);
        end = jinja_link(end, link);
    }
    if (!links)
        return first;
    jinja_node *node = hx_jinja_new_node(parser, JINJA_NODE_COMPARISON, first);
    node->items = links;
    return node;
}

static jinja_node *parse_not(jinja_parser *parser) {
    if (jinja_descend(parser->jinja) && hx_jinja_accept(parser, "not"))
        return hx_jinja_new_node(parser, JINJA_NODE_NOT, parse_not(parser));
    return parse_comparison(parser);
}

static jinja_node *parse_logic(jinja_parser *parser, const char *word, jinja_node_kind kind, jinja_rule *operand) {
    jinja_node *node = operand(parser);
    while (hx_jinja_accept(parser, word)) {
        node = hx_jinja_new_node(parser, kind, node);
        node->right = operand(parser);
    }
    return node;
}

static jinja_node *parse_and(jinja_parser *parser) {
    return parse_logic(parser, "and", JINJA_NODE_AND, parse_not);
}

jinja_node *hx_jinja_parse_or(jinja_parser *parser) {
    return parse_logic(parser, "or", JINJA_NODE_OR, parse_and);
}

jinja_node *hx_jinja_parse_expression(jinja_parser *parser) {
    jinja_node *node = hx_jinja_parse_or(parser);
    while (hx_jinja_accept(parser, "if")) {
        node = hx_jinja_new_node(parser, JINJA_NODE_CHOICE, node);
        node->condition = hx_jinja_parse_or(parser);
        if (hx_jinja_accept(parser, "else"))
            node->right = hx_jinja_parse_expression(parser);
    }
    return node;
}

jinja_node *hx_jinja_parse_tuple(jinja_parser *parser, jinja_rule *item) {
    jinja_node *first = item(parser);
    if (!hx_jinja_sees(parser, ","))
        return first;
    jinja_node *tuple = hx_jinja_new_node(parser, JINJA_NODE_TUPLE, NULL), **end = jinja_link(&tuple->items, first);
    while (hx_jinja_accept(parser, ",") && !hx_jinja_sees(parser, ")") && !hx_jinja_sees(parser, "}}") &&
           !hx_jinja_sees(parser, "%}"))
        end = jinja_link(end, item(parser));
    return tuple;
}
