#include "text/jinja/operators.h"

#include <string.h>

#include "base/memory.h"
#include "text/jinja/strings.h"

typedef enum ordering { BELOW, SAME, ABOVE, UNORDERED } ordering;

#define ORDER(left, right) ((left) < (right) ? BELOW : (left) > (right) ? ABOVE : (left) == (right) ? SAME : UNORDERED)

static ordering order_numbers(jinja_value left, jinja_value right) {
    if (jinja_is_integer(left) && jinja_is_integer(right))
        return ORDER(left.integer, right.integer);
    return ORDER(jinja_to_double(left), jinja_to_double(right));
}

/* UTF-8 sorts by byte as it does by character. */
static ordering order_strings(hx_jinja *jinja, jinja_value left, jinja_value right) {
    size_t common = HX_MIN(left.size, right.size);
    jinja_spend(jinja, common / JINJA_BYTES_PER_STEP);
    int difference = memcmp(jinja_bytes(left).data, jinja_bytes(right).data, common);
    return difference != 0 ? ORDER(difference, 0) : ORDER(left.size, right.size);
}

static size_t count_equal_items(hx_jinja *jinja, jinja_value left, jinja_value right) {
    size_t count = 0;
    while (count < left.size && count < right.size &&
           hx_jinja_equal(jinja, jinja_item(left, count), jinja_item(right, count)))
        count++;
    return count;
}

static bool has_equal_members(hx_jinja *jinja, jinja_value left, jinja_value right) {
    for (size_t i = 0; i < left.size; i += 2) {
        const jinja_value *other = hx_jinja_find(jinja, right, jinja_item(left, i));
        if (!other || !hx_jinja_equal(jinja, jinja_item(left, i + 1), *other))
            return false;
    }
    return true;
}

static bool has_item(hx_jinja *jinja, jinja_value list, jinja_value item) {
    for (size_t i = 0; i < list.size && jinja_ok(jinja); i++)
        if (hx_jinja_equal(jinja, jinja_item(list, i), item))
            return true;
    return false;
}

static bool is_subset(hx_jinja *jinja, jinja_value part, jinja_value whole) {
    for (size_t i = 0; i < part.size; i++)
        if (!has_item(jinja, whole, jinja_item(part, i)))
            return false;
    return true;
}

bool hx_jinja_equal(hx_jinja *jinja, jinja_value left, jinja_value right) {
    if (!jinja_descend(jinja))
        return false;
    if (jinja_is_number(left) && jinja_is_number(right))
        return order_numbers(left, right) == SAME;
    if (left.kind != right.kind)
        return false;
    if (left.kind == JINJA_UNDEFINED || left.kind == JINJA_NONE)
        return true;
    if (left.size != right.size)
        return false;
    switch (left.kind) {
    case JINJA_STRING:
        return order_strings(jinja, left, right) == SAME;
    case JINJA_LIST:
    case JINJA_TUPLE:
    case JINJA_RANGE:
        return count_equal_items(jinja, left, right) == left.size;
    case JINJA_DICT:
        return has_equal_members(jinja, left, right);
    case JINJA_DICT_KEYS:
    case JINJA_DICT_ITEMS:
        return is_subset(jinja, left, right);
    default:
        return left.block == right.block && left.node == right.node;
    }
}

static ordering order(hx_jinja *jinja, jinja_value left, jinja_value right) {
    if (!jinja_descend(jinja))
        return UNORDERED;
    if (jinja_is_number(left) && jinja_is_number(right))
        return order_numbers(left, right);
    if (left.kind == JINJA_STRING && right.kind == JINJA_STRING)
        return order_strings(jinja, left, right);
    if (left.kind == right.kind && (left.kind == JINJA_LIST || left.kind == JINJA_TUPLE)) {
        size_t same = count_equal_items(jinja, left, right);
        if (same == left.size || same == right.size)
            return ORDER(left.size, right.size);
        return order(jinja, jinja_item(left, same), jinja_item(right, same));
    }
    if (left.kind == JINJA_UNDEFINED || right.kind == JINJA_UNDEFINED)
        hx_jinja_cannot(jinja, "order", left.kind == JINJA_UNDEFINED ? left : right);
    JINJA_FAIL(jinja, "cannot order %s and %s", hx_jinja_kind_name(left), hx_jinja_kind_name(right));
    return UNORDERED;
}

static bool contains(hx_jinja *jinja, jinja_value whole, jinja_value part) {
    if (whole.kind == JINJA_STRING)
        return hx_jinja_search(jinja, whole, hx_jinja_require_string(jinja, part), JINJA_LEFT) != SIZE_MAX;
    if ((whole.kind == JINJA_DICT || whole.kind == JINJA_DICT_KEYS) && !hx_jinja_require_hashable(jinja, part))
        return false;
    if (whole.kind == JINJA_DICT)
        return hx_jinja_find(jinja, whole, part) != NULL;
    return has_item(jinja, hx_jinja_iterate(jinja, whole), part);
}

bool hx_jinja_compare(hx_jinja *jinja, jinja_operator operation, jinja_value left, jinja_value right) {
    if (operation == JINJA_EQUAL || operation == JINJA_NOT_EQUAL)
        return hx_jinja_equal(jinja, left, right) == (operation == JINJA_EQUAL);
    if (operation == JINJA_IN || operation == JINJA_NOT_IN)
        return contains(jinja, right, left) == (operation == JINJA_IN);
    switch (order(jinja, left, right)) {
    case BELOW:
        return operation == JINJA_LESS || operation == JINJA_LESS_OR_EQUAL;
    case SAME:
        return operation == JINJA_LESS_OR_EQUAL || operation == JINJA_GREATER_OR_EQUAL;
    case ABOVE:
        return operation == JINJA_GREATER || operation == JINJA_GREATER_OR_EQUAL;
    default:
        return false;
    }
}
