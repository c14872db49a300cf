/* The C library converts well, but its decimal point follows the locale. So it is only ever given whole digits with an
 * exponent, and only the digits and the exponent of its output are read. */
#include "base/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool take_byte(hx_string *text, char byte) {
    if (text->size == 0 || text->data[0] != byte)
        return false;
    *text = (hx_string){text->data + 1, text->size - 1};
    return true;
}

/* True for a minus. */
static bool take_sign(hx_string *text) {
    return !take_byte(text, '+') && take_byte(text, '-');
}

static hx_string take_digits(hx_string *text) {
    hx_string digits = {text->data, 0};
    while (digits.size < text->size && is_digit(text->data[digits.size]))
        digits.size++;
    if (digits.size)
        *text = (hx_string){text->data + digits.size, text->size - digits.size};
    return digits;
}

static bool parse_digits(hx_string text, uint64_t *value) {
    uint64_t total = 0;
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, text.data[i] - '0', &total))
            return false;
    if (text.size)
        *value = total;
    return text.size > 0;
}

bool hx_parse_uint(hx_string text, uint64_t *value) {
    return !take_sign(&text) && parse_digits(text, value);
}

bool hx_parse_int(hx_string text, int64_t *value) {
    bool negative = take_sign(&text);
    uint64_t magnitude;
    if (!parse_digits(text, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = negative && magnitude ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return true;
}

static bool take_exponent(hx_string *text, int64_t *exponent) {
    const uint64_t beyond_any_text = (uint64_t)1 << 60;
    *exponent = 0;
    if (!take_byte(text, 'e') && !take_byte(text, 'E'))
        return true;
    bool negative = take_sign(text);
    hx_string digits = take_digits(text);
    uint64_t magnitude;
    if (!parse_digits(digits, &magnitude) || magnitude > beyond_any_text)
        magnitude = beyond_any_text;
    *exponent = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return digits.size > 0;
}

static double digits_to_double(hx_string whole, hx_string fraction, int64_t exponent) {
    /* No point halfway between two doubles has more digits. Of the rest it only matters whether all are zero. */
    enum { KEPT = 768 };
    char plain[KEPT + 32];
    size_t size = 0;
    exponent -= (int64_t)fraction.size;
    for (size_t i = 0; i < whole.size + fraction.size; i++) {
        const char *digit = i < whole.size ? whole.data + i : fraction.data + (i - whole.size);
        if (size > KEPT) {
            exponent++;
            if (*digit != '0')
                plain[KEPT] = '1';
        } else if (size > 0 || *digit != '0') {
            plain[size++] = *digit;
        }
    }
    if (size == 0)
        return 0;
    snprintf(plain + size, sizeof plain - size, "e%d", (int)HX_MAX(HX_MIN(exponent, 9999), -9999));
    return strtod(plain, NULL);
}

bool hx_parse_double(hx_string text, double *value) {
    bool negative = take_sign(&text);
    hx_string whole = take_digits(&text);
    hx_string fraction = take_byte(&text, '.') ? take_digits(&text) : hx_string_of("");
    int64_t exponent;
    if (whole.size + fraction.size == 0 || !take_exponent(&text, &exponent) || text.size > 0)
        return false;
    double magnitude = digits_to_double(whole, fraction, exponent);
    *value = negative ? -magnitude : magnitude;
    return true;
}

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static decimal round_to_digits(double magnitude, int count) {
    char text[64];
    snprintf(text, sizeof text, "%.*e", count - 1, magnitude);
    const char *exponent = strrchr(text, 'e');
    decimal rounded = {0, (int)strtol(exponent + 1, NULL, 10) - (count - 1)};
    for (const char *at = text; at < exponent; at++)
        if (is_digit(*at))
            rounded.digits = rounded.digits * 10 + (uint64_t)(*at - '0');
    return rounded;
}

static double read_back(decimal number, bool as_float) {
    char text[48];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return as_float ? strtof(text, NULL) : strtod(text, NULL);
}

static decimal shortest_decimal(double magnitude, bool as_float) {
    /* A normal number with a shorter spelling shows it as trailing zeros at this many digits. */
    int safe_digits = as_float ? FLT_DIG : DBL_DIG;
    bool is_normal = magnitude >= (as_float ? FLT_MIN : DBL_MIN);
    for (int count = is_normal ? safe_digits : 1;; count++) {
        decimal nearest = round_to_digits(magnitude, count), above = {nearest.digits + 1, nearest.exponent};
        double back = read_back(nearest, as_float);
        if (back == magnitude || count == DBL_DECIMAL_DIG)
            return nearest;
        /* A power of two has twice the room above it, so the farther decimal can fit where the nearer does not. */
        if (back < magnitude && read_back(above, as_float) == magnitude)
            return above;
    }
}

static void append(hx_number_text *out, const char *text, int size) {
    size_t used = strlen(out->text);
    memcpy(out->text + used, text, HX_MIN((size_t)size, sizeof out->text - 1 - used));
}

static void append_decimal(hx_number_text *out, decimal number) {
    static const char zeros[] = "0000000000000000";
    for (; number.digits && number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    char digits[24], exponent[16] = "";
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    int point = count + number.exponent;
    if (point < -3 || point > 16) {
        snprintf(exponent, sizeof exponent, "e%+03d", point - 1);
        point = 1;
    }
    int before = HX_MIN(HX_MAX(point, 0), count);
    append(out, digits, before);
    append(out, zeros, point > 0 ? point - before : 1);
    if (before < count) {
        append(out, ".000", 1 + HX_MAX(-point, 0));
        append(out, digits + before, count - before);
    } else if (!*exponent) {
        append(out, ".0", 2);
    }
    append(out, exponent, (int)strlen(exponent));
}

static hx_number_text format_number(double value, bool as_float) {
    if (isnan(value))
        return (hx_number_text){"nan"};
    hx_number_text out = {{signbit(value) ? '-' : '\0'}};
    if (isinf(value))
        append(&out, "inf", 3);
    else
        append_decimal(&out, shortest_decimal(fabs(value), as_float));
    return out;
}

hx_number_text hx_format_double(double value) {
    return format_number(value, false);
}

hx_number_text hx_format_float(float value) {
    return format_number(value, true);
}

hx_number_text hx_format_bytes(uint64_t bytes) {
    hx_number_text out;
    if (bytes < 1024) {
        snprintf(out.text, sizeof out.text, "%u B", (unsigned)bytes);
        return out;
    }
    const char *prefix = "KMGTPE";
    double amount = (double)bytes / 1024;
    for (; amount >= 1023.95; prefix++)
        amount /= 1024;
    unsigned tenths = (unsigned)lround(amount * 10);
    snprintf(out.text, sizeof out.text, "%u.%u %ciB", tenths / 10, tenths % 10, *prefix);
    return out;
}
