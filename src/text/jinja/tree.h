/* A parsed template. Each kind's comment shows the fields that it uses; those in [brackets] may be NULL. */
#ifndef HX_TEXT_JINJA_TREE_H
#define HX_TEXT_JINJA_TREE_H

#include "text/jinja/operators.h"

typedef enum jinja_node_kind {
    /* Expressions */
    JINJA_NODE_LITERAL,    /* value */
    JINJA_NODE_NAME,       /* value */
    JINJA_NODE_LIST,       /* items */
    JINJA_NODE_TUPLE,      /* items */
    JINJA_NODE_DICT,       /* items: keys and values in turn */
    JINJA_NODE_ATTRIBUTE,  /* left . value */
    JINJA_NODE_SUBSCRIPT,  /* left[right] */
    JINJA_NODE_SLICE,      /* left[items: start, stop, step] */
    JINJA_NODE_CALL,       /* left(items) */
    JINJA_NODE_FILTER,     /* [left] | value(items); without `left`, it filters a block's text */
    JINJA_NODE_TEST,       /* left is value(items) */
    JINJA_NODE_SIGN,       /* operation left */
    JINJA_NODE_ARITHMETIC, /* left operation right */
    JINJA_NODE_COMPARISON, /* left items: each an `operation` with its `right` */
    JINJA_NODE_NOT,        /* not left */
    JINJA_NODE_AND,        /* left and right */
    JINJA_NODE_OR,         /* left or right */
    JINJA_NODE_CHOICE,     /* left if condition else [right] */

    /* Among a call's items, and a macro's */
    JINJA_NODE_KEYWORD,         /* value=[right] */
    JINJA_NODE_SPREAD,          /* *right */
    JINJA_NODE_SPREAD_KEYWORDS, /* **right */

    /* Statements */
    JINJA_NODE_OUTPUT,    /* {{ right }} */
    JINJA_NODE_IF,        /* items: each a `body` with its [condition] */
    JINJA_NODE_FOR,       /* for left in right if [condition]: body, else [otherwise]; value is "loop" */
    JINJA_NODE_SET,       /* set left = right */
    JINJA_NODE_CAPTURE,   /* body, through the filters in [right], into [left] or else the output */
    JINJA_NODE_WITH,      /* with items (each a set): body */
    JINJA_NODE_MACRO,     /* macro value(items): body */
    JINJA_NODE_CALL_WITH, /* the call in `left`, with the macro in `right` as its caller */
    JINJA_NODE_BREAK,
    JINJA_NODE_CONTINUE
} jinja_node_kind;

/* The names whose mention in a macro's body makes it take more arguments. */
enum { JINJA_USES_VARARGS = 1, JINJA_USES_KWARGS = 2, JINJA_USES_CALLER = 4 };

struct jinja_node {
    jinja_node_kind kind;
    jinja_operator operation;
    unsigned line;
    uint8_t uses;      /* of a macro */
    bool is_recursive; /* of a for loop */
    jinja_value value;
    const jinja_builtin *builtin; /* of a filter or test; NULL if unknown, which fails only when it runs */
    jinja_node *left, *right, *condition;
    jinja_node *items, *body, *otherwise; /* lists, linked by `next` */
    jinja_node *next;
};

#endif
