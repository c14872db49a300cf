/* The methods of strings. */
#include "text/jinja/builtins.h"

#include "text/jinja/format.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

enum { MUST_FIND = 4 }; /* beside a jinja_side */

static jinja_value string_argument(hx_jinja *jinja, const jinja_call *call, size_t index) {
    return hx_jinja_require_string(jinja, call->arguments[index]);
}

static jinja_value string_or_none(hx_jinja *jinja, const jinja_call *call) {
    return jinja_is_set(call->arguments[0]) ? string_argument(jinja, call, 0) : jinja_none();
}

/* The stretch between the arguments `start` and `end`. False if Python finds nothing there, not even "". */
static bool window(hx_jinja *jinja, const jinja_call *call, jinja_value *text) {
    jinja_value start = jinja_given_or(call->arguments[1], jinja_none()), subject = call->subject;
    jinja_value end = jinja_given_or(call->arguments[2], jinja_none());
    *text = hx_jinja_slice(jinja, subject, start, end, jinja_none());
    jinja_value head = hx_jinja_slice(jinja, subject, jinja_none(), end, jinja_none());
    if (!jinja_ok(jinja) || text->start > head.start + head.size)
        return false;
    return start.kind == JINJA_NONE || text->size > 0 || start.integer <= (int64_t)hx_jinja_length(jinja, subject);
}

static jinja_value strip(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_strip(jinja, call->subject, string_or_none(jinja, call), (jinja_side)call->variant);
}

static jinja_value split(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_split(jinja, call->subject, string_or_none(jinja, call),
                          hx_jinja_integer_argument(jinja, call->arguments[1], -1), (jinja_side)call->variant);
}

static jinja_value split_lines(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_split_lines(jinja, call->subject, hx_jinja_integer_argument(jinja, call->arguments[0], 0) != 0);
}

static jinja_value partition(hx_jinja *jinja, const jinja_call *call) {
    jinja_value text = call->subject, separator = string_argument(jinja, call, 0);
    if (separator.size == 0)
        return JINJA_FAIL(jinja, "cannot partition at an empty separator");
    size_t start = hx_jinja_search(jinja, text, separator, (jinja_side)call->variant), end = start + separator.size;
    if (start == SIZE_MAX)
        start = end = call->variant == JINJA_LEFT ? text.size : 0;
    jinja_value parts[] = {jinja_part(text, 0, start), jinja_part(text, start, end), jinja_part(text, end, text.size)};
    return hx_jinja_array(jinja, JINJA_TUPLE, parts, HX_COUNT(parts));
}

static bool has_affix(hx_jinja *jinja, jinja_value text, jinja_value affix, int side) {
    if (affix.size > text.size)
        return false;
    size_t start = side == JINJA_LEFT ? 0 : text.size - affix.size;
    return hx_jinja_equal(jinja, jinja_part(text, start, start + affix.size), affix);
}

static jinja_value starts_or_ends_with(hx_jinja *jinja, const jinja_call *call) {
    jinja_value affixes = call->arguments[0], text;
    if (affixes.kind != JINJA_TUPLE)
        affixes = hx_jinja_array(jinja, JINJA_TUPLE, call->arguments, 1);
    bool has_window = window(jinja, call, &text);
    for (size_t i = 0; i < affixes.size && jinja_spend(jinja, 1); i++) {
        jinja_value affix = hx_jinja_require_string(jinja, jinja_item(affixes, i));
        if (has_window && has_affix(jinja, text, affix, call->variant))
            return jinja_boolean(true);
    }
    return jinja_boolean(false);
}

static jinja_value remove_affix(hx_jinja *jinja, const jinja_call *call) {
    jinja_value text = call->subject, affix = string_argument(jinja, call, 0);
    if (!has_affix(jinja, text, affix, call->variant))
        return text;
    size_t start = call->variant == JINJA_LEFT ? affix.size : 0;
    return jinja_part(text, start, start + text.size - affix.size);
}

static jinja_value find(hx_jinja *jinja, const jinja_call *call) {
    jinja_value needle = string_argument(jinja, call, 0), text;
    jinja_side side = (jinja_side)(call->variant & JINJA_BOTH);
    size_t at = window(jinja, call, &text) ? hx_jinja_search(jinja, text, needle, side) : SIZE_MAX;
    if (at == SIZE_MAX)
        return call->variant & MUST_FIND ? JINJA_FAIL(jinja, "'index' does not find the text") : jinja_integer(-1);
    jinja_value before = jinja_part(call->subject, 0, text.start - call->subject.start + at);
    return jinja_integer((int64_t)hx_jinja_length(jinja, before));
}

static jinja_value count(hx_jinja *jinja, const jinja_call *call) {
    jinja_value needle = string_argument(jinja, call, 0), text;
    if (!window(jinja, call, &text))
        return jinja_integer(0);
    if (needle.size == 0)
        return jinja_integer((int64_t)hx_jinja_length(jinja, text) + 1);
    return jinja_integer((int64_t)hx_jinja_split(jinja, text, needle, -1, JINJA_LEFT).size - 1);
}

static jinja_value replace(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_replace(jinja, call->subject, string_argument(jinja, call, 0), string_argument(jinja, call, 1),
                            hx_jinja_integer_argument(jinja, call->arguments[2], -1));
}

static jinja_value join(hx_jinja *jinja, const jinja_call *call) {
    jinja_value items = hx_jinja_iterate(jinja, call->arguments[0]), text = jinja_part(call->subject, 0, 0);
    for (size_t i = 0; i < items.size && jinja_spend(jinja, 1); i++) {
        if (i > 0)
            hx_jinja_append(jinja, &text, call->subject);
        hx_jinja_append(jinja, &text, hx_jinja_require_string(jinja, jinja_item(items, i)));
    }
    return text;
}

static jinja_value format(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_format_braces(jinja, call->subject, call->all->positional, call->all->keywords);
}

static jinja_value change_case(hx_jinja *jinja, const jinja_call *call) {
    return hx_jinja_change_case(jinja, call->subject, (jinja_case)call->variant);
}

static jinja_value is_of_class(hx_jinja *jinja, const jinja_call *call) {
    return jinja_boolean(hx_jinja_is_of_class(jinja, call->subject, (jinja_class)call->variant));
}

static jinja_value justify(hx_jinja *jinja, const jinja_call *call) {
    int64_t width = hx_jinja_require_integer(jinja, call->arguments[0]);
    jinja_value fill =
        jinja_is_given(call->arguments[1]) ? string_argument(jinja, call, 1) : hx_jinja_literal(jinja, " ");
    if (hx_jinja_length(jinja, fill) != 1)
        return JINJA_FAIL(jinja, "the fill must be one character");
    jinja_value text = call->subject;
    /* In an odd width, str.center puts the odd fill character on the left. */
    int64_t length = (int64_t)hx_jinja_length(jinja, text);
    if (call->variant == '^' && width > length && width % 2 == 1 && length % 2 == 0)
        text = hx_jinja_pad(jinja, text, length + 1, '>', fill);
    return hx_jinja_pad(jinja, text, width, (char)call->variant, fill);
}

static jinja_value fill_with_zeros(hx_jinja *jinja, const jinja_call *call) {
    hx_string bytes = jinja_bytes(call->subject);
    bool has_sign = hx_string_starts_with(bytes, "-") || hx_string_starts_with(bytes, "+");
    int64_t width = hx_jinja_require_integer(jinja, call->arguments[0]);
    jinja_value text = jinja_part(call->subject, 0, has_sign), digits = jinja_part(call->subject, has_sign, bytes.size);
    hx_jinja_append(jinja, &text,
                    hx_jinja_pad(jinja, digits, HX_MAX(width, 0) - has_sign, '>', hx_jinja_literal(jinja, "0")));
    return text;
}

const jinja_builtin *hx_jinja_find_string_method(hx_string name) {
    static const jinja_builtin methods[] = {
        {"strip", "?chars", strip, JINJA_BOTH},
        {"lstrip", "?chars", strip, JINJA_LEFT},
        {"rstrip", "?chars", strip, JINJA_RIGHT},
        {"split", "?sep ?maxsplit", split, JINJA_LEFT},
        {"rsplit", "?sep ?maxsplit", split, JINJA_RIGHT},
        {"splitlines", "?keepends", split_lines, 0},
        {"partition", "sep", partition, JINJA_LEFT},
        {"rpartition", "sep", partition, JINJA_RIGHT},
        {"startswith", "prefix ?start ?end", starts_or_ends_with, JINJA_LEFT},
        {"endswith", "suffix ?start ?end", starts_or_ends_with, JINJA_RIGHT},
        {"removeprefix", "prefix", remove_affix, JINJA_LEFT},
        {"removesuffix", "suffix", remove_affix, JINJA_RIGHT},
        {"find", "sub ?start ?end", find, JINJA_LEFT},
        {"rfind", "sub ?start ?end", find, JINJA_RIGHT},
        {"index", "sub ?start ?end", find, JINJA_LEFT | MUST_FIND},
        {"rindex", "sub ?start ?end", find, JINJA_RIGHT | MUST_FIND},
        {"count", "sub ?start ?end", count, 0},
        {"replace", "old new ?count", replace, 0},
        {"join", "iterable", join, 0},
        {"format", "*", format, 0},
        {"lower", "", change_case, JINJA_TO_LOWER},
        {"upper", "", change_case, JINJA_TO_UPPER},
        {"capitalize", "", change_case, JINJA_CAPITALIZE},
        {"title", "", change_case, JINJA_TITLE_AS_PYTHON},
        {"isspace", "", is_of_class, JINJA_SPACES},
        {"isdigit", "", is_of_class, JINJA_DIGITS},
        {"isdecimal", "", is_of_class, JINJA_DIGITS},
        {"isalpha", "", is_of_class, JINJA_LETTERS},
        {"isalnum", "", is_of_class, JINJA_LETTERS_AND_NUMBERS},
        {"islower", "", is_of_class, JINJA_LOWER_CASE},
        {"isupper", "", is_of_class, JINJA_UPPER_CASE},
        {"ljust", "width ?fillchar", justify, '<'},
        {"rjust", "width ?fillchar", justify, '>'},
        {"center", "width ?fillchar", justify, '^'},
        {"zfill", "width", fill_with_zeros, 0},
    };
    return JINJA_FIND_BUILTIN(methods, name);
}
