/* Attributes, subscripts and slices. */
#include "text/jinja/operators.h"

#include "base/memory.h"
#include "text/jinja/builtins.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/strings.h"

jinja_value hx_jinja_missing(jinja_value key) {
    if (key.kind != JINJA_STRING)
        return jinja_undefined();
    return (jinja_value){.kind = JINJA_UNDEFINED, .start = key.start, .size = key.size, .block = key.block};
}

static bool find_attribute(hx_jinja *jinja, jinja_value subject, jinja_value name, jinja_value *attribute) {
    if (subject.kind == JINJA_LOOP && hx_jinja_loop_attribute(jinja, subject, jinja_bytes(name), attribute))
        return true;
    if (subject.kind == JINJA_NAMESPACE) {
        const jinja_value *member = hx_jinja_find(jinja, jinja_slots(subject)[JINJA_SLOT_CONTENT], name);
        if (member)
            *attribute = *member;
        return member != NULL;
    }
    const jinja_builtin *method = hx_jinja_find_method(subject, jinja_bytes(name));
    if (!method)
        return false;
    if (method->run) {
        *attribute = hx_jinja_bind(jinja, method, subject);
    } else {
        *attribute = hx_jinja_missing(name);
        attribute->flavour = JINJA_FORBIDDEN;
    }
    return true;
}

static bool find_character(hx_jinja *jinja, jinja_value text, int64_t index, jinja_value *character) {
    size_t start = hx_jinja_character_offset(jinja, text, index);
    size_t end = index == -1 || index == INT64_MAX ? text.size : hx_jinja_character_offset(jinja, text, index + 1);
    *character = jinja_part(text, start, end);
    return start < end;
}

static bool find_item(hx_jinja *jinja, jinja_value subject, jinja_value key, jinja_value *item) {
    if (subject.kind == JINJA_DICT) {
        const jinja_value *member = hx_jinja_find(jinja, subject, key);
        if (member)
            *item = *member;
        return member != NULL;
    }
    if (!jinja_is_integer(key))
        return false;
    if (subject.kind == JINJA_STRING)
        return find_character(jinja, subject, key.integer, item);
    int64_t index = key.integer < 0 ? key.integer + subject.size : key.integer;
    if (!jinja_is_array(subject) || index < 0 || index >= subject.size)
        return false;
    *item = jinja_item(subject, (size_t)index);
    return true;
}

jinja_value hx_jinja_attribute(hx_jinja *jinja, jinja_value subject, jinja_value name) {
    if (subject.kind == JINJA_UNDEFINED)
        return hx_jinja_cannot(jinja, "read an attribute of", subject);
    jinja_value found;
    if (find_attribute(jinja, subject, name, &found) || find_item(jinja, subject, name, &found))
        return found;
    return hx_jinja_missing(name);
}

jinja_value hx_jinja_subscript(hx_jinja *jinja, jinja_value subject, jinja_value key) {
    if (subject.kind == JINJA_UNDEFINED)
        return hx_jinja_cannot(jinja, "read an item of", subject);
    jinja_value found;
    if (find_item(jinja, subject, key, &found) ||
        (key.kind == JINJA_STRING && find_attribute(jinja, subject, key, &found)))
        return found;
    return hx_jinja_missing(key);
}

static int64_t integer_or(hx_jinja *jinja, jinja_value bound, int64_t otherwise) {
    return bound.kind == JINJA_NONE ? otherwise : hx_jinja_require_integer(jinja, bound);
}

/* Going backwards, the place before the first item is -1. */
static int64_t clamp_index(int64_t index, int64_t size, int64_t step) {
    int64_t shift = step < 0 ? -1 : 0;
    if (index < 0)
        index += size;
    return HX_MIN(HX_MAX(index, shift), size + shift);
}

static jinja_value slice_array(hx_jinja *jinja, jinja_value array, int64_t start, int64_t stop, int64_t step) {
    start = clamp_index(start, array.size, step);
    stop = clamp_index(stop, array.size, step);
    if (step == 1)
        return jinja_part(array, (size_t)start, (size_t)HX_MAX(start, stop));
    step = HX_MIN(HX_MAX(step, -INT32_MAX), INT32_MAX);
    jinja_value slice = jinja_empty(array.kind);
    for (int64_t i = start; (step > 0 ? i < stop : i > stop) && jinja_ok(jinja); i += step)
        hx_jinja_push(jinja, &slice, jinja_item(array, (size_t)i));
    return slice;
}

static jinja_value slice_string(hx_jinja *jinja, jinja_value text, int64_t start, int64_t stop, int64_t step) {
    if (step == 1) {
        size_t from = hx_jinja_character_offset(jinja, text, start);
        size_t to = stop >= text.size ? text.size : hx_jinja_character_offset(jinja, text, stop);
        return jinja_part(text, from, HX_MAX(from, to));
    }
    jinja_value characters = slice_array(jinja, hx_jinja_iterate(jinja, text), start, stop, step);
    jinja_value slice = jinja_part(text, 0, 0);
    for (size_t i = 0; i < characters.size; i++)
        hx_jinja_append(jinja, &slice, jinja_item(characters, i));
    return slice;
}

jinja_value hx_jinja_slice(hx_jinja *jinja, jinja_value subject, jinja_value start, jinja_value stop,
                           jinja_value step) {
    if (subject.kind != JINJA_STRING && !jinja_is_array(subject))
        return hx_jinja_cannot(jinja, "slice", subject);
    int64_t stride = integer_or(jinja, step, 1);
    if (stride == 0)
        return JINJA_FAIL(jinja, "a slice's step cannot be zero");
    int64_t from = integer_or(jinja, start, stride > 0 ? 0 : INT64_MAX);
    int64_t to = integer_or(jinja, stop, stride > 0 ? INT64_MAX : INT64_MIN);
    return (subject.kind == JINJA_STRING ? slice_string : slice_array)(jinja, subject, from, to, stride);
}

jinja_value hx_jinja_reverse(hx_jinja *jinja, jinja_value subject) {
    return hx_jinja_slice(jinja, subject, jinja_none(), jinja_none(), jinja_integer(-1));
}
