/* What follows from several schemas together. */
#include "text/grammar/schema_compiler.h"

#include <math.h>

enum { DEEPEST_PROOF = 6 };

hx_schemas hx_schemas_of_member(hx_schema_compiler *compiler, const hx_schemas *all, hx_string name) {
    hx_schemas member = HX_NO_SCHEMAS;
    hx_schemas_step(compiler, all, 3);
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *properties = hx_json_get(all->items[i], "properties");
        const hx_json *declared = hx_json_member(properties, name);
        hx_schema_step(compiler, HX_LOOK_UP_STEPS + name.size);
        if (hx_json_get(all->items[i], "patternProperties"))
            hx_schema_refuse(compiler, "patternProperties", "cannot be enforced beside named properties; use only one");
        hx_schemas_add(compiler, &member, declared ? declared : hx_json_get(all->items[i], "additionalProperties"));
    }
    return member;
}

bool hx_schemas_tell_by(hx_schema_compiler *compiler, const hx_schemas *all, hx_string name) {
    if (!all->settled_one)
        return false;
    hx_schemas member = hx_schemas_of_member(compiler, all, name);
    size_t count;
    return hx_schemas_listed(&member, &count) && count == 1;
}

static bool is_written(hx_schema_compiler *compiler, const hx_schemas *all, hx_string name) {
    hx_schemas_step(compiler, all, 1);
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *required = hx_json_get(all->items[i], "required");
        for (size_t j = 0; required && j < required->count && hx_schema_step(compiler, 1); j++)
            if (hx_string_equal(required->items[j].text, name))
                return true;
    }
    return hx_schemas_tell_by(compiler, all, name);
}

const hx_json *hx_schemas_listed(const hx_schemas *all, size_t *count) {
    const hx_json *constant = hx_schemas_find(all, "const"), *values = hx_schemas_find(all, "enum");
    *count = constant ? 1 : values ? values->count : 0;
    return constant ? constant : values ? values->items : NULL;
}

bool hx_schema_values_equal(hx_schema_compiler *compiler, const hx_json *a, const hx_json *b) {
    double x, y;
    if (!b || a->kind != b->kind || a->count != b->count)
        return false;
    size_t searches = a->kind == HX_JSON_OBJECT ? a->count : 0;
    size_t digits = a->kind == HX_JSON_NUMBER ? a->text.size + b->text.size : 0;
    if (!hx_schema_step(compiler, a->count + digits / 8 + a->text.size / 256 + HX_MIN(searches, 1 << 15) * searches))
        return false;
    if (hx_json_double(a, &x) && hx_json_double(b, &y))
        return x == y && (fabs(x) < 0x1p53 || hx_string_equal(a->text, b->text));
    for (size_t i = 0; i < a->count; i++)
        if (!hx_schema_values_equal(compiler, &a->items[i],
                                    a->kind == HX_JSON_ARRAY ? &b->items[i] : hx_json_member(b, a->items[i].key)))
            return false;
    return (a->kind != HX_JSON_STRING && a->kind != HX_JSON_BOOLEAN) || hx_string_equal(a->text, b->text);
}

static bool enum_has(hx_schema_compiler *compiler, const hx_json *values, const hx_json *value) {
    if ((uintptr_t)value - (uintptr_t)values->items < values->count * sizeof *value)
        return true;
    for (size_t i = 0; i < values->count && hx_schema_step(compiler, 1); i++)
        if (hx_schema_values_equal(compiler, value, &values->items[i]))
            return true;
    return false;
}

bool hx_schemas_list(hx_schema_compiler *compiler, const hx_schemas *all, const hx_json *value) {
    double number = 0.5;
    if (!hx_schemas_step(compiler, all, 2) || !hx_schema_step(compiler, value->text.size))
        return false;
    hx_json_double(value, &number);
    if (!isfinite(number) || !(all->types & (number == trunc(number) ? HX_TYPE_INTEGER : 1U << value->kind)))
        return false;
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *constant = hx_json_member(all->items[i], hx_string_of("const"));
        const hx_json *values = hx_json_get(all->items[i], "enum");
        if ((constant && constant != value && !hx_schema_values_equal(compiler, value, constant)) ||
            (values && !enum_has(compiler, values, value)))
            return false;
    }
    return true;
}

static bool counts_clash(const hx_schemas *all, const char *lower, const char *upper) {
    uint32_t least, most;
    hx_schemas_counts(all, lower, upper, &least, &most);
    return least > most;
}

static bool bounds_clash(const hx_schemas *all) {
    static const char *const lower[] = {"minimum", "exclusiveMinimum"}, *const upper[] = {"maximum",
                                                                                          "exclusiveMaximum"};
    for (size_t i = 0; i < 2 * (size_t)all->count; i++)
        for (size_t j = 0; j < 2 * (size_t)all->count; j++) {
            double low, high;
            if (hx_json_double(hx_json_get(all->items[i / 2], lower[i % 2]), &low) &&
                hx_json_double(hx_json_get(all->items[j / 2], upper[j % 2]), &high) &&
                (low > high || (low == high && (i % 2 || j % 2) && fabs(low) < 0x1p53)))
                return true;
        }
    return false;
}

static bool contradict(hx_schema_compiler *compiler, const hx_schemas *all, const hx_schemas *written, unsigned depth);

static bool members_clash(hx_schema_compiler *compiler, const hx_schemas *all, const hx_schemas *written,
                          unsigned depth) {
    for (size_t i = 0; i < 2 * (size_t)all->count; i++) {
        const hx_json *names = hx_json_get(all->items[i / 2], i % 2 ? "required" : "properties");
        for (size_t j = 0; names && j < names->count && hx_schema_step(compiler, 1); j++) {
            hx_string name = i % 2 ? names->items[j].text : names->items[j].key;
            if (i % 2 == 0 && !(written && i / 2 < written->count && is_written(compiler, written, name)))
                continue;
            hx_schemas member = hx_schemas_of_member(compiler, all, name);
            if (contradict(compiler, &member, NULL, depth + 1))
                return true;
        }
    }
    return false;
}

static bool contradict(hx_schema_compiler *compiler, const hx_schemas *all, const hx_schemas *written, unsigned depth) {
    size_t count;
    const hx_json *values = hx_schemas_listed(all, &count);
    if (!hx_schemas_step(compiler, all, 4 + 4 * (size_t)all->count) || depth > DEEPEST_PROOF)
        return false;
    for (size_t i = 0; i < count; i++)
        if (hx_schemas_list(compiler, all, &values[i]))
            return false;
    uint32_t types = values ? 0 : all->types;
    if (bounds_clash(all))
        types &= ~(uint32_t)(HX_TYPE_INTEGER | HX_TYPE_FRACTION);
    if (counts_clash(all, "minLength", "maxLength"))
        types &= ~(uint32_t)HX_TYPE_STRING;
    if (counts_clash(all, "minItems", "maxItems"))
        types &= ~(uint32_t)HX_TYPE_ARRAY;
    return types == 0 || (types == HX_TYPE_OBJECT && members_clash(compiler, all, written, depth));
}

bool hx_schemas_exclude(hx_schema_compiler *compiler, const hx_schemas *written, const hx_json *other) {
    hx_schemas both = *written;
    hx_schemas_add(compiler, &both, other);
    return contradict(compiler, &both, written, 0);
}
