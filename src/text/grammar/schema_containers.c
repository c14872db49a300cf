/* Arrays and objects. Both are built from their end backwards. */
#include "text/grammar/schema_compiler.h"

static uint32_t less(uint32_t count, size_t taken) {
    return count == HX_UNBOUNDED ? count : count > taken ? count - (uint32_t)taken : 0;
}

/* One or more items between commas, and then `close`. */
static hx_term some(hx_schema_compiler *compiler, hx_term item, uint32_t least, uint32_t most, hx_term close) {
    hx_grammar *grammar = compiler->grammar;
    hx_term more = hx_term_repeat(grammar, hx_term_then(grammar, compiler->comma, item), less(least, 1), less(most, 1));
    return most == 0 ? HX_NO_TEXT : HX_SEQUENCE(grammar, item, more, close);
}

static hx_term comma_or_close(hx_schema_compiler *compiler, hx_term rest, hx_term close) {
    return hx_term_or(compiler->grammar, hx_term_then(compiler->grammar, compiler->comma, rest), close);
}

static hx_term enclose(hx_schema_compiler *compiler, const char *open, hx_term content, const char *empty) {
    hx_grammar *grammar = compiler->grammar;
    hx_term filled = hx_term_then(grammar, compiler->gap, content);
    filled = hx_term_or(grammar, filled, empty ? hx_term_text(grammar, empty) : HX_NO_TEXT);
    return hx_term_then(grammar, hx_term_text(grammar, open), filled);
}

/* Before 2020 a tuple was an array in "items". */
static const hx_json *tuple_of(const hx_json *schema) {
    const hx_json *items = hx_json_get(schema, "items");
    return hx_json_is(items, HX_JSON_ARRAY) ? items : hx_json_get(schema, "prefixItems");
}

static hx_schemas schemas_at(hx_schema_compiler *compiler, const hx_schemas *all, size_t index) {
    hx_schemas item = HX_NO_SCHEMAS;
    hx_schemas_step(compiler, all, 4);
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *tuple = tuple_of(all->items[i]), *rest = hx_json_get(all->items[i], "items");
        if (rest && rest == tuple)
            rest = hx_json_get(all->items[i], "additionalItems");
        hx_schemas_add(compiler, &item, tuple && index < tuple->count ? &tuple->items[index] : rest);
    }
    return item;
}

static hx_term item_at(hx_schema_compiler *compiler, const hx_schemas *all, size_t index) {
    hx_schemas item = schemas_at(compiler, all, index);
    return hx_schema_inner_value(compiler, &item);
}

static bool is_repeat(hx_schema_compiler *compiler, const hx_json *values, size_t index) {
    for (size_t i = 0; i < index && hx_schema_step(compiler, 1); i++)
        if (hx_schema_values_equal(compiler, &values[index], &values[i]))
            return true;
    return false;
}

/* One or more values of an enum, and then `close`. Keeping to its order, none can come twice. */
static hx_term some_distinct(hx_schema_compiler *compiler, const hx_schemas *item, uint32_t least, uint32_t most,
                             hx_term close) {
    hx_grammar *grammar = compiler->grammar;
    size_t count;
    const hx_json *values = hx_schemas_listed(item, &count);
    if (!values)
        return hx_schema_refuse(compiler, "uniqueItems",
                                "cannot be enforced unless the items are an \"enum\"; drop repeats afterwards");
    /* By how many were written, as far as the bounds tell that apart: the rest, from the value at hand on. */
    size_t last = most < count ? most : HX_MIN(least, count);
    hx_term *rests = hx_arena_alloc(&compiler->arena, last + 1, sizeof *rests);
    if (!rests)
        return hx_grammar_fail(grammar, hx_no_memory());
    hx_term valid = hx_schema_inner_value(compiler, item);
    for (size_t i = count; i-- > 0 && hx_schema_step(compiler, (last + 1) * count);) {
        if (is_repeat(compiler, values, i))
            continue;
        hx_term value = hx_term_and(grammar, hx_term_json(grammar, &values[i]), valid);
        for (size_t written = 0; written <= last && written < most; written++) {
            hx_term end = written + 1 >= least ? close : HX_NO_TEXT;
            hx_term after = comma_or_close(compiler, rests[HX_MIN(written + 1, last)], end);
            rests[written] = hx_term_or(grammar, hx_term_then(grammar, value, after), rests[written]);
        }
    }
    return rests[0];
}

hx_term hx_schema_array(hx_schema_compiler *compiler, const hx_schemas *all) {
    hx_grammar *grammar = compiler->grammar;
    uint32_t least, most;
    size_t fixed = 0;
    bool is_set = false;
    hx_schemas_counts(all, "minItems", "maxItems", &least, &most);
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *tuple = tuple_of(all->items[i]);
        fixed = HX_MAX(fixed, tuple ? HX_MIN(tuple->count, most) : 0);
        is_set |= most > 1 && hx_json_bool(hx_json_get(all->items[i], "uniqueItems"), false);
    }
    if (least > most)
        return HX_NO_TEXT;
    hx_term close = hx_term_then(grammar, compiler->gap, hx_term_text(grammar, "]"));
    if (is_set) {
        hx_schemas item = fixed ? HX_NO_SCHEMAS : schemas_at(compiler, all, 0);
        return enclose(compiler, "[", some_distinct(compiler, &item, least, most, close), least == 0 ? "]" : NULL);
    }
    hx_term rest = some(compiler, item_at(compiler, all, fixed), less(least, fixed), less(most, fixed), close);
    for (size_t i = fixed; i-- > 0 && !hx_grammar_failed(grammar);) {
        hx_term after = comma_or_close(compiler, rest, i + 1 >= least ? close : HX_NO_TEXT);
        rest = hx_term_then(grammar, item_at(compiler, all, i), after);
    }
    return enclose(compiler, "[", rest, least == 0 ? "]" : NULL);
}

enum { WIDEST_CHOICE = 64 };

typedef struct object_plan {
    hx_string *names; /* the declared ones in their order, and then those that are only required */
    size_t count, capacity;
    hx_map is_required; /* 0 or 1 for each name */
    hx_term any_name;   /* with its quotes */
    bool limits_names;
} object_plan;

static void list_names(hx_schema_compiler *compiler, const hx_schemas *all, object_plan *plan) {
    for (size_t i = 0; i < 2 * (size_t)all->count; i++) {
        bool is_declared = i < all->count;
        const hx_json *names = hx_json_get(all->items[i % all->count], is_declared ? "properties" : "required");
        for (size_t j = 0; names && j < names->count && hx_schema_step(compiler, 64); j++) {
            hx_string name = is_declared ? names->items[j].key : names->items[j].text;
            bool is_new = hx_map_get(&plan->is_required, name) < 0;
            if (!hx_map_put(&plan->is_required, name, !is_declared) ||
                !HX_RESERVE(plan->names, plan->capacity, plan->count + 1))
                hx_grammar_fail(compiler->grammar, hx_no_memory());
            else if (is_new)
                plan->names[plan->count++] = name;
        }
    }
}

static void plan_names(hx_schema_compiler *compiler, const hx_schemas *all, object_plan *plan) {
    hx_schemas name = {.types = HX_TYPE_STRING};
    for (size_t i = 0; i < all->count; i++)
        hx_schemas_add(compiler, &name, hx_json_get(all->items[i], "propertyNames"));
    plan->limits_names = hx_schemas_find(all, "propertyNames");
    plan->any_name = hx_schema_value(compiler, &name);
    list_names(compiler, all, plan);
}

static hx_term quoted(hx_grammar *grammar, hx_term content) {
    hx_term quote = hx_term_text(grammar, "\"");
    return HX_SEQUENCE(grammar, quote, content, quote);
}

static hx_term every_spelling(hx_grammar *grammar, hx_string name) {
    hx_term content = HX_EMPTY_TEXT;
    while (name.size > 0) {
        hx_character last = hx_last_character(name);
        content = hx_term_then(grammar, hx_term_character_range(grammar, last.code, last.code, HX_SPELL_JSON), content);
        name.size -= last.size;
    }
    return quoted(grammar, content);
}

/* A member that the schemas do not name. Beside declared ones, it is written only if a schema asks for such. */
static hx_term other_member(hx_schema_compiler *compiler, const hx_schemas *all, const object_plan *plan) {
    hx_grammar *grammar = compiler->grammar;
    const hx_json *declared = hx_schemas_find(all, "properties"), *patterns = hx_schemas_find(all, "patternProperties");
    if (declared && !patterns && !hx_schemas_find(all, "additionalProperties"))
        return HX_NO_TEXT;
    hx_schemas value = HX_NO_SCHEMAS;
    hx_term name = plan->any_name;
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *own = hx_json_get(all->items[i], "patternProperties");
        if (own && own->count != 1)
            return hx_schema_refuse(compiler, "patternProperties", "can be enforced only with exactly one pattern");
        if (own)
            name = hx_term_and(grammar, name, quoted(grammar, hx_term_pattern(grammar, own->items[0].key)));
        hx_schemas_add(compiler, &value, own ? &own->items[0] : hx_json_get(all->items[i], "additionalProperties"));
    }
    if (!value.types)
        return HX_NO_TEXT;
    size_t mark = hx_choice_begin(grammar);
    for (size_t i = 0; i < plan->count; i++)
        hx_choice_add(grammar, every_spelling(grammar, plan->names[i]));
    name = hx_term_except(grammar, name, hx_choice_end(grammar, mark));
    return HX_SEQUENCE(grammar, name, compiler->colon, hx_schema_inner_value(compiler, &value));
}

static hx_term named_member(hx_schema_compiler *compiler, const hx_schemas *all, const object_plan *plan,
                            size_t index) {
    hx_grammar *grammar = compiler->grammar;
    hx_schemas value = hx_schemas_of_member(compiler, all, plan->names[index]);
    hx_term name = hx_term_json(grammar, &(hx_json){.kind = HX_JSON_STRING, .text = plan->names[index]});
    if (plan->limits_names)
        name = hx_term_and(grammar, name, plan->any_name);
    return HX_SEQUENCE(grammar, name, compiler->colon, hx_schema_inner_value(compiler, &value));
}

/* Each optional member's choice repeats that of the next, unless a rule stands for it. */
static hx_term as_rule(hx_grammar *grammar, hx_term term) {
    hx_term rule = hx_term_rule(grammar);
    hx_term_define(grammar, rule, term);
    return rule;
}

hx_term hx_schema_object(hx_schema_compiler *compiler, const hx_schemas *all) {
    hx_grammar *grammar = compiler->grammar;
    object_plan plan = {0};
    uint32_t least, most, required = 0;
    hx_schemas_counts(all, "minProperties", "maxProperties", &least, &most);
    plan_names(compiler, all, &plan);
    hx_term close = hx_term_then(grammar, compiler->gap, hx_term_text(grammar, "}"));
    hx_term rest = some(compiler, other_member(compiler, all, &plan), 0, less(most, plan.count), close);
    for (size_t i = plan.count; i-- > 0 && hx_schema_step(compiler, plan.names[i].size);) {
        hx_term after = comma_or_close(compiler, rest, required ? HX_NO_TEXT : close);
        hx_term with = hx_term_then(grammar, named_member(compiler, all, &plan, i), after);
        bool is_required =
            hx_map_get(&plan.is_required, plan.names[i]) == 1 || hx_schemas_tell_by(compiler, all, plan.names[i]);
        rest = is_required ? with : hx_term_or(grammar, with, (i + 1) % WIDEST_CHOICE ? rest : as_rule(grammar, rest));
        required += is_required;
    }
    hx_free(plan.names);
    hx_map_free(&plan.is_required);
    if (most < plan.count)
        return hx_schema_refuse(compiler, "maxProperties", "cannot be enforced below the number of named properties");
    /* Free names might repeat, and then count once. */
    if (least > HX_MAX(required, 1))
        return hx_schema_refuse(compiler, "minProperties", "cannot be enforced above 1; name the \"required\" ones");
    return enclose(compiler, "{", rest, required || least ? NULL : "}");
}
