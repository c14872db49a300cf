#include "text/jinja/operators.h"

#include <math.h>

#include "text/jinja/format.h"
#include "text/jinja/print.h"

static jinja_value overflow(hx_jinja *jinja) {
    return JINJA_FAIL(jinja, "a number grows too large");
}

static jinja_value division_by_zero(hx_jinja *jinja) {
    return JINJA_FAIL(jinja, "cannot divide by zero");
}

static jinja_value float_power(hx_jinja *jinja, double base, double exponent) {
    double power = pow(base, exponent);
    if (isfinite(power) || !isfinite(base) || !isfinite(exponent))
        return jinja_float(power);
    if (isnan(power))
        return JINJA_FAIL(jinja, "cannot take a root of a negative number");
    return base == 0 ? division_by_zero(jinja) : overflow(jinja);
}

/* The quotient is rounded down, and the remainder takes the divisor's sign. */
static jinja_value divide_floats(jinja_operator operation, double left, double right) {
    double remainder = fmod(left, right), quotient = (left - remainder) / right;
    if (remainder == 0) {
        remainder = copysign(0, right);
    } else if ((right < 0) != (remainder < 0)) {
        remainder += right;
        quotient -= 1;
    }
    if (operation == JINJA_MODULO)
        return jinja_float(remainder);
    return jinja_float(quotient == 0 ? copysign(0, left / right) : round(quotient));
}

static jinja_value calculate_floats(hx_jinja *jinja, jinja_operator operation, double left, double right) {
    switch (operation) {
    case JINJA_ADD:
        return jinja_float(left + right);
    case JINJA_SUBTRACT:
        return jinja_float(left - right);
    case JINJA_MULTIPLY:
        return jinja_float(left * right);
    case JINJA_POWER:
        return float_power(jinja, left, right);
    default:
        if (right == 0)
            return division_by_zero(jinja);
        return operation == JINJA_DIVIDE ? jinja_float(left / right) : divide_floats(operation, left, right);
    }
}

static jinja_value integer_power(hx_jinja *jinja, int64_t base, int64_t exponent) {
    int64_t power = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1 && __builtin_mul_overflow(power, base, &power))
            return overflow(jinja);
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return overflow(jinja);
    }
    return jinja_integer(power);
}

static jinja_value divide_integers(hx_jinja *jinja, jinja_operator operation, int64_t left, int64_t right) {
    if (right == 0)
        return division_by_zero(jinja);
    if (left == INT64_MIN && right == -1)
        return operation == JINJA_MODULO ? jinja_integer(0) : overflow(jinja);
    bool was_rounded_up = left % right != 0 && (left < 0) != (right < 0);
    if (operation == JINJA_MODULO)
        return jinja_integer(left % right + (was_rounded_up ? right : 0));
    return jinja_integer(left / right - was_rounded_up);
}

static jinja_value calculate_integers(hx_jinja *jinja, jinja_operator operation, int64_t left, int64_t right) {
    int64_t result;
    switch (operation) {
    case JINJA_ADD:
        return __builtin_add_overflow(left, right, &result) ? overflow(jinja) : jinja_integer(result);
    case JINJA_SUBTRACT:
        return __builtin_sub_overflow(left, right, &result) ? overflow(jinja) : jinja_integer(result);
    case JINJA_MULTIPLY:
        return __builtin_mul_overflow(left, right, &result) ? overflow(jinja) : jinja_integer(result);
    case JINJA_POWER:
        return right < 0 ? float_power(jinja, (double)left, (double)right) : integer_power(jinja, left, right);
    case JINJA_DIVIDE:
        return calculate_floats(jinja, operation, (double)left, (double)right);
    default:
        return divide_integers(jinja, operation, left, right);
    }
}

static bool takes_arithmetic(jinja_value value) {
    return jinja_is_integer(value) || value.kind == JINJA_FLOAT;
}

static bool can_be_joined(jinja_value value) {
    return value.kind == JINJA_STRING || value.kind == JINJA_LIST || value.kind == JINJA_TUPLE;
}

static jinja_value join(hx_jinja *jinja, jinja_value left, jinja_value right) {
    if (left.kind != JINJA_STRING) {
        hx_jinja_push_all(jinja, &left, right);
        return left;
    }
    if (left.flavour != right.flavour) {
        left = hx_jinja_escape_html(jinja, left);
        right = hx_jinja_escape_html(jinja, right);
    }
    hx_jinja_append(jinja, &left, right);
    return left;
}

static jinja_value repeat(hx_jinja *jinja, jinja_value sequence, int64_t count) {
    jinja_value repeated = {.kind = sequence.kind, .flavour = sequence.flavour};
    if (sequence.kind == JINJA_STRING)
        hx_jinja_append_repeated(jinja, &repeated, sequence, count);
    else
        for (; count > 0 && sequence.size > 0 && jinja_ok(jinja); count--)
            hx_jinja_push_all(jinja, &repeated, sequence);
    return repeated;
}

jinja_value hx_jinja_calculate(hx_jinja *jinja, jinja_operator operation, jinja_value left, jinja_value right) {
    static const char *const symbols[] = {"+", "-", "*", "/", "//", "%", "**"};
    if (operation == JINJA_CONCATENATE) {
        jinja_value text = jinja_empty(JINJA_STRING);
        hx_jinja_append_printed(jinja, &text, left);
        hx_jinja_append_printed(jinja, &text, right);
        return text;
    }
    if (jinja_is_integer(left) && jinja_is_integer(right))
        return calculate_integers(jinja, operation, left.integer, right.integer);
    if (takes_arithmetic(left) && takes_arithmetic(right))
        return calculate_floats(jinja, operation, jinja_to_double(left), jinja_to_double(right));
    if (operation == JINJA_ADD && left.kind == right.kind && can_be_joined(left))
        return join(jinja, left, right);
    if (operation == JINJA_MULTIPLY && can_be_joined(left) && jinja_is_integer(right))
        return repeat(jinja, left, right.integer);
    if (operation == JINJA_MULTIPLY && can_be_joined(right) && jinja_is_integer(left))
        return repeat(jinja, right, left.integer);
    if (operation == JINJA_MODULO && left.kind == JINJA_STRING)
        return hx_jinja_format_percent(jinja, left, right);
    if (left.kind == JINJA_UNDEFINED || right.kind == JINJA_UNDEFINED)
        return hx_jinja_cannot(jinja, "calculate with", left.kind == JINJA_UNDEFINED ? left : right);
    return JINJA_FAIL(jinja, "cannot apply %s to %s and %s", symbols[operation], hx_jinja_kind_name(left),
                      hx_jinja_kind_name(right));
}

jinja_value hx_jinja_apply_sign(hx_jinja *jinja, jinja_operator sign, jinja_value number) {
    if (!takes_arithmetic(number))
        return hx_jinja_cannot(jinja, "put a sign before", number);
    if (number.kind == JINJA_FLOAT)
        return jinja_float(sign == JINJA_SUBTRACT ? -number.number : number.number);
    return calculate_integers(jinja, sign, 0, number.integer);
}
