/* Filters, tests, methods and functions: each is a row of a table. */
#ifndef HX_TEXT_JINJA_BUILTINS_H
#define HX_TEXT_JINJA_BUILTINS_H

#include "base/memory.h"
#include "text/jinja/value.h"

typedef struct jinja_arguments {
    jinja_value positional; /* a tuple */
    jinja_value keywords;   /* a dict */
} jinja_arguments;

enum { JINJA_MAX_PARAMETERS = 4 };

typedef struct jinja_call {
    jinja_value subject;                         /* what is filtered or tested, or whose method this is */
    jinja_value arguments[JINJA_MAX_PARAMETERS]; /* in the order of the parameters */
    const jinja_arguments *all;
    int variant;
} jinja_call;

struct jinja_builtin {
    const char *name;
    /* Names with a space between them, and '?' before each that may be left out. "*" takes anything, through `all`. */
    const char *parameters;
    jinja_value (*run)(hx_jinja *jinja, const jinja_call *call); /* NULL for a method that the sandbox forbids */
    int variant;                                                 /* tells apart the rows that share a function */
};

static inline bool jinja_is_given(jinja_value argument) {
    return argument.flavour != JINJA_OMITTED;
}

/* Given, and not none. */
static inline bool jinja_is_set(jinja_value argument) {
    return jinja_is_given(argument) && argument.kind != JINJA_NONE;
}

static inline jinja_value jinja_given_or(jinja_value argument, jinja_value otherwise) {
    return jinja_is_given(argument) ? argument : otherwise;
}

/* ---- builtins.c ---- */

const jinja_builtin *hx_jinja_find_builtin(const jinja_builtin *table, size_t count, hx_string name);
#define JINJA_FIND_BUILTIN(table, name) hx_jinja_find_builtin((table), HX_COUNT(table), (name))
/* A function that remembers its subject. */
jinja_value hx_jinja_bind(hx_jinja *jinja, const jinja_builtin *builtin, jinja_value subject);
jinja_value hx_jinja_run_builtin(hx_jinja *jinja, const jinja_builtin *builtin, jinja_value subject,
                                 const jinja_arguments *arguments);
/* Fails for want of a "filter" or "test" of that name. */
jinja_value hx_jinja_unknown(hx_jinja *jinja, const char *sort, jinja_value name);
int64_t hx_jinja_integer_argument(hx_jinja *jinja, jinja_value argument, int64_t otherwise);
/* A string as it is, or else that many spaces. */
jinja_value hx_jinja_indentation(hx_jinja *jinja, jinja_value width);

/* ---- The tables; each look-up gives NULL for an unknown name ---- */

const jinja_builtin *hx_jinja_find_filter(hx_string name);
const jinja_builtin *hx_jinja_find_list_filter(hx_string name);
const jinja_builtin *hx_jinja_find_number_filter(hx_string name);
const jinja_builtin *hx_jinja_find_test(hx_string name);
const jinja_builtin *hx_jinja_find_function(hx_string name);
const jinja_builtin *hx_jinja_find_method(jinja_value subject, hx_string name);
const jinja_builtin *hx_jinja_find_string_method(hx_string name);

/* ---- sort.c ---- */

/* A list of the items in the order of their keys. Equal ones keep their order. */
jinja_value hx_jinja_sort(hx_jinja *jinja, jinja_value items, jinja_value keys, bool is_descending);

#endif
