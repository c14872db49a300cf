/* Filters that give numbers. */
#include "text/jinja/builtins.h"

#include <math.h>

#include "base/number.h"
#include "text/jinja/format.h"
#include "text/jinja/lexer.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

/* What is left without white space and the sign. */
static hx_string unsigned_part(hx_jinja *jinja, jinja_value text, int *sign) {
    hx_string bytes = jinja_bytes(hx_jinja_strip(jinja, text, jinja_none(), JINJA_BOTH));
    jinja_spend(jinja, 100 + bytes.size);
    *sign = hx_string_starts_with(bytes, "-") ? -1 : 1;
    size_t skipped = *sign < 0 || hx_string_starts_with(bytes, "+");
    return (hx_string){bytes.data + skipped, bytes.size - skipped};
}

static bool read_float(hx_jinja *jinja, jinja_value value, double *number) {
    if (value.kind == JINJA_UNDEFINED)
        hx_jinja_cannot(jinja, "make a number of", value);
    if (jinja_is_number(value))
        *number = jinja_to_double(value);
    if (value.kind != JINJA_STRING)
        return jinja_is_number(value);
    int sign;
    hx_string digits = unsigned_part(jinja, value, &sign);
    if (hx_string_starts_with(digits, "-") || hx_string_starts_with(digits, "+") || !hx_parse_double(digits, number))
        return false;
    *number *= sign;
    return true;
}

static jinja_value to_float(hx_jinja *jinja, const jinja_call *call) {
    double number;
    return read_float(jinja, call->subject, &number) ? jinja_float(number)
                                                     : jinja_given_or(call->arguments[0], jinja_float(0));
}

static bool read_integer(hx_jinja *jinja, jinja_value text, int64_t base, int64_t *integer) {
    int sign;
    hx_string digits = unsigned_part(jinja, text, &sign);
    const char *prefix = base == 16 ? "0x" : base == 8 ? "0o" : base == 2 ? "0b" : NULL;
    size_t at = prefix && hx_string_starts_with(digits, prefix) ? 2 : 0;
    if (base < 2 || base > 36 || !hx_jinja_read_digits(digits, &at, (int)base, integer) || at < digits.size)
        return false;
    *integer *= sign;
    return true;
}

static jinja_value to_integer(hx_jinja *jinja, const jinja_call *call) {
    jinja_value value = call->subject;
    if (jinja_is_integer(value) || value.kind == JINJA_HUGE_INTEGER)
        return value.kind == JINJA_BOOLEAN ? jinja_integer(value.integer) : value;
    int64_t integer;
    if (value.kind == JINJA_STRING &&
        read_integer(jinja, value, hx_jinja_integer_argument(jinja, call->arguments[1], 10), &integer))
        return jinja_integer(integer);
    double number;
    if (!read_float(jinja, value, &number) || isnan(number))
        return jinja_given_or(call->arguments[0], jinja_integer(0));
    return fabs(number) < 0x1p63 ? jinja_integer((int64_t)number) : JINJA_FAIL(jinja, "an integer is beyond 64 bits");
}

static jinja_value absolute(hx_jinja *jinja, const jinja_call *call) {
    bool is_negative = jinja_is_number(call->subject) && signbit(jinja_to_double(call->subject));
    return hx_jinja_apply_sign(jinja, is_negative ? JINJA_SUBTRACT : JINJA_ADD, call->subject);
}

static jinja_value round_to_nearest(jinja_value value, int places) {
    double number = jinja_to_double(value), scale = pow(10, places < 0 ? -places : places);
    if (places < 0)
        number = nearbyint(number / scale) * scale;
    else if (jinja_is_integer(value))
        return jinja_integer(value.integer);
    else if (fabs(number * scale) < 0x1p53)
        number = hx_jinja_round_scaled(number, places) / scale;
    return jinja_is_integer(value) && fabs(number) < 0x1p63 ? jinja_integer((int64_t)number) : jinja_float(number);
}

static jinja_value round_number(hx_jinja *jinja, const jinja_call *call) {
    if (!jinja_is_number(call->subject))
        return hx_jinja_cannot(jinja, "round", call->subject);
    int64_t places = hx_jinja_integer_argument(jinja, call->arguments[0], 0);
    if (places < -JINJA_MAX_PLACES || places > JINJA_MAX_PLACES)
        return JINJA_FAIL(jinja, "cannot round to so many places");
    jinja_value given = call->arguments[1];
    hx_string method =
        jinja_is_given(given) ? jinja_bytes(hx_jinja_require_string(jinja, given)) : hx_string_of("common");
    if (hx_string_is(method, "common"))
        return round_to_nearest(call->subject, (int)places);
    if (!hx_string_is(method, "ceil") && !hx_string_is(method, "floor"))
        return JINJA_FAIL(jinja, "the method of 'round' must be common, ceil or floor");
    double scale = pow(10, (double)places), scaled = jinja_to_double(call->subject) * scale;
    /* Python passes through an integer here, which has no negative zero. */
    return jinja_float(((hx_string_is(method, "ceil") ? ceil(scaled) : floor(scaled)) + 0.0) / scale);
}

const jinja_builtin *hx_jinja_find_number_filter(hx_string name) {
    static const jinja_builtin filters[] = {
        {"int", "?default ?base", to_integer, 0},
        {"float", "?default", to_float, 0},
        {"abs", "", absolute, 0},
        {"round", "?precision ?method", round_number, 0},
    };
    return JINJA_FIND_BUILTIN(filters, name);
}
