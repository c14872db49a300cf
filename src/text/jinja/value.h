/* Python's values. Only what has slots ever changes: pushing or appending changes the caller's copy alone. */
#ifndef HX_TEXT_JINJA_VALUE_H
#define HX_TEXT_JINJA_VALUE_H

#include "text/jinja/engine.h"

/* Undefined, or the empty or zero value of a kind. */
static inline jinja_value jinja_empty(jinja_kind kind) {
    return (jinja_value){.kind = kind};
}

static inline jinja_value jinja_undefined(void) {
    return jinja_empty(JINJA_UNDEFINED);
}

static inline jinja_value jinja_none(void) {
    return jinja_empty(JINJA_NONE);
}

static inline jinja_value jinja_boolean(bool truth) {
    return (jinja_value){.kind = JINJA_BOOLEAN, .integer = truth};
}

static inline jinja_value jinja_integer(int64_t integer) {
    return (jinja_value){.kind = JINJA_INTEGER, .integer = integer};
}

static inline jinja_value jinja_float(double number) {
    return (jinja_value){.kind = JINJA_FLOAT, .number = number};
}

static inline bool jinja_is_integer(jinja_value value) {
    return value.kind == JINJA_BOOLEAN || value.kind == JINJA_INTEGER;
}

static inline bool jinja_is_number(jinja_value value) {
    return value.kind >= JINJA_BOOLEAN && value.kind <= JINJA_HUGE_INTEGER;
}

/* A list, tuple or range: it takes an index. */
static inline bool jinja_is_array(jinja_value value) {
    return value.kind >= JINJA_LIST && value.kind <= JINJA_RANGE;
}

/* An array, a dict or a view of one. */
static inline bool jinja_is_collection(jinja_value value) {
    return value.kind >= JINJA_LIST && value.kind <= JINJA_DICT;
}

static inline double jinja_to_double(jinja_value number) {
    return jinja_is_integer(number) ? (double)number.integer : number.number;
}

static inline jinja_value jinja_item(jinja_value collection, size_t index) {
    return collection.block->items[collection.start + index];
}

/* Bytes of a string, or items of an array, from `start` up to `end`. */
static inline jinja_value jinja_part(jinja_value whole, size_t start, size_t end) {
    whole.start += (uint32_t)start;
    whole.size = (uint32_t)(end - start);
    return whole;
}

static inline hx_string jinja_bytes(jinja_value text) {
    return text.block ? (hx_string){(const char *)text.block->items + text.start, text.size} : (hx_string){"", 0};
}

enum { JINJA_SLOT_CONTENT };

static inline jinja_value *jinja_slots(jinja_value value) {
    return value.block->items;
}

/* A value of `kind` whose slots start as `slots`. Undefined on failure. */
jinja_value hx_jinja_with_slots(hx_jinja *jinja, jinja_kind kind, const jinja_value *slots, size_t count);
jinja_value hx_jinja_generator(hx_jinja *jinja, jinja_value list);
jinja_value hx_jinja_array(hx_jinja *jinja, jinja_kind kind, const jinja_value *items, size_t count);
void hx_jinja_push(hx_jinja *jinja, jinja_value *collection, jinja_value item);
void hx_jinja_push_items(hx_jinja *jinja, jinja_value *collection, const jinja_value *items, size_t count);
void hx_jinja_push_all(hx_jinja *jinja, jinja_value *collection, jinja_value array);

/* The place of a key's value, or NULL. */
jinja_value *hx_jinja_find(hx_jinja *jinja, jinja_value dict, jinja_value key);
jinja_value *hx_jinja_find_name(hx_jinja *jinja, jinja_value dict, hx_string name);
/* Overwrites in place, so the dict must be one that nothing else holds. */
void hx_jinja_put(hx_jinja *jinja, jinja_value *dict, jinja_value key, jinja_value value);
jinja_value hx_jinja_dict_view(hx_jinja *jinja, jinja_value dict, jinja_kind kind);
bool hx_jinja_require_hashable(hx_jinja *jinja, jinja_value value);

bool hx_jinja_is_true(jinja_value value);
/* The list that a for loop would go through. It uses a generator up. */
jinja_value hx_jinja_iterate(hx_jinja *jinja, jinja_value value);
size_t hx_jinja_length(hx_jinja *jinja, jinja_value value);

/* With its article, such as "a string". */
const char *hx_jinja_kind_name(jinja_value value);
/* Fails with "cannot ACTION a string", or for undefined by saying what was missing. */
jinja_value hx_jinja_cannot(hx_jinja *jinja, const char *action, jinja_value value);
/* Each fails, and gives 0 or an empty string, if the value is of another kind. */
int64_t hx_jinja_require_integer(hx_jinja *jinja, jinja_value value);
jinja_value hx_jinja_require_string(hx_jinja *jinja, jinja_value value);

#endif
