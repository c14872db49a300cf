#include "base/option_table.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

static bool is_word(hx_string text, const char *word) {
    return hx_string_equal_any_case(text, hx_string_of(word));
}

static bool parse_boolean(hx_string text, uint64_t *value) {
    *value = is_word(text, "true") || is_word(text, "1");
    return *value || is_word(text, "false") || is_word(text, "0");
}

/* Takes 40.0 and 1e3 too, as programs that know only one kind of number write them. */
static bool parse_integer(hx_string text, uint64_t *value) {
    if (hx_parse_uint(text, value))
        return true;
    double real;
    if (!hx_parse_double(text, &real) || real < 0 || real >= 0x1p53)
        return false;
    *value = (uint64_t)real;
    return (double)*value == real;
}

/* GB is a power of 1000; GiB and a bare G are powers of 1024. 0 for anything else. */
static double bytes_in_unit(hx_string unit) {
    static const char *const prefixes[] = {"K", "M", "G", "T"};
    if (unit.size == 0 || is_word(unit, "B"))
        return 1;
    hx_string prefix = {unit.data, 1}, rest = {unit.data + 1, unit.size - 1};
    double step = is_word(rest, "B") ? 1000 : rest.size == 0 || is_word(rest, "i") || is_word(rest, "iB") ? 1024 : 0;
    double bytes = 1;
    for (size_t i = 0; i < HX_COUNT(prefixes); i++) {
        bytes *= step;
        if (is_word(prefix, prefixes[i]))
            return bytes;
    }
    return 0;
}

static bool parse_bytes(hx_string text, uint64_t *value) {
    size_t split = text.size;
    while (split > 0 && text.data[split - 1] > '9')
        split--;
    double amount;
    if (!hx_parse_double(hx_string_trim((hx_string){text.data, split}), &amount))
        return false;
    amount = round(amount * bytes_in_unit((hx_string){text.data + split, text.size - split}));
    if (!(amount >= 1 && amount < 0x1p63))
        return false;
    *value = (uint64_t)amount;
    return true;
}

static bool parse_choice(hx_string text, const char *choices, hx_string *choice) {
    for (hx_string rest = hx_string_of(choices); rest.size;) {
        *choice = hx_string_trim(hx_string_split(&rest, ','));
        if (hx_string_equal_any_case(text, *choice))
            return true;
    }
    return false;
}

static bool is_whole_text(hx_string text) {
    return text.size > 0 && hx_is_utf8(text);
}

static bool parse(const hx_option_row *row, hx_string text, hx_option_scalar *value) {
    *value = (hx_option_scalar){0};
    switch (row->kind) {
    case HX_TAKES_BOOLEAN:
        return parse_boolean(text, &value->integer);
    case HX_TAKES_INTEGER:
        return parse_integer(text, &value->integer) && value->integer >= row->lowest.integer &&
               value->integer <= row->highest.integer;
    case HX_TAKES_NUMBER:
        return hx_parse_double(text, &value->number) && value->number >= row->lowest.number &&
               value->number <= row->highest.number;
    case HX_TAKES_BYTES:
        return parse_bytes(text, &value->integer);
    case HX_TAKES_CHOICE:
        return parse_choice(text, row->info.range, &value->text);
    default:
        value->text = text;
        if (row->may_be_empty && !text.size)
            return true;
        bool has_nul = memchr(text.data, '\0', text.size) != NULL;
        return row->kind == HX_TAKES_PATH ? !has_nul : is_whole_text(text) && (row->kind == HX_TAKES_LIST || !has_nul);
    }
}

/* `given` introduces `text`, or stands for a value that has none. */
static hearth_error *refuse(const hx_option_row *row, const char *given, hx_string text, const char *after) {
    static const char *const wanted[] = {
        [HX_TAKES_BOOLEAN] = "one of ",
        [HX_TAKES_INTEGER] = "an integer, ",
        [HX_TAKES_NUMBER] = "a finite number, ",
        [HX_TAKES_BYTES] = "",
        [HX_TAKES_CHOICE] = "one of ",
        [HX_TAKES_TEXT] = "a UTF-8 text that is not empty",
        [HX_TAKES_PATH] = "a path",
        [HX_TAKES_JSON] = "a JSON object, or the text of one",
        [HX_TAKES_LIST] = "UTF-8 texts that are not empty",
    };
    return hx_error(HEARTH_INVALID_INPUT, "%s cannot be %s%.*s%s; it takes %s%s", row->info.name, given, HX_QUOTE(text),
                    after, wanted[row->kind], row->info.range);
}

hearth_error *hx_option_parse(hx_option option, hx_string text, hx_option_scalar *value) {
    const hx_option_row *row = &hx_option_table[option];
    if (parse(row, text, value))
        return NULL;
    double real;
    bool past_64_bits = row->kind == HX_TAKES_INTEGER && hx_parse_double(text, &real) && real >= 0x1p63;
    return refuse(row, past_64_bits ? "as large as \"" : "\"", text, "\"");
}

static bool takes_json_kind(hx_option_kind kind, hx_json_kind given) {
    if (kind == HX_TAKES_BOOLEAN)
        return given == HX_JSON_BOOLEAN;
    if (kind == HX_TAKES_INTEGER || kind == HX_TAKES_NUMBER)
        return given == HX_JSON_NUMBER;
    return given == HX_JSON_STRING || (kind == HX_TAKES_BYTES && given == HX_JSON_NUMBER);
}

hearth_error *hx_option_parse_json(hx_option option, const hx_json *json, hx_option_scalar *value) {
    static const char *const given[] = {
        [HX_JSON_NULL] = "null",          [HX_JSON_BOOLEAN] = "",
        [HX_JSON_NUMBER] = "the number ", [HX_JSON_STRING] = "the string \"",
        [HX_JSON_ARRAY] = "an array",     [HX_JSON_OBJECT] = "an object",
    };
    const hx_option_row *row = &hx_option_table[option];
    if (takes_json_kind(row->kind, json->kind))
        return hx_option_parse(option, json->text, value);
    return refuse(row, given[json->kind], json->text, json->kind == HX_JSON_STRING ? "\"" : "");
}
