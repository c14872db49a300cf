/* Numbers within bounds, compared digit by digit. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "text/grammar/schema_compiler.h"

/* A fraction of at most 15 digits keeps its order when it is read as a double. */
enum { EXACT_DIGITS = 15, INTEGER_DIGITS = 19, LARGEST_DIVISOR = 10000, MOST_DIGITS = 400 };

/* No leading zero but a lone one before the point, and no trailing zero after it. */
typedef struct decimal {
    char digits[MOST_DIGITS];
    size_t point, count;
    bool is_negative, is_zero;
} decimal;

static decimal decimal_of(const hx_json *number) {
    double value = 0;
    hx_json_double(number, &value);
    hx_number_text shortest = hx_format_double(value);
    hx_string rest = hx_string_of(strpbrk(number->text.data, ".eE") ? shortest.text : number->text.data);
    hx_string mantissa = hx_string_split(&rest, 'e');
    int64_t exponent = 0;
    if (rest.size > 0)
        hx_parse_int(hx_substring(rest, rest.data[0] == '+', rest.size), &exponent);
    mantissa = hx_substring(mantissa, mantissa.data[0] == '-', mantissa.size);
    hx_string whole = hx_string_split(&mantissa, '.');
    int64_t point = (int64_t)whole.size + exponent;
    decimal made = {.point = (size_t)HX_MAX(point, 1), .is_negative = value < 0, .is_zero = value == 0};
    size_t start = point < 1 ? (size_t)(1 - point) : 0;
    memset(made.digits, '0', sizeof made.digits);
    memcpy(made.digits + start, whole.data, whole.size);
    for (size_t i = 0; i < mantissa.size; i++)
        made.digits[start + whole.size + i] = mantissa.data[i];
    for (made.count = MOST_DIGITS; made.count > made.point && made.digits[made.count - 1] == '0';)
        made.count--;
    return made;
}

static hx_term regex(hx_grammar *grammar, const char *pattern) {
    return hx_term_regex(grammar, hx_string_of(pattern), HX_SPELL_PLAIN);
}

static hx_term digits(hx_grammar *grammar, size_t least, size_t most) {
    return hx_term_repeat(grammar, hx_term_range(grammar, '0', '9'), (uint32_t)least, (uint32_t)most);
}

/* Of the well-formed numbers without a sign, those above or below the bound's magnitude. */
static hx_term beyond(hx_grammar *grammar, const decimal *bound, bool is_above, bool is_inclusive) {
    hx_term any_fraction = regex(grammar, "(\\.\\d*)?"), point = hx_term_text(grammar, ".");
    hx_term tied = is_above       ? regex(grammar, is_inclusive ? "\\d*" : "0*[1-9]\\d*")
                   : is_inclusive ? regex(grammar, "0*")
                                  : HX_NO_TEXT;
    for (size_t i = bound->count; i-- > 0;) {
        if (i + 1 == bound->point) {
            bool may_stop = bound->count == bound->point ? is_inclusive : !is_above;
            tied = hx_term_or(grammar, hx_term_then(grammar, point, tied), may_stop ? HX_EMPTY_TEXT : HX_NO_TEXT);
        }
        unsigned digit = (unsigned)bound->digits[i];
        hx_term decisive = is_above ? hx_term_range(grammar, digit + 1, '9') : hx_term_range(grammar, '0', digit - 1);
        hx_term rest =
            i >= bound->point
                ? digits(grammar, 0, HX_UNBOUNDED)
                : hx_term_then(grammar, digits(grammar, bound->point - i - 1, bound->point - i - 1), any_fraction);
        tied = hx_term_then(grammar, hx_term_range(grammar, digit, digit), tied);
        tied = hx_term_or(grammar, tied, hx_term_then(grammar, decisive, rest));
        if (i >= bound->point && !is_above)
            tied = hx_term_optional(grammar, tied);
    }
    hx_term others = is_above ? digits(grammar, bound->point + 1, HX_UNBOUNDED) : digits(grammar, 1, bound->point - 1);
    return hx_term_or(grammar, tied, hx_term_then(grammar, others, any_fraction));
}

/* The limits on the magnitudes of the numbers of either sign, and the digits needed to meet them. */
typedef struct limits {
    hx_term of_sign[2]; /* 0 and above, and below 0 */
    size_t integer_digits, leading_zeros;
    bool has_any;
} limits;

static void add_bound(hx_grammar *grammar, limits *limit, const hx_json *number, bool is_lower, bool is_inclusive) {
    if (!hx_json_is(number, HX_JSON_NUMBER))
        return;
    decimal bound = decimal_of(number);
    bool is_above = is_lower != bound.is_negative;
    hx_term *own = &limit->of_sign[bound.is_negative];
    *own = hx_term_and(grammar, *own, beyond(grammar, &bound, is_above, is_inclusive));
    limit->has_any = true;
    if (is_above) {
        limit->of_sign[!bound.is_negative] = HX_NO_TEXT;
        limit->integer_digits = HX_MAX(limit->integer_digits, bound.point + 1);
    }
    size_t zeros = 0;
    while (zeros < bound.count && bound.digits[zeros] == '0')
        zeros++;
    limit->leading_zeros = HX_MAX(limit->leading_zeros, zeros);
}

/* Validators divide in binary floating point, where 0.07 is no multiple of 0.01. Halves and quarters are exact. */
static hx_term multiples_of(hx_schema_compiler *compiler, const hx_json *number) {
    double divisor = 0;
    hx_json_double(number, &divisor);
    if (divisor == 0.5 || divisor == 0.25)
        return regex(compiler->grammar, divisor == 0.5 ? "\\d+(\\.[05])?" : "\\d+(\\.([05]|[27]5))?");
    if (divisor >= 1 && divisor <= LARGEST_DIVISOR && divisor == trunc(divisor))
        return hx_term_multiple(compiler->grammar, (uint32_t)divisor);
    return hx_schema_refuse(compiler, "multipleOf",
                            "can be enforced only for 0.25, 0.5 and whole numbers from 1 to 10000; remove it");
}

static void add_divisor(hx_schema_compiler *compiler, limits *limit, const hx_json *number) {
    hx_term multiple = multiples_of(compiler, number);
    for (size_t sign = 0; sign < 2; sign++)
        limit->of_sign[sign] = hx_term_and(compiler->grammar, limit->of_sign[sign], multiple);
    limit->has_any = true;
}

static hx_term magnitudes(hx_grammar *grammar, const limits *limit, bool has_fractions) {
    hx_term first = hx_term_range(grammar, '1', '9'), point = hx_term_text(grammar, ".");
    hx_term zero = hx_term_text(grammar, "0");
    size_t mark = hx_choice_begin(grammar);
    hx_choice_add(grammar, zero);
    hx_choice_add(grammar, hx_term_then(grammar, first, digits(grammar, 0, limit->integer_digits - 1)));
    for (size_t whole = 0; has_fractions && whole < EXACT_DIGITS; whole++) {
        hx_term before = whole ? hx_term_then(grammar, first, digits(grammar, whole - 1, whole - 1)) : zero;
        hx_term zeros = hx_term_repeat(grammar, zero, 0, whole ? 0 : (uint32_t)limit->leading_zeros);
        hx_choice_add(grammar, HX_SEQUENCE(grammar, before, point, zeros, digits(grammar, 1, EXACT_DIGITS - whole)));
    }
    return hx_choice_end(grammar, mark);
}

hx_term hx_schema_number(hx_schema_compiler *compiler, const hx_schemas *all) {
    hx_grammar *grammar = compiler->grammar;
    bool has_fractions = all->types & HX_TYPE_FRACTION;
    limits limit = {{regex(grammar, "[0-9.]*"), regex(grammar, "[0.]*[1-9][0-9.]*")}, INTEGER_DIGITS, 0, false};
    for (size_t i = 0; i < all->count && hx_schema_step(compiler, 256); i++) {
        const hx_json *schema = all->items[i], *divisor = hx_json_get(schema, "multipleOf");
        const hx_json *above = hx_json_get(schema, "exclusiveMinimum"),
                      *below = hx_json_get(schema, "exclusiveMaximum");
        /* In draft 4 the exclusive keywords are switches. */
        add_bound(grammar, &limit, hx_json_get(schema, "minimum"), true, !hx_json_bool(above, false));
        add_bound(grammar, &limit, hx_json_get(schema, "maximum"), false, !hx_json_bool(below, false));
        add_bound(grammar, &limit, above, true, false);
        add_bound(grammar, &limit, below, false, false);
        if (divisor)
            add_divisor(compiler, &limit, divisor);
    }
    if (!limit.has_any)
        return regex(grammar,
                     has_fractions ? "-?(0|[1-9]\\d{0,18})(\\.\\d{1,17})?([eE][-+]?\\d{1,2})?" : "0|-?[1-9]\\d{0,18}");
    hx_term written = magnitudes(grammar, &limit, has_fractions), minus = hx_term_text(grammar, "-");
    hx_term negative = hx_term_then(grammar, minus, hx_term_and(grammar, written, limit.of_sign[1]));
    return hx_term_or(grammar, hx_term_and(grammar, written, limit.of_sign[0]), negative);
}
