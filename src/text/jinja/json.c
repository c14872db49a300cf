#include "text/jinja/json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/number.h"
#include "text/jinja/print.h"

static jinja_value read_number(hx_jinja *jinja, const hx_json *json) {
    int64_t integer;
    if (hx_parse_int(json->text, &integer))
        return jinja_integer(integer);
    double number = 0;
    hx_json_double(json, &number);
    if (json->text.data[strspn(json->text.data, "-0123456789")])
        return jinja_float(number);
    jinja_value huge = hx_jinja_string(jinja, json->text, JINJA_FROM_DATA);
    huge.kind = JINJA_HUGE_INTEGER;
    huge.number = number;
    return huge;
}

/* A repeated key keeps its first place and its last value. */
static jinja_value read_object(hx_jinja *jinja, const hx_json *json) {
    jinja_value dict = jinja_empty(JINJA_DICT);
    hx_map places = {0};
    for (size_t i = 0; i < json->count && jinja_ok(jinja); i++) {
        const hx_json *member = &json->items[i];
        jinja_value pair[] = {hx_jinja_string(jinja, member->key, JINJA_FROM_DATA), hx_jinja_from_json(jinja, member)};
        int32_t place = hx_map_get(&places, member->key);
        if (place >= 0 && dict.block)
            dict.block->items[place] = pair[1];
        else if (hx_map_put(&places, member->key, (int32_t)dict.size + 1))
            hx_jinja_push_items(jinja, &dict, pair, 2);
        else
            hx_jinja_out_of_memory(jinja);
    }
    hx_map_free(&places);
    return dict;
}

static jinja_value read_array(hx_jinja *jinja, const hx_json *json) {
    jinja_value list = jinja_empty(JINJA_LIST);
    for (size_t i = 0; i < json->count && jinja_ok(jinja); i++)
        hx_jinja_push(jinja, &list, hx_jinja_from_json(jinja, &json->items[i]));
    return list;
}

jinja_value hx_jinja_from_json(hx_jinja *jinja, const hx_json *json) {
    if (!jinja_descend(jinja))
        return jinja_undefined();
    switch (json->kind) {
    case HX_JSON_BOOLEAN:
        return jinja_boolean(hx_json_bool(json, false));
    case HX_JSON_NUMBER:
        return read_number(jinja, json);
    case HX_JSON_STRING:
        return hx_jinja_string(jinja, json->text, JINJA_FROM_DATA);
    case HX_JSON_ARRAY:
        return read_array(jinja, json);
    case HX_JSON_OBJECT:
        return read_object(jinja, json);
    default:
        return jinja_none();
    }
}

typedef struct json_writer {
    hx_jinja *jinja;
    jinja_value text;
    jinja_escaper *escaper;
    jinja_value indent; /* a string, or none for a single line */
    jinja_value item_separator, key_separator;
    bool sorts_keys;
    int64_t depth;
} json_writer;

static jinja_escape escape_controls(uint32_t character) {
    static const char *const short_forms[] = {
        ['\b'] = "b", ['\t'] = "t", ['\n'] = "n", ['\f'] = "f", ['\r'] = "r", ['"'] = "\"", ['\\'] = "\\"};
    jinja_escape escape = {""};
    if (character <= '\\' && short_forms[character])
        snprintf(escape.text, sizeof escape.text, "\\%s", short_forms[character]);
    else if (character < ' ')
        snprintf(escape.text, sizeof escape.text, "\\u%04x", (unsigned)character);
    return escape;
}

static jinja_escape escape_beyond_ascii(uint32_t character) {
    jinja_escape escape = escape_controls(character);
    if (character >= 0x10000)
        snprintf(escape.text, sizeof escape.text, "\\u%04x\\u%04x", 0xD800U + (((character - 0x10000U) >> 10) & 0x3FFU),
                 0xDC00U + (character & 0x3FFU));
    else if (character > '~')
        snprintf(escape.text, sizeof escape.text, "\\u%04x", (unsigned)character);
    return escape;
}

static void write_literal(json_writer *writer, const char *literal) {
    hx_jinja_append_literal(writer->jinja, &writer->text, literal);
}

static void write_scalar(json_writer *writer, jinja_value value) {
    if (value.kind == JINJA_STRING) {
        write_literal(writer, "\"");
        hx_jinja_append_escaped(writer->jinja, &writer->text, value, writer->escaper);
        write_literal(writer, "\"");
    } else if (value.kind == JINJA_NONE) {
        write_literal(writer, "null");
    } else if (value.kind == JINJA_BOOLEAN) {
        write_literal(writer, value.integer ? "true" : "false");
    } else if (value.kind == JINJA_FLOAT && !isfinite(value.number)) {
        write_literal(writer, isnan(value.number) ? "NaN" : value.number < 0 ? "-Infinity" : "Infinity");
    } else if (jinja_is_number(value)) {
        hx_jinja_append_repr(writer->jinja, &writer->text, value);
    } else {
        hx_jinja_cannot(writer->jinja, "make JSON of", value);
    }
}

static void write_key(json_writer *writer, jinja_value key) {
    const char *quote = key.kind == JINJA_STRING ? "" : "\"";
    write_literal(writer, quote);
    write_scalar(writer, key);
    write_literal(writer, quote);
    hx_jinja_append(writer->jinja, &writer->text, writer->key_separator);
}

static void start_line(json_writer *writer) {
    if (writer->indent.kind == JINJA_NONE)
        return;
    write_literal(writer, "\n");
    hx_jinja_append_repeated(writer->jinja, &writer->text, writer->indent, writer->depth);
}

static void write_value(json_writer *writer, jinja_value value) {
    hx_jinja *jinja = writer->jinja;
    bool is_dict = value.kind == JINJA_DICT;
    if (!is_dict && value.kind != JINJA_LIST && value.kind != JINJA_TUPLE) {
        write_scalar(writer, value);
        return;
    }
    jinja_value items = is_dict ? hx_jinja_dict_view(jinja, value, JINJA_DICT_ITEMS) : value;
    if (is_dict && writer->sorts_keys)
        items = hx_jinja_sort(jinja, items, items, false);
    write_literal(writer, is_dict ? "{" : "[");
    writer->depth++;
    for (size_t i = 0; i < items.size && jinja_descend(jinja); i++) {
        if (i > 0)
            hx_jinja_append(jinja, &writer->text, writer->item_separator);
        start_line(writer);
        jinja_value item = jinja_item(items, i);
        if (is_dict)
            write_key(writer, jinja_item(item, 0));
        write_value(writer, is_dict ? jinja_item(item, 1) : item);
    }
    writer->depth--;
    if (items.size > 0)
        start_line(writer);
    write_literal(writer, is_dict ? "}" : "]");
}

jinja_value hx_jinja_to_json(hx_jinja *jinja, const jinja_call *call) {
    jinja_value indent = call->arguments[1], separators = call->arguments[2];
    json_writer writer = {
        .jinja = jinja,
        .text = jinja_empty(JINJA_STRING),
        .escaper = hx_jinja_is_true(call->arguments[0]) ? escape_beyond_ascii : escape_controls,
        .indent = jinja_is_set(indent) ? hx_jinja_indentation(jinja, indent) : jinja_none(),
        .item_separator = hx_jinja_literal(jinja, jinja_is_set(indent) ? "," : ", "),
        .key_separator = hx_jinja_literal(jinja, ": "),
        .sorts_keys = hx_jinja_is_true(call->arguments[3]),
    };
    if (jinja_is_set(separators)) {
        separators = hx_jinja_iterate(jinja, separators);
        if (separators.size != 2)
            return JINJA_FAIL(jinja, "tojson takes two separators");
        writer.item_separator = hx_jinja_require_string(jinja, jinja_item(separators, 0));
        writer.key_separator = hx_jinja_require_string(jinja, jinja_item(separators, 1));
    }
    write_value(&writer, call->subject);
    return writer.text;
}
