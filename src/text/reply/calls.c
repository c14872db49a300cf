#include "text/reply/calls.h"

#include <string.h>

#include "base/memory.h"

enum { DEEPEST = 64, MOST_REFERENCES = 16 };
#define GEMMA_QUOTE "<|\"|>"
#define BLANKS " \t\r\n"

typedef struct reader {
    hx_string rest;
    bool met_end; /* something was decided by where the text happens to end */
    bool has_no_memory;
    const hx_tools *tools;
    hx_calls *calls;
    hx_arena arena;
} reader;

static hx_string take(reader *read, size_t size) {
    hx_string taken = {read->rest.data, size};
    read->rest = (hx_string){read->rest.data + size, read->rest.size - size};
    return taken;
}

static bool is_one_of(char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

/* Whether `text` comes next, after any blanks. */
static bool sees(reader *read, const char *text) {
    while (read->rest.size > 0 && is_one_of(read->rest.data[0], BLANKS))
        take(read, 1);
    read->met_end |= read->rest.size < strlen(text) && memcmp(read->rest.data, text, read->rest.size) == 0;
    return hx_string_starts_with(read->rest, text);
}

static bool accept(reader *read, const char *text) {
    return sees(read, text) && take(read, strlen(text)).data;
}

static bool take_until(reader *read, const char *end, hx_string *taken) {
    size_t size = hx_string_find(read->rest, hx_string_of(end));
    read->met_end |= size == SIZE_MAX;
    if (size == SIZE_MAX)
        return false;
    *taken = take(read, size);
    take(read, strlen(end));
    return true;
}

static hx_string take_word(reader *read, const char *ends) {
    size_t size = 0;
    while (size < read->rest.size && !is_one_of(read->rest.data[size], ends))
        size++;
    read->met_end |= size == read->rest.size;
    return hx_string_trim(take(read, size));
}

static const hx_json *parse(reader *read, hx_string text) {
    const hx_json *value;
    hearth_error *error = hx_json_parse(&read->arena, text.data, text.size, &value);
    read->has_no_memory |= hearth_error_status(error) == HEARTH_OUT_OF_MEMORY;
    hearth_error_free(error);
    return value;
}

/* Takes the string, array or object that starts here. A marker inside one of its strings is only text. */
static const hx_json *take_json(reader *read) {
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < read->rest.size; at++) {
        char byte = read->rest.data[at];
        at += in_string && byte == '\\';
        in_string ^= byte == '"';
        if (in_string)
            continue;
        if (byte == '<')
            return NULL;
        depth += byte == '{' || byte == '[';
        depth -= byte == '}' || byte == ']';
        if (depth == 0)
            return parse(read, take(read, at + 1));
    }
    read->met_end = true;
    return NULL;
}

/* Takes the writer's text over. */
static bool add_written(reader *read, const hx_json *tool, hx_json_writer *arguments, bool is_sound) {
    hx_calls *calls = read->calls;
    bool is_kept = is_sound && tool;
    if (arguments->buffer.failed || (is_kept && !HX_RESERVE(calls->items, calls->capacity, calls->count + 1))) {
        read->has_no_memory = true;
        is_kept = false;
    }
    if (is_kept)
        calls->items[calls->count++] = (hx_call){.tool = tool, .arguments = arguments->buffer.data};
    else
        hx_buffer_free(&arguments->buffer);
    return is_kept;
}

static bool add_call(reader *read, hx_string name, const hx_json *arguments) {
    hx_json_writer writer = {0};
    if (arguments && arguments->kind == HX_JSON_STRING)
        arguments = parse(read, arguments->text);
    if (!hx_json_is(arguments, HX_JSON_OBJECT))
        return false;
    hx_json_put_tree(&writer, NULL, arguments);
    return add_written(read, hx_tools_find(read->tools, name), &writer, true);
}

static bool add_object(reader *read, const hx_json *call) {
    static const hx_json none = {.kind = HX_JSON_OBJECT};
    const hx_json *name = hx_json_get(call, "name"), *arguments = hx_json_get(call, "arguments");
    if (!arguments)
        arguments = hx_json_get(call, "parameters");
    /* Other members may be the arguments under a wrong name, which must not get lost. */
    return hx_json_text(name) && add_call(read, name->text, arguments || call->count > 1 ? arguments : &none);
}

static bool read_objects(reader *read) {
    const hx_json *found = sees(read, "{") || sees(read, "[") ? take_json(read) : NULL;
    if (!found || found->kind != HX_JSON_ARRAY)
        return found && add_object(read, found);
    for (size_t i = 0; i < found->count; i++)
        if (!add_object(read, &found->items[i]))
            return false;
    return found->count > 0;
}

static bool read_named(reader *read) {
    hx_string name = take_word(read, "[{\n");
    if (accept(read, "[CALL_ID]"))
        take_word(read, "[{\n");
    accept(read, "[ARGS]");
    return sees(read, "{") && add_call(read, name, take_json(read));
}

/* The target of a "$ref" such as "#/$defs/name", or NULL. */
static const hx_json *referred(const hx_json *root, const hx_json *schema) {
    const char *reference = hx_json_text(hx_json_get(schema, "$ref"));
    const char *slash = reference ? strrchr(reference, '/') : NULL;
    const hx_json *definitions = hx_json_get(root, "$defs");
    return slash ? hx_json_get(definitions ? definitions : hx_json_get(root, "definitions"), slash + 1) : NULL;
}

static unsigned kind_named(hx_string type) {
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};
    for (size_t kind = 0; kind < HX_COUNT(names); kind++)
        if (hx_string_is(type, names[kind]))
            return 1U << kind;
    return 0;
}

/* A bit for each hx_json_kind that the schema names as a type, or has among its values. */
static unsigned kinds_in(const hx_json *root, const hx_json *schema, unsigned *references_left) {
    static const char *const combinations[] = {"anyOf", "oneOf", "allOf"};
    const hx_json *type = hx_json_get(schema, "type"), *values = hx_json_get(schema, "enum");
    const hx_json *constant = hx_json_get(schema, "const"), *target = referred(root, schema);
    unsigned kinds = (type ? kind_named(type->text) : 0) | (constant ? 1U << constant->kind : 0);
    for (size_t i = 0; type && i < type->count; i++)
        kinds |= kind_named(type->items[i].text);
    for (size_t i = 0; values && i < values->count; i++)
        kinds |= 1U << values->items[i].kind;
    for (size_t i = 0; i < HX_COUNT(combinations); i++) {
        const hx_json *branches = hx_json_get(schema, combinations[i]);
        for (size_t j = 0; branches && j < branches->count; j++)
            kinds |= kinds_in(root, &branches->items[j], references_left);
    }
    if (!target || *references_left == 0)
        return kinds;
    --*references_left;
    return kinds | kinds_in(root, target, references_left);
}

/* This form quotes nothing, so the tool's schema says whether 42 is a number or a string. */
static void put_parameter(reader *read, hx_json_writer *out, const char *key, hx_string text,
                          const hx_json *parameters) {
    static const char *const python[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    size_t start = hx_string_starts_with(text, "\n");
    text = (hx_string){text.data + start, text.size - start};
    text.size -= hx_string_ends_with(text, "\n");
    hx_string json = hx_string_trim(text);
    for (size_t i = 0; i < HX_COUNT(python); i++)
        json = hx_string_is(json, python[i][0]) ? hx_string_of(python[i][1]) : json;
    const hx_json *value = parse(read, json);
    const hx_json *schema = hx_json_get(hx_json_get(parameters, "properties"), key);
    unsigned kinds = value ? kinds_in(parameters, schema, &(unsigned){MOST_REFERENCES}) : 0;
    bool is_typed =
        value && value->kind != HX_JSON_STRING && (!(kinds >> HX_JSON_STRING & 1) || kinds >> value->kind & 1);
    if (is_typed)
        hx_json_put_tree(out, key, value);
    else
        hx_json_put_string(out, key, text);
}

static const char *keep(reader *read, hx_string text) {
    const char *kept = hx_arena_strndup(&read->arena, text.data, text.size);
    read->has_no_memory |= !kept;
    return kept ? kept : "";
}

static bool read_tagged(reader *read) {
    const hx_json *tool = hx_tools_find(read->tools, take_word(read, ">\n"));
    hx_json_writer out = {0};
    bool is_sound = tool && accept(read, ">");
    hx_json_begin_object(&out, NULL);
    while (is_sound && accept(read, "<parameter=")) {
        const char *key = keep(read, take_word(read, ">\n"));
        hx_string text;
        is_sound = accept(read, ">") && take_until(read, "</parameter>", &text);
        if (is_sound)
            put_parameter(read, &out, key, text, hx_tool_member(tool, "parameters"));
    }
    hx_json_end_object(&out);
    return add_written(read, tool, &out, is_sound && accept(read, "</function>"));
}

/* A string in Gemma's quotes or JSON's, or else a bare word. */
static bool take_gemma_text(reader *read, const char *ends, hx_string *text, bool *is_quoted) {
    *is_quoted = true;
    if (accept(read, GEMMA_QUOTE))
        return take_until(read, GEMMA_QUOTE, text);
    if (sees(read, "\"")) {
        const hx_json *string = take_json(read);
        *text = string ? string->text : hx_string_of("");
        return string;
    }
    *is_quoted = false;
    *text = take_word(read, ends);
    return text->size > 0;
}

static bool read_gemma_value(reader *read, hx_json_writer *out, const char *key, unsigned depth);

static bool read_gemma_members(reader *read, hx_json_writer *out, bool has_keys, unsigned depth) {
    const char *close = has_keys ? "}" : "]";
    if (accept(read, close))
        return true;
    do {
        hx_string key = {0};
        bool is_quoted;
        if (has_keys && !(take_gemma_text(read, ":,{}<", &key, &is_quoted) && accept(read, ":")))
            return false;
        if (depth >= DEEPEST || !read_gemma_value(read, out, has_keys ? keep(read, key) : NULL, depth + 1))
            return false;
    } while (accept(read, ","));
    return accept(read, close);
}

static bool read_gemma_value(reader *read, hx_json_writer *out, const char *key, unsigned depth) {
    bool is_object = accept(read, "{"), is_quoted;
    if (is_object || accept(read, "[")) {
        (is_object ? hx_json_begin_object : hx_json_begin_array)(out, key);
        bool is_sound = read_gemma_members(read, out, is_object, depth);
        (is_object ? hx_json_end_object : hx_json_end_array)(out);
        return is_sound;
    }
    hx_string text;
    if (!take_gemma_text(read, ",]}<", &text, &is_quoted))
        return false;
    const hx_json *value = is_quoted ? &(hx_json){.kind = HX_JSON_STRING, .text = text}
                                     : parse(read, hx_string_is(text, "None") ? hx_string_of("null") : text);
    if (value)
        hx_json_put_tree(out, key, value);
    return value;
}

static bool read_gemma(reader *read) {
    const hx_json *tool = accept(read, "call:") ? hx_tools_find(read->tools, take_word(read, "{<\n")) : NULL;
    hx_json_writer out = {0};
    return add_written(read, tool, &out, tool && sees(read, "{") && read_gemma_value(read, &out, NULL, 0));
}

static bool read_body(reader *read, hx_call_form form) {
    if (form == HX_CALL_GEMMA)
        return read_gemma(read);
    if (form == HX_CALL_OBJECT && accept(read, "<function="))
        return read_tagged(read);
    return form == HX_CALL_NAMED && !sees(read, "[") ? read_named(read) : read_objects(read);
}

void hx_calls_cut(hx_calls *calls, size_t count) {
    while (calls->count > count)
        hx_free(calls->items[--calls->count].arguments);
}

hx_call_outcome hx_calls_read(hx_calls *calls, const hx_call_style *style, const hx_tools *tools, hx_string text,
                              bool is_whole, size_t *size) {
    reader read = {.rest = text, .tools = tools, .calls = calls};
    size_t before = calls->count;
    bool is_sound = read_body(&read, style->form);
    /* Models do leave the closing marker out. */
    const char *close = style->form == HX_CALL_BARE ? ";" : style->close;
    hx_string after_body = read.rest;
    if (is_sound && close[0] && !accept(&read, close))
        read.rest = after_body;
    hx_arena_free(&read.arena);
    hx_call_outcome outcome = read.has_no_memory          ? HX_CALL_NO_MEMORY
                              : read.met_end && !is_whole ? HX_CALL_UNFINISHED
                              : is_sound                  ? HX_CALL_READ
                                                          : HX_CALL_MALFORMED;
    if (outcome == HX_CALL_READ)
        *size = text.size - read.rest.size;
    else
        hx_calls_cut(calls, before);
    return outcome;
}
