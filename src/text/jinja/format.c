#include "text/jinja/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"

typedef struct format_reader {
    hx_jinja *jinja;
    jinja_value format, text;
    size_t at;
    jinja_value positional, keywords;
    size_t used; /* of the positional arguments */
} format_reader;

typedef struct field {
    char conversion, sign, alignment; /* the alignment '=' puts zeros after the sign */
    int64_t width, precision;         /* -1 when absent */
    jinja_value fill;
} field;

double hx_jinja_round_scaled(double number, int places) {
    double scale = pow(10, places), product = number * scale, rounded = nearbyint(product);
    /* Only what looks like a tie can be wrong, and then the product's own rounding error decides. */
    double error = fma(number, scale, -product);
    return fabs(product - rounded) == 0.5 && error != 0 ? product + copysign(0.5, error) : rounded;
}

static jinja_value fixed_point_digits(hx_jinja *jinja, double magnitude, int64_t places) {
    if (!isfinite(magnitude))
        return hx_jinja_literal(jinja, isnan(magnitude) ? "nan" : "inf");
    if (places > JINJA_MAX_PLACES || magnitude * pow(10, (double)places) >= 0x1p53)
        return JINJA_FAIL(jinja, "cannot format a float with so many digits");
    uint64_t scaled = (uint64_t)hx_jinja_round_scaled(magnitude, (int)places), unit = (uint64_t)pow(10, (double)places);
    char digits[48];
    snprintf(digits, sizeof digits, places > 0 ? "%" PRIu64 ".%0*" PRIu64 : "%" PRIu64, scaled / unit, (int)places,
             scaled % unit);
    return hx_jinja_literal(jinja, digits);
}

static jinja_value integer_digits(hx_jinja *jinja, int64_t integer, const field *spec) {
    const char *format = spec->conversion == 'x'   ? "%" PRIx64
                         : spec->conversion == 'X' ? "%" PRIX64
                         : spec->conversion == 'o' ? "%" PRIo64
                                                   : "%" PRIu64;
    char digits[32];
    snprintf(digits, sizeof digits, format, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
    return hx_jinja_pad(jinja, hx_jinja_literal(jinja, digits), spec->precision, '>', hx_jinja_literal(jinja, "0"));
}

static jinja_value format_number(hx_jinja *jinja, jinja_value number, const field *spec) {
    bool is_fixed = spec->conversion == 'f', is_decimal = spec->conversion == 'd' || spec->conversion == 'i';
    if (number.kind == JINJA_FLOAT && is_decimal && fabs(number.number) < 0x1p63)
        number = jinja_integer((int64_t)number.number);
    if (is_fixed ? !jinja_is_number(number) : !jinja_is_integer(number))
        return hx_jinja_cannot(jinja, "format as a number", number);
    double value = jinja_to_double(number);
    jinja_value digits = is_fixed ? fixed_point_digits(jinja, fabs(value), spec->precision < 0 ? 6 : spec->precision)
                                  : integer_digits(jinja, number.integer, spec);
    jinja_value text = hx_jinja_literal(jinja, signbit(value) && !isnan(value) ? "-" : (char[]){spec->sign, '\0'});
    if (spec->alignment == '=')
        digits = hx_jinja_pad(jinja, digits, spec->width - text.size, '>', hx_jinja_literal(jinja, "0"));
    hx_jinja_append(jinja, &text, digits);
    return text;
}

static jinja_value repr(hx_jinja *jinja, jinja_value value) {
    jinja_value text = jinja_empty(JINJA_STRING);
    hx_jinja_append_repr(jinja, &text, value);
    return text;
}

static void append_field(format_reader *reader, jinja_value value, const field *spec) {
    hx_jinja *jinja = reader->jinja;
    jinja_value text;
    if (spec->conversion == 's' || spec->conversion == 'r') {
        text = spec->conversion == 's' ? hx_jinja_print(jinja, value) : repr(jinja, value);
        if (spec->precision >= 0)
            text = jinja_part(text, 0, hx_jinja_character_offset(jinja, text, spec->precision));
    } else if (spec->conversion && strchr("dixXof", spec->conversion)) {
        text = format_number(jinja, value, spec);
    } else {
        text = JINJA_FAIL(jinja, "a format has a conversion other than s, r, d, i, x, X, o and f");
    }
    if (!jinja_spend(jinja, 20))
        return;
    jinja_value fill = spec->fill.size > 0 ? spec->fill : hx_jinja_literal(jinja, " ");
    text = hx_jinja_pad(jinja, text, spec->width, (char)(spec->alignment == '=' ? '>' : spec->alignment), fill);
    hx_jinja_append(jinja, &reader->text, text);
}

/* Steps over the next byte and returns it, if it is one of `choices`. */
static char accept(format_reader *reader, const char *choices) {
    if (reader->at == reader->format.size || !jinja_spend(reader->jinja, 1))
        return '\0';
    char next = jinja_bytes(reader->format).data[reader->at];
    if (!next || !strchr(choices, next))
        return '\0';
    reader->at++;
    return next;
}

static jinja_value read_until(format_reader *reader, const char *stops) {
    hx_string bytes = jinja_bytes(reader->format);
    size_t start = reader->at;
    while (reader->at < bytes.size && !(bytes.data[reader->at] && strchr(stops, bytes.data[reader->at])))
        reader->at++;
    jinja_spend(reader->jinja, reader->at - start);
    return jinja_part(reader->format, start, reader->at);
}

static int64_t read_count(format_reader *reader) {
    int64_t count = -1;
    for (char digit; (digit = accept(reader, "0123456789"));)
        count = HX_MIN(HX_MAX(count, 0) * 10 + (digit - '0'), INT32_MAX);
    return count;
}

static void read_sizes_and_conversion(format_reader *reader, field *spec) {
    spec->width = read_count(reader);
    spec->precision = -1;
    if (accept(reader, ".")) {
        int64_t precision = read_count(reader);
        spec->precision = HX_MAX(precision, 0);
    }
    spec->conversion = accept(reader, "srdixXof");
}

static jinja_value positional_argument(format_reader *reader, size_t index) {
    if (index >= reader->positional.size)
        return JINJA_FAIL(reader->jinja, "a format has too few arguments");
    return jinja_item(reader->positional, index);
}

static jinja_value named_argument(format_reader *reader, jinja_value name) {
    const jinja_value *value = hx_jinja_find(reader->jinja, reader->keywords, name);
    return value ? *value : hx_jinja_cannot(reader->jinja, "format", hx_jinja_missing(name));
}

static void read_percent_field(format_reader *reader) {
    jinja_value value;
    if (accept(reader, "(")) {
        value = named_argument(reader, read_until(reader, ")"));
        accept(reader, ")");
    } else {
        value = positional_argument(reader, reader->used++);
    }
    field spec = {.alignment = '>'};
    for (char flag; (flag = accept(reader, "-+ 0"));) {
        if (flag == '-')
            spec.alignment = '<';
        else if (flag == '0' && spec.alignment != '<')
            spec.alignment = '=';
        else if (flag != '0' && spec.sign != '+')
            spec.sign = flag;
    }
    read_sizes_and_conversion(reader, &spec);
    append_field(reader, value, &spec);
}

jinja_value hx_jinja_format_percent(hx_jinja *jinja, jinja_value format, jinja_value operand) {
    format_reader reader = {
        .jinja = jinja,
        .format = format,
        .text = jinja_part(format, 0, 0),
        .positional = operand.kind == JINJA_TUPLE ? operand : hx_jinja_array(jinja, JINJA_TUPLE, &operand, 1),
        .keywords = operand.kind == JINJA_DICT ? operand : jinja_empty(JINJA_DICT),
    };
    while (jinja_ok(jinja)) {
        hx_jinja_append(jinja, &reader.text, read_until(&reader, "%"));
        if (!accept(&reader, "%"))
            break;
        if (accept(&reader, "%"))
            hx_jinja_append(jinja, &reader.text, jinja_part(format, reader.at - 1, reader.at));
        else
            read_percent_field(&reader);
    }
    /* Python lets whatever might be a mapping go unused. */
    bool may_be_mapping = operand.kind == JINJA_DICT || operand.kind == JINJA_LIST || operand.kind == JINJA_RANGE ||
                          operand.kind == JINJA_UNDEFINED;
    if (reader.used < reader.positional.size && !may_be_mapping)
        return JINJA_FAIL(jinja, "a format has too many arguments");
    return reader.text;
}

static void read_brace_spec(format_reader *reader, field *spec) {
    size_t start = reader->at;
    if (start < reader->format.size && !accept(reader, "}"))
        hx_jinja_read_character(jinja_bytes(reader->format), &reader->at);
    else
        reader->at = start;
    spec->fill = jinja_part(reader->format, start, reader->at);
    spec->alignment = accept(reader, "<>^");
    if (!spec->alignment) {
        reader->at = start;
        spec->fill.size = 0;
        spec->alignment = accept(reader, "<>^");
    }
    spec->sign = accept(reader, "+ ");
    if (accept(reader, "0") && spec->fill.size == 0) {
        spec->fill = jinja_part(reader->format, reader->at - 1, reader->at);
        spec->alignment = (char)(spec->alignment ? spec->alignment : '=');
    }
    read_sizes_and_conversion(reader, spec);
}

static void read_brace_field(format_reader *reader) {
    hx_jinja *jinja = reader->jinja;
    int64_t index = read_count(reader);
    jinja_value name = read_until(reader, "!:}");
    jinja_value value = name.size > 0 ? named_argument(reader, name)
                                      : positional_argument(reader, index >= 0 ? (size_t)index : reader->used++);
    if (accept(reader, "!"))
        value = accept(reader, "sr") == 'r' ? repr(jinja, value) : hx_jinja_print(jinja, value);
    field spec = {.width = -1, .precision = -1};
    if (accept(reader, ":"))
        read_brace_spec(reader, &spec);
    if (!accept(reader, "}") || (value.kind == JINJA_FLOAT && !spec.conversion && spec.precision >= 0))
        JINJA_FAIL(jinja, "a format has a field that Hearth cannot read");
    if (!spec.conversion)
        spec.conversion = value.kind == JINJA_INTEGER ? 'd' : 's';
    if (!spec.alignment)
        spec.alignment = jinja_is_number(value) ? '>' : '<';
    append_field(reader, value, &spec);
}

jinja_value hx_jinja_format_braces(hx_jinja *jinja, jinja_value format, jinja_value positional, jinja_value keywords) {
    format_reader reader = {.jinja = jinja,
                            .format = format,
                            .text = jinja_part(format, 0, 0),
                            .positional = positional,
                            .keywords = keywords};
    while (jinja_ok(jinja)) {
        hx_jinja_append(jinja, &reader.text, read_until(&reader, "{}"));
        char brace = accept(&reader, "{}");
        if (!brace)
            break;
        if (accept(&reader, (char[]){brace, '\0'}))
            hx_jinja_append(jinja, &reader.text, jinja_part(format, reader.at - 1, reader.at));
        else if (brace == '{')
            read_brace_field(&reader);
        else
            JINJA_FAIL(jinja, "a format has a single '}'");
    }
    return reader.text;
}
