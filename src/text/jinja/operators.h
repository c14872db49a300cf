/* Python's operators, and Jinja's rules for attributes and subscripts. */
#ifndef HX_TEXT_JINJA_OPERATORS_H
#define HX_TEXT_JINJA_OPERATORS_H

#include "text/jinja/value.h"

typedef enum jinja_operator {
    JINJA_ADD,
    JINJA_SUBTRACT,
    JINJA_MULTIPLY,
    JINJA_DIVIDE,
    JINJA_FLOOR_DIVIDE,
    JINJA_MODULO,
    JINJA_POWER,
    JINJA_CONCATENATE,

    JINJA_EQUAL,
    JINJA_NOT_EQUAL,
    JINJA_LESS,
    JINJA_LESS_OR_EQUAL,
    JINJA_GREATER,
    JINJA_GREATER_OR_EQUAL,
    JINJA_IN,
    JINJA_NOT_IN
} jinja_operator;

/* ---- arithmetic.c: JINJA_ADD to JINJA_CONCATENATE ---- */

jinja_value hx_jinja_calculate(hx_jinja *jinja, jinja_operator operation, jinja_value left, jinja_value right);
/* A unary JINJA_ADD or JINJA_SUBTRACT. */
jinja_value hx_jinja_apply_sign(hx_jinja *jinja, jinja_operator sign, jinja_value number);

/* ---- compare.c: JINJA_EQUAL to JINJA_NOT_IN ---- */

bool hx_jinja_equal(hx_jinja *jinja, jinja_value left, jinja_value right);
bool hx_jinja_compare(hx_jinja *jinja, jinja_operator operation, jinja_value left, jinja_value right);

/* ---- access.c ---- */

/* `subject.name` prefers a method to an item, and `subject[key]` an item to a method. */
jinja_value hx_jinja_attribute(hx_jinja *jinja, jinja_value subject, jinja_value name);
jinja_value hx_jinja_subscript(hx_jinja *jinja, jinja_value subject, jinja_value key);
/* Each bound is an integer or none. */
jinja_value hx_jinja_slice(hx_jinja *jinja, jinja_value subject, jinja_value start, jinja_value stop, jinja_value step);
/* Of a string or an array. */
jinja_value hx_jinja_reverse(hx_jinja *jinja, jinja_value subject);
/* The undefined that stands for a name or key that was not found. */
jinja_value hx_jinja_missing(jinja_value key);

#endif
