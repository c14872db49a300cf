#include "text/jinja/value.h"

#include <string.h>

#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

/* Makes the collection reach the end of a block that has room for `extra` more items. */
static bool make_room(hx_jinja *jinja, jinja_value *collection, size_t extra) {
    const jinja_block *old = collection->block;
    size_t size = collection->size;
    if (size + extra > JINJA_MAX_ITEMS)
        hx_jinja_stop(jinja, JINJA_OVER_LIMIT, "it makes too long a list");
    if (old && collection->start + size == old->end && extra <= old->capacity - old->end)
        return jinja_spend(jinja, extra);
    jinja_block *block = hx_jinja_new_block(jinja, false, 2 * size + extra + (extra == 1 ? 3 : 0));
    if (!block)
        return false;
    if (old)
        memcpy(block->items, old->items + collection->start, size * sizeof(jinja_value));
    block->end = (uint32_t)size;
    collection->block = block;
    collection->start = 0;
    return jinja_spend(jinja, size + extra);
}

void hx_jinja_push_items(hx_jinja *jinja, jinja_value *collection, const jinja_value *items, size_t count) {
    if (!make_room(jinja, collection, count))
        return;
    memcpy(collection->block->items + collection->block->end, items, count * sizeof *items);
    collection->block->end += (uint32_t)count;
    collection->size += (uint32_t)count;
}

void hx_jinja_push(hx_jinja *jinja, jinja_value *collection, jinja_value item) {
    hx_jinja_push_items(jinja, collection, &item, 1);
}

void hx_jinja_push_all(hx_jinja *jinja, jinja_value *collection, jinja_value array) {
    if (array.size > 0)
        hx_jinja_push_items(jinja, collection, array.block->items + array.start, array.size);
}

jinja_value hx_jinja_array(hx_jinja *jinja, jinja_kind kind, const jinja_value *items, size_t count) {
    jinja_value array = jinja_empty(kind);
    hx_jinja_push_items(jinja, &array, items, count);
    return array;
}

jinja_value hx_jinja_with_slots(hx_jinja *jinja, jinja_kind kind, const jinja_value *slots, size_t count) {
    jinja_value value = hx_jinja_array(jinja, kind, slots, count);
    return jinja_ok(jinja) ? value : jinja_undefined();
}

jinja_value hx_jinja_generator(hx_jinja *jinja, jinja_value list) {
    return hx_jinja_with_slots(jinja, JINJA_GENERATOR, &list, 1);
}

jinja_value *hx_jinja_find_name(hx_jinja *jinja, jinja_value dict, hx_string name) {
    if (dict.size == 0 || !jinja_spend(jinja, dict.size / 8))
        return NULL;
    jinja_value *items = dict.block->items + dict.start;
    for (size_t i = 0; i < dict.size; i += 2) {
        if (items[i].size != name.size || items[i].kind != JINJA_STRING)
            continue;
        if (!jinja_spend(jinja, name.size / JINJA_BYTES_PER_STEP))
            break;
        const char *key = jinja_bytes(items[i]).data;
        if (name.size == 0 || (key[0] == name.data[0] && memcmp(key, name.data, name.size) == 0))
            return &items[i + 1];
    }
    return NULL;
}

jinja_value *hx_jinja_find(hx_jinja *jinja, jinja_value dict, jinja_value key) {
    if (key.kind == JINJA_STRING)
        return hx_jinja_find_name(jinja, dict, jinja_bytes(key));
    for (size_t i = 0; i < dict.size && jinja_ok(jinja); i += 2)
        if (hx_jinja_equal(jinja, jinja_item(dict, i), key))
            return &dict.block->items[dict.start + i + 1];
    return NULL;
}

void hx_jinja_put(hx_jinja *jinja, jinja_value *dict, jinja_value key, jinja_value value) {
    jinja_value *place = hx_jinja_find(jinja, *dict, key);
    if (place)
        *place = value;
    else if (hx_jinja_require_hashable(jinja, key))
        hx_jinja_push_items(jinja, dict, (jinja_value[]){key, value}, 2);
}

jinja_value hx_jinja_dict_view(hx_jinja *jinja, jinja_value dict, jinja_kind kind) {
    jinja_value view = jinja_empty(kind);
    for (size_t i = 0; i < dict.size && jinja_ok(jinja); i += 2) {
        jinja_value pair = jinja_part(dict, i, i + 2);
        pair.kind = JINJA_TUPLE;
        hx_jinja_push(jinja, &view, kind == JINJA_DICT_ITEMS ? pair : jinja_item(pair, kind == JINJA_DICT_VALUES));
    }
    return view;
}

static bool is_hashable(hx_jinja *jinja, jinja_value value) {
    if (value.kind != JINJA_TUPLE)
        return !jinja_is_collection(value) || value.kind == JINJA_RANGE || value.kind == JINJA_DICT_VALUES;
    for (size_t i = 0; i < value.size; i++)
        if (!jinja_descend(jinja) || !is_hashable(jinja, jinja_item(value, i)))
            return false;
    return true;
}

bool hx_jinja_require_hashable(hx_jinja *jinja, jinja_value value) {
    if (!is_hashable(jinja, value))
        hx_jinja_cannot(jinja, "make a key of", value);
    return jinja_ok(jinja);
}

bool hx_jinja_is_true(jinja_value value) {
    if (jinja_is_number(value))
        return jinja_to_double(value) != 0;
    if (value.kind == JINJA_STRING || jinja_is_collection(value))
        return value.size > 0;
    return value.kind != JINJA_UNDEFINED && value.kind != JINJA_NONE;
}

jinja_value hx_jinja_iterate(hx_jinja *jinja, jinja_value value) {
    jinja_value list = jinja_empty(JINJA_LIST);
    if (value.kind == JINJA_DICT) {
        list = hx_jinja_dict_view(jinja, value, JINJA_LIST);
    } else if (jinja_is_collection(value)) {
        list = value;
        list.kind = JINJA_LIST;
    } else if (value.kind == JINJA_GENERATOR) {
        list = jinja_slots(value)[JINJA_SLOT_CONTENT];
        jinja_slots(value)[JINJA_SLOT_CONTENT] = jinja_empty(JINJA_LIST);
    } else if (value.kind == JINJA_STRING) {
        value.flavour = JINJA_ORDINARY;
        for (size_t at = 0; at < value.size && jinja_ok(jinja);) {
            size_t start = at;
            hx_jinja_read_character(jinja_bytes(value), &at);
            hx_jinja_push(jinja, &list, jinja_part(value, start, at));
        }
    } else if (value.kind != JINJA_UNDEFINED) {
        hx_jinja_cannot(jinja, "iterate over", value);
    }
    return list;
}

size_t hx_jinja_length(hx_jinja *jinja, jinja_value value) {
    if (value.kind == JINJA_STRING)
        return hx_jinja_count_characters(jinja, value);
    if (jinja_is_collection(value))
        return value.kind == JINJA_DICT ? value.size / 2 : value.size;
    if (value.kind != JINJA_UNDEFINED)
        hx_jinja_cannot(jinja, "take the length of", value);
    return 0;
}

const char *hx_jinja_kind_name(jinja_value value) {
    static const char *const names[] = {
        [JINJA_UNDEFINED] = "an undefined value",
        [JINJA_NONE] = "none",
        [JINJA_BOOLEAN] = "a boolean",
        [JINJA_INTEGER] = "an integer",
        [JINJA_FLOAT] = "a float",
        [JINJA_HUGE_INTEGER] = "an integer beyond 64 bits",
        [JINJA_STRING] = "a string",
        [JINJA_LIST] = "a list",
        [JINJA_TUPLE] = "a tuple",
        [JINJA_RANGE] = "a range",
        [JINJA_DICT_KEYS] = "a dict's keys",
        [JINJA_DICT_VALUES] = "a dict's values",
        [JINJA_DICT_ITEMS] = "a dict's items",
        [JINJA_DICT] = "a dict",
        [JINJA_GENERATOR] = "a generator",
        [JINJA_NAMESPACE] = "a namespace",
        [JINJA_LOOP] = "a loop",
        [JINJA_MACRO] = "a macro",
        [JINJA_FUNCTION] = "a function",
    };
    return names[value.kind];
}

jinja_value hx_jinja_cannot(hx_jinja *jinja, const char *action, jinja_value value) {
    if (value.kind != JINJA_UNDEFINED || value.size == 0)
        return JINJA_FAIL(jinja, "cannot %s %s", action, hx_jinja_kind_name(value));
    hx_string name = jinja_bytes(value);
    if (value.flavour == JINJA_FORBIDDEN)
        return JINJA_FAIL(jinja, "'%.*s' would change a list or dict, which a template may not do", HX_QUOTE(name));
    return JINJA_FAIL(jinja, "'%.*s' is undefined", HX_QUOTE(name));
}

int64_t hx_jinja_require_integer(hx_jinja *jinja, jinja_value value) {
    if (jinja_is_integer(value))
        return value.integer;
    hx_jinja_cannot(jinja, "count with", value);
    return 0;
}

jinja_value hx_jinja_require_string(hx_jinja *jinja, jinja_value value) {
    if (value.kind == JINJA_STRING)
        return value;
    hx_jinja_cannot(jinja, "read text from", value);
    return jinja_empty(JINJA_STRING);
}
