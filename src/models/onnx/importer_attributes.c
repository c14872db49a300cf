#include <inttypes.h>

#include "models/onnx/importer_state.h"

const hx_onnx_attribute *hx_find_attribute(const hx_onnx_attribute *attributes, size_t count, hx_string name) {
    for (size_t i = 0; i < count; i++)
        if (hx_string_equal(attributes[i].name, name))
            return &attributes[i];
    return NULL;
}

static const hx_onnx_attribute *find(const hx_import *import, const char *name) {
    return hx_find_attribute(import->node->attributes, import->node->attribute_count, hx_string_of(name));
}

static const hx_onnx_attribute *find_as(hx_import *import, const char *name, hx_onnx_attribute_kind kind) {
    static const char *const kinds[] = {[HX_ONNX_FLOAT] = "a float",
                                        [HX_ONNX_INT] = "an integer",
                                        [HX_ONNX_STRING] = "a string",
                                        [HX_ONNX_GRAPH] = "a graph",
                                        [HX_ONNX_FLOATS] = "a list of floats",
                                        [HX_ONNX_INTS] = "a list of integers",
                                        [HX_ONNX_STRINGS] = "a list of strings"};
    const hx_onnx_attribute *attribute = find(import, name);
    /* Writers guess the kind of an empty list. */
    if (!attribute || (kind >= HX_ONNX_FLOATS && !attribute->count))
        return NULL;
    if (attribute->kind == kind)
        return attribute;
    hx_import_fail(import, HEARTH_DAMAGED, "its attribute %s is not %s" HX_EXPORT_AGAIN, name, kinds[kind]);
    return NULL;
}

bool hx_import_has(const hx_import *import, const char *name) {
    return find(import, name);
}

void hx_import_require(hx_import *import, const char *name) {
    if (!find(import, name))
        hx_import_fail(import, HEARTH_DAMAGED, "it lacks the attribute %s" HX_EXPORT_AGAIN, name);
}

int64_t hx_import_int(hx_import *import, const char *name, int64_t otherwise) {
    const hx_onnx_attribute *attribute = find_as(import, name, HX_ONNX_INT);
    return attribute ? attribute->ints[0] : otherwise;
}

size_t hx_import_size(hx_import *import, const char *name, int64_t otherwise, size_t least, size_t most) {
    if (otherwise < (int64_t)least)
        hx_import_require(import, name);
    int64_t value = hx_import_int(import, name, otherwise);
    if (value >= (int64_t)least && value <= (int64_t)most)
        return (size_t)value;
    hx_import_fail(import, HEARTH_DAMAGED, "its attribute %s is %" PRId64 ", but must be from %zu to %zu", name, value,
                   least, most);
    return least;
}

float hx_import_float(hx_import *import, const char *name, float otherwise) {
    const hx_onnx_attribute *attribute = find_as(import, name, HX_ONNX_FLOAT);
    return attribute ? attribute->floats[0] : otherwise;
}

hx_string hx_import_string(hx_import *import, const char *name, const char *otherwise) {
    const hx_onnx_attribute *attribute = find_as(import, name, HX_ONNX_STRING);
    return attribute ? attribute->strings[0] : hx_string_of(otherwise ? otherwise : "");
}

size_t hx_import_choice(hx_import *import, const char *name, const char *const *choices) {
    hx_string chosen = hx_import_string(import, name, choices[0]);
    for (size_t i = 0; choices[i]; i++)
        if (hx_string_is(chosen, choices[i]))
            return i;
    hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth cannot run it with %s set to \"%.*s\"", name, HX_QUOTE(chosen));
    return 0;
}

static hx_onnx_attribute find_list(hx_import *import, const char *name, hx_onnx_attribute_kind kind, size_t *count) {
    const hx_onnx_attribute *attribute = find_as(import, name, kind);
    *count = attribute ? attribute->count : 0;
    return attribute ? *attribute : (hx_onnx_attribute){0};
}

const int64_t *hx_import_ints(hx_import *import, const char *name, size_t *count) {
    return find_list(import, name, HX_ONNX_INTS, count).ints;
}

const float *hx_import_floats(hx_import *import, const char *name, size_t *count) {
    return find_list(import, name, HX_ONNX_FLOATS, count).floats;
}

const hx_string *hx_import_strings(hx_import *import, const char *name, size_t *count) {
    return find_list(import, name, HX_ONNX_STRINGS, count).strings;
}

const hx_onnx_graph *hx_import_subgraph(hx_import *import, const char *name) {
    hx_import_require(import, name);
    const hx_onnx_attribute *attribute = find_as(import, name, HX_ONNX_GRAPH);
    return attribute ? attribute->graph : NULL;
}

hx_value_id hx_import_attribute(hx_import *import, const char *name) {
    const hx_onnx_attribute *attribute = find(import, name);
    if (!attribute)
        return HX_NO_VALUE;
    hx_shape shape = attribute->kind >= HX_ONNX_FLOATS ? hx_vector(attribute->count) : (hx_shape){0};
    switch (attribute->kind) {
    case HX_ONNX_TENSOR:
        return hx_import_add_stored(import, attribute->tensor->name, attribute->tensor);
    case HX_ONNX_FLOAT:
    case HX_ONNX_FLOATS:
        return hx_import_add_constant(import, HX_F32, shape, attribute->floats);
    case HX_ONNX_INT:
    case HX_ONNX_INTS:
        return hx_import_add_constant(import, HX_I64, shape, attribute->ints);
    case HX_ONNX_STRING:
    case HX_ONNX_STRINGS:
        return hx_import_add_constant(import, HX_STRING, shape, attribute->strings);
    default:
        hx_import_fail(import, HEARTH_UNSUPPORTED, "its attribute %s is no dense tensor, number, string or list", name);
        return HX_NO_VALUE;
    }
}
