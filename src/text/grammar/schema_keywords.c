/* Gathers the schemas that apply to a value, and checks their keywords. */
#include <math.h>

#include "base/digit.h"
#include "base/number.h"
#include "text/grammar/schema_compiler.h"

enum { MOST_STEPS = 1 << 24, DEEPEST = 64, LOOKS_PER_STEP = 16 };

hx_term hx_schema_refuse(hx_schema_compiler *compiler, const char *keyword, const char *problem) {
    return hx_grammar_fail(compiler->grammar,
                           hx_error(HEARTH_INVALID_INPUT, "the schema's \"%s\" %s", keyword, problem));
}

bool hx_schema_step(hx_schema_compiler *compiler, size_t steps) {
    compiler->steps += steps;
    if (!hx_grammar_failed(compiler->grammar) && (compiler->steps > MOST_STEPS || compiler->depth > DEEPEST))
        hx_grammar_fail(compiler->grammar, hx_error(HEARTH_INVALID_INPUT, "the schema is too complex; simplify it"));
    return !hx_grammar_failed(compiler->grammar);
}

bool hx_schemas_step(hx_schema_compiler *compiler, const hx_schemas *all, size_t times) {
    return hx_schema_step(compiler, (size_t)HX_MIN(1 + all->bulk * times / LOOKS_PER_STEP, MOST_STEPS + 1));
}

static bool is_among(hx_string word, const char *words) {
    for (hx_string rest = hx_string_of(words); rest.size > 0;)
        if (hx_string_equal(hx_string_split(&rest, ' '), word))
            return true;
    return false;
}

static bool holds_only(const hx_json *array, hx_json_kind kind) {
    for (size_t i = 0; i < array->count; i++)
        if (array->items[i].kind != kind)
            return false;
    return array->kind == HX_JSON_ARRAY;
}

/* NULL if all is well. Unknown keywords are annotations, as the standard says. */
static const char *problem_with(const hx_json *keyword) {
    hx_string name = keyword->key;
    double number = NAN;
    hx_json_double(keyword, &number);
    if (is_among(name, "if contains dependencies dependentRequired dependentSchemas unevaluatedItems "
                       "unevaluatedProperties $dynamicRef $recursiveRef extends disallow divisibleBy"))
        return "cannot be enforced; remove it, and check the answer afterwards";
    if (is_among(name, "minLength maxLength minItems maxItems minProperties maxProperties"))
        return number >= 0 && number == trunc(number) ? NULL : "must be a whole number, 0 or more";
    if (is_among(name, "exclusiveMinimum exclusiveMaximum") && keyword->kind == HX_JSON_BOOLEAN)
        return NULL;
    if (is_among(name, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"))
        return isfinite(number) ? NULL : "must be a finite number";
    if (is_among(name, "enum allOf anyOf oneOf prefixItems"))
        return keyword->kind == HX_JSON_ARRAY ? NULL : "must be an array";
    if (is_among(name, "properties patternProperties"))
        return keyword->kind == HX_JSON_OBJECT ? NULL : "must be an object";
    if (is_among(name, "$ref pattern format"))
        return keyword->kind == HX_JSON_STRING ? NULL : "must be a string";
    if (hx_string_is(name, "uniqueItems"))
        return keyword->kind == HX_JSON_BOOLEAN ? NULL : "must be true or false";
    if (hx_string_is(name, "required"))
        return holds_only(keyword, HX_JSON_STRING) ? NULL : "must be an array of names";
    return NULL;
}

static uint32_t read_types(hx_schema_compiler *compiler, const hx_json *type) {
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object", "integer"};
    uint32_t types = 0;
    if (holds_only(type, HX_JSON_STRING)) {
        for (size_t i = 0; i < type->count; i++)
            types |= read_types(compiler, &type->items[i]);
        return types;
    }
    for (size_t i = 0; i < HX_COUNT(names); i++)
        if (type->kind == HX_JSON_STRING && hx_string_is(type->text, names[i]))
            return 1U << i | (i == HX_JSON_NUMBER ? HX_TYPE_INTEGER : 0);
    return hx_schema_refuse(compiler, "type", "must be null, boolean, integer, number, string, array or object");
}

/* Undoes the escapes of a URI and of a JSON pointer. */
static void unescape(hx_string step, hx_buffer *name) {
    for (size_t i = 0; i < step.size; i++) {
        char byte = step.data[i];
        if (byte == '%' && i + 2 < step.size && hx_digit_value(step.data[i + 1]) < 16 &&
            hx_digit_value(step.data[i + 2]) < 16) {
            byte = (char)(hx_digit_value(step.data[i + 1]) * 16 + hx_digit_value(step.data[i + 2]));
            i += 2;
        } else if (byte == '~' && i + 1 < step.size) {
            byte = step.data[++i] == '1' ? '/' : '~';
        }
        hx_buffer_append_byte(name, byte);
    }
}

static const hx_json *follow(hx_schema_compiler *compiler, hx_string reference) {
    hx_string rest = reference;
    const hx_json *at = hx_string_is(hx_string_split(&rest, '/'), "#") ? compiler->root : NULL;
    while (at && rest.size > 0 && hx_schema_step(compiler, HX_LOOK_UP_STEPS)) {
        hx_buffer name = {0};
        uint64_t index;
        unescape(hx_string_split(&rest, '/'), &name);
        hx_string key = {hx_buffer_text(&name), name.size};
        bool is_item = at->kind == HX_JSON_ARRAY && hx_parse_uint(key, &index) && index < at->count;
        at = is_item ? &at->items[index] : hx_json_member(at, key);
        if (name.failed)
            hx_grammar_fail(compiler->grammar, hx_no_memory());
        hx_buffer_free(&name);
    }
    if (!at)
        hx_grammar_fail(compiler->grammar,
                        hx_error(HEARTH_INVALID_INPUT,
                                 "the schema's \"$ref\" to \"%.*s\" leads nowhere; point into the schema itself, as in "
                                 "\"#/$defs/name\"",
                                 HX_QUOTE(reference)));
    return at;
}

static void apply(hx_schema_compiler *compiler, hx_schemas *all, const hx_json *keyword) {
    bool is_read_whole = keyword->kind == HX_JSON_NUMBER || hx_string_is(keyword->key, "$ref");
    bool is_searched = hx_string_is(keyword->key, "type") || hx_string_is(keyword->key, "required");
    size_t bulk = 1 + (is_read_whole ? keyword->text.size : 0);
    all->bulk += bulk;
    hx_schema_step(compiler, bulk + (is_searched ? keyword->count : 0));
    const char *problem = problem_with(keyword);
    if (problem) {
        hx_schema_refuse(compiler, keyword->key.data, problem);
    } else if (hx_string_is(keyword->key, "type")) {
        all->types &= read_types(compiler, keyword);
    } else if (hx_string_is(keyword->key, "$ref")) {
        hx_schemas_add(compiler, all, follow(compiler, keyword->text));
    } else if (hx_string_is(keyword->key, "allOf")) {
        for (size_t i = 0; i < keyword->count && !hx_grammar_failed(compiler->grammar); i++)
            hx_schemas_add(compiler, all, &keyword->items[i]);
    } else if (hx_string_is(keyword->key, "not")) {
        /* Zod writes "never" as the negation of anything. */
        if (!hx_json_bool(keyword, keyword->kind == HX_JSON_OBJECT && keyword->count == 0))
            hx_schema_refuse(compiler, "not", "cannot be enforced; remove it, and check the answer afterwards");
        all->types = 0;
    }
}

void hx_schemas_add(hx_schema_compiler *compiler, hx_schemas *all, const hx_json *schema) {
    if (!schema || !hx_schema_step(compiler, 16 * (1 + schema->count)))
        return;
    if (schema->kind == HX_JSON_BOOLEAN) {
        all->types &= hx_json_bool(schema, false) ? HX_TYPE_ANY : 0;
        return;
    }
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i] == schema)
            return;
    if (schema->kind != HX_JSON_OBJECT)
        hx_schema_refuse(compiler, schema->key.size ? schema->key.data : "root or list item",
                         "must be a schema: an object, true or false");
    else if (all->count == HX_MOST_SCHEMAS)
        hx_schema_refuse(compiler, "allOf",
                         "or \"anyOf\", \"oneOf\" and \"$ref\" combine more than 32 schemas for one value; merge some");
    else if (schema != compiler->root && hx_json_get(schema, "$id") &&
             (hx_json_get(schema, "$defs") || hx_json_get(schema, "definitions")))
        hx_schema_refuse(compiler, "$id", "starts a schema inside the schema; move its definitions to the root");
    else
        all->items[all->count++] = schema;
    for (size_t i = 0; i < schema->count && !hx_grammar_failed(compiler->grammar); i++)
        apply(compiler, all, &schema->items[i]);
}

const hx_json *hx_schemas_find(const hx_schemas *all, const char *keyword) {
    const hx_json *found = NULL;
    for (size_t i = 0; i < all->count && !found; i++)
        found = hx_json_member(all->items[i], hx_string_of(keyword));
    return found;
}

void hx_schemas_counts(const hx_schemas *all, const char *lower, const char *upper, uint32_t *least, uint32_t *most) {
    *least = 0;
    *most = HX_UNBOUNDED;
    for (size_t i = 0; i < all->count; i++) {
        double count;
        if (hx_json_double(hx_json_get(all->items[i], lower), &count) && count > *least)
            *least = (uint32_t)fmin(count, HX_UNBOUNDED - 1);
        if (hx_json_double(hx_json_get(all->items[i], upper), &count) && count >= 0 && count < *most)
            *most = (uint32_t)count;
    }
}
