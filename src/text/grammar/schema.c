#include "base/json_writer.h"
#include "text/grammar/schema_compiler.h"

typedef struct hx_pending_rule {
    hx_schemas all;
    hx_term rule;
    struct hx_pending_rule *next;
} pending_rule;

hx_term hx_term_json(hx_grammar *grammar, const hx_json *value) {
    hx_json_writer writer = {0};
    hx_json_put_tree(&writer, NULL, value);
    hx_term term = writer.buffer.failed ? hx_grammar_fail(grammar, hx_no_memory())
                                        : hx_term_string(grammar, (hx_string){writer.buffer.data, writer.buffer.size});
    hx_buffer_free(&writer.buffer);
    return term;
}

static hx_term of_types(hx_schema_compiler *compiler, const hx_schemas *all) {
    hx_grammar *grammar = compiler->grammar;
    size_t mark = hx_choice_begin(grammar);
    if (all->types & HX_TYPE_NULL)
        hx_choice_add(grammar, hx_term_text(grammar, "null"));
    if (all->types & HX_TYPE_BOOLEAN) {
        hx_choice_add(grammar, hx_term_text(grammar, "true"));
        hx_choice_add(grammar, hx_term_text(grammar, "false"));
    }
    if (all->types & HX_TYPE_INTEGER)
        hx_choice_add(grammar, hx_schema_number(compiler, all));
    if (all->types & HX_TYPE_STRING)
        hx_choice_add(grammar, hx_schema_string(compiler, all));
    if (all->types & HX_TYPE_ARRAY)
        hx_choice_add(grammar, hx_schema_array(compiler, all));
    if (all->types & HX_TYPE_OBJECT)
        hx_choice_add(grammar, hx_schema_object(compiler, all));
    return hx_choice_end(grammar, mark);
}

static bool limits_more_than_type(const hx_schemas *all) {
    static const char *const starts[] = {"min",      "max",   "exclusive",  "multipleOf", "pattern", "format",
                                         "required", "items", "additional", "propert",    "prefix",  "unique"};
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->items[i]->count; j++)
            for (size_t k = 0; k < HX_COUNT(starts); k++)
                if (hx_string_starts_with(all->items[i]->items[j].key, starts[k]))
                    return true;
    return false;
}

static hx_term of_listed(hx_schema_compiler *compiler, const hx_schemas *all, const hx_json *values, size_t count) {
    hx_grammar *grammar = compiler->grammar;
    size_t mark = hx_choice_begin(grammar);
    for (size_t i = 0; i < count && hx_schema_step(compiler, 16); i++)
        if (hx_schemas_list(compiler, all, &values[i]))
            hx_choice_add(grammar, hx_term_json(grammar, &values[i]));
    hx_term listed = hx_choice_end(grammar, mark);
    return limits_more_than_type(all) ? hx_term_and(grammar, listed, of_types(compiler, all)) : listed;
}

static hx_term of_branches(hx_schema_compiler *compiler, const hx_schemas *all, const hx_json *branches,
                           bool is_exclusive) {
    hx_grammar *grammar = compiler->grammar;
    size_t mark = hx_choice_begin(grammar);
    compiler->depth++;
    for (size_t i = 0; i < branches->count && hx_schema_step(compiler, 1); i++) {
        hx_schemas branch = *all;
        hx_schemas_add(compiler, &branch, &branches->items[i]);
        for (size_t j = 0; is_exclusive && j < branches->count && hx_schema_step(compiler, 1); j++)
            if (j != i && !hx_schemas_exclude(compiler, &branch, &branches->items[j]))
                hx_schema_refuse(compiler, "oneOf",
                                 "cannot be enforced, as its branches may overlap; use \"anyOf\", or give each a "
                                 "property with its own \"const\"");
        hx_choice_add(grammar, hx_schema_value(compiler, &branch));
    }
    compiler->depth--;
    return hx_choice_end(grammar, mark);
}

hx_term hx_schema_value(hx_schema_compiler *compiler, const hx_schemas *all) {
    if (!hx_schema_step(compiler, 256) || !hx_schemas_step(compiler, all, 32) || !all->types)
        return HX_NO_TEXT;
    for (uint32_t i = 0; i < all->count; i++) {
        const hx_json *any = all->settled_any >> i & 1 ? NULL : hx_json_get(all->items[i], "anyOf");
        const hx_json *one = all->settled_one >> i & 1 ? NULL : hx_json_get(all->items[i], "oneOf");
        if (any || one) {
            hx_schemas rest = *all;
            *(any ? &rest.settled_any : &rest.settled_one) |= 1U << i;
            return of_branches(compiler, &rest, any ? any : one, !any);
        }
    }
    size_t count;
    const hx_json *values = hx_schemas_listed(all, &count);
    if (values)
        return of_listed(compiler, all, values, count);
    /* Without a "type" a number would satisfy "properties" too, but whoever names some expects an object. */
    hx_schemas meant = *all;
    if (all->types == HX_TYPE_ANY && hx_schemas_find(all, "properties"))
        meant.types = HX_TYPE_OBJECT;
    return of_types(compiler, &meant);
}

/* Rules are compiled from a queue, so neither recursion nor deep nesting grows the stack. */
hx_term hx_schema_inner_value(hx_schema_compiler *compiler, const hx_schemas *all) {
    if (!hx_schema_step(compiler, 1) || !all->types)
        return HX_NO_TEXT;
    int32_t known = hx_map_get(&compiler->rules, (hx_string){(const char *)all, sizeof *all});
    if (known >= 0)
        return (hx_term)known;
    hx_term rule = hx_term_rule(compiler->grammar);
    pending_rule *pending =
        hx_arena_copy(&compiler->arena, &(pending_rule){*all, rule, compiler->pending}, 1, sizeof *pending);
    if (!pending || !hx_map_put(&compiler->rules, (hx_string){(const char *)&pending->all, sizeof *all}, (int32_t)rule))
        return hx_grammar_fail(compiler->grammar, hx_no_memory());
    compiler->pending = pending;
    return rule;
}

hx_term hx_term_schema(hx_grammar *grammar, const hx_json *schema, bool only_objects) {
    hx_schema_compiler compiler = {.grammar = grammar, .root = schema};
    /* Enough for any usual layout, and too little to stall in. */
    compiler.gap = hx_term_regex(grammar, hx_string_of("( |\n {0,24}|\n\t{1,6})?"), HX_SPELL_PLAIN);
    compiler.comma = hx_term_then(grammar, hx_term_text(grammar, ","), compiler.gap);
    compiler.colon = hx_term_regex(grammar, hx_string_of(": ?"), HX_SPELL_PLAIN);
    hx_schemas all = {.types = only_objects ? HX_TYPE_OBJECT : HX_TYPE_ANY};
    hx_schemas_add(&compiler, &all, schema);
    hx_term term = hx_schema_value(&compiler, &all);
    while (compiler.pending) {
        const pending_rule *pending = compiler.pending;
        compiler.pending = pending->next;
        hx_term_define(grammar, pending->rule, hx_schema_value(&compiler, &pending->all));
    }
    hx_map_free(&compiler.rules);
    hx_arena_free(&compiler.arena);
    return term;
}
