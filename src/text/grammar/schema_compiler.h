/* What the parts of the schema compiler share. */
#ifndef HX_TEXT_GRAMMAR_SCHEMA_COMPILER_H
#define HX_TEXT_GRAMMAR_SCHEMA_COMPILER_H

#include "base/hash.h"
#include "base/memory.h"
#include "text/grammar/regex.h"
#include "text/grammar/schema.h"

enum {
    HX_TYPE_NULL = 1 << HX_JSON_NULL,
    HX_TYPE_BOOLEAN = 1 << HX_JSON_BOOLEAN,
    HX_TYPE_FRACTION = 1 << HX_JSON_NUMBER,
    HX_TYPE_STRING = 1 << HX_JSON_STRING,
    HX_TYPE_ARRAY = 1 << HX_JSON_ARRAY,
    HX_TYPE_OBJECT = 1 << HX_JSON_OBJECT,
    HX_TYPE_INTEGER = 1 << HX_JSON_END,
    HX_TYPE_ANY = 2 * HX_TYPE_INTEGER - 1
};

enum { HX_MOST_SCHEMAS = 32, HX_LOOK_UP_STEPS = 16 };

/* Schemas that one value must all satisfy, with their $ref and allOf followed. */
typedef struct hx_schemas {
    const hx_json *items[HX_MOST_SCHEMAS];
    uint32_t settled_any, settled_one; /* bit i: a branch of item i's anyOf, or oneOf, is among the items */
    uint32_t count;
    uint32_t types;
    uint64_t bulk; /* the steps that reading all their keywords takes */
} hx_schemas;

typedef struct hx_schema_compiler {
    hx_grammar *grammar;
    const hx_json *root;
    hx_arena arena;
    hx_map rules; /* by the bytes of an hx_schemas */
    struct hx_pending_rule *pending;
    size_t steps;
    unsigned depth;
    hx_term gap, comma, colon;
} hx_schema_compiler;

#define HX_NO_SCHEMAS ((hx_schemas){.types = HX_TYPE_ANY})

/* Fails the grammar with "the schema's `keyword` `problem`". */
hx_term hx_schema_refuse(hx_schema_compiler *compiler, const char *keyword, const char *problem);
/* Counts work against the limit. False once the grammar has failed. */
bool hx_schema_step(hx_schema_compiler *compiler, size_t steps);
/* Likewise, for looking keywords up in them `times` times. */
bool hx_schemas_step(hx_schema_compiler *compiler, const hx_schemas *all, size_t times);
/* As JSON Schema compares them: 1 equals 1.0, and members have no order. `b` may be NULL. */
bool hx_schema_values_equal(hx_schema_compiler *compiler, const hx_json *a, const hx_json *b);
/* NULL adds nothing. */
void hx_schemas_add(hx_schema_compiler *compiler, hx_schemas *all, const hx_json *schema);
/* The first value of the keyword, or NULL. */
const hx_json *hx_schemas_find(const hx_schemas *all, const char *keyword);
/* The tightest bounds that two keywords such as minItems and maxItems set. */
void hx_schemas_counts(const hx_schemas *all, const char *lower, const char *upper, uint32_t *least, uint32_t *most);
/* What the member of that name must satisfy. */
hx_schemas hx_schemas_of_member(hx_schema_compiler *compiler, const hx_schemas *all, hx_string name);
/* Whether the member is a constant that tells the branches of a oneOf apart. Such a one is always written. */
bool hx_schemas_tell_by(hx_schema_compiler *compiler, const hx_schemas *all, hx_string name);
/* The values of a const or enum, or NULL if there is neither. */
const hx_json *hx_schemas_listed(const hx_schemas *all, size_t *count);
/* Whether the types and every const and enum allow the value. */
bool hx_schemas_list(hx_schema_compiler *compiler, const hx_schemas *all, const hx_json *value);
/* True only if it is certain that no value written for these schemas satisfies the other. */
bool hx_schemas_exclude(hx_schema_compiler *compiler, const hx_schemas *written, const hx_json *other);

hx_term hx_schema_value(hx_schema_compiler *compiler, const hx_schemas *all);
/* Likewise for a value inside an array or object, which may refer back to them. */
hx_term hx_schema_inner_value(hx_schema_compiler *compiler, const hx_schemas *all);
hx_term hx_schema_number(hx_schema_compiler *compiler, const hx_schemas *all);
hx_term hx_schema_string(hx_schema_compiler *compiler, const hx_schemas *all);
hx_term hx_schema_array(hx_schema_compiler *compiler, const hx_schemas *all);
hx_term hx_schema_object(hx_schema_compiler *compiler, const hx_schemas *all);

#endif
