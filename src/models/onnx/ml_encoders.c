/* The operators that turn categories into numbers, and back. */
#include "graph/ml_dictionary.h"
#include "models/onnx/ml_import.h"

static hx_categories *categories_of(hx_import *import, const hx_tensor *keys) {
    hx_categories *categories = hx_graph_alloc(import->graph, 1, sizeof *categories);
    if (hx_import_failed(import))
        return NULL;
    categories->count = hx_count_of(keys);
    hx_import_fail_with(import, hx_dictionary_build(&import->graph->arena, keys, &categories->dictionary));
    return categories;
}

void hx_import_one_hot_encoder(hx_import *import) {
    hx_tensor keys = hx_import_tensor(import, hx_import_one_of(import, HX_NAMES("cats_strings", "cats_int64s")));
    hx_categories *categories = categories_of(import, &keys);
    if (!categories)
        return;
    categories->refuses_unknown = hx_import_int(import, "zeros", 1) == 0;
    hx_value_id x = import->inputs[0];
    hx_type type = hx_import_type(import, x);
    if (type == HX_F32 || type == HX_F64)
        x = hx_import_emit_as(import, HX_I64, HX_OP_CAST, HX_INPUTS(x), (hx_attributes){.tensor.cast_to = HX_I64});
    import->outputs[0] = hx_import_emit_as(import, HX_F32, HX_OP_MARK_CATEGORY, HX_INPUTS(x),
                                           (hx_attributes){.ml.categories = categories});
}

static hx_value_id fallback_of(hx_import *import, hx_type type) {
    if (hx_import_has(import, "default_tensor"))
        return hx_import_attribute(import, "default_tensor");
    hx_string text = hx_import_string(import, "default_string", "_Unused");
    int64_t whole = hx_import_int(import, "default_int64", -1);
    float real = hx_import_float(import, "default_float", -0.0F);
    const void *const by_type[HX_TYPE_COUNT] = {[HX_STRING] = &text,
                                                [HX_I64] = &whole,
                                                [HX_I32] = &(int32_t){(int32_t)whole},
                                                [HX_I16] = &(int16_t){(int16_t)whole},
                                                [HX_F32] = &real,
                                                [HX_F64] = &(double){real}};
    if (by_type[type])
        return hx_import_add_constant(import, type, hx_vector(1), by_type[type]);
    hx_import_fail(import, HEARTH_DAMAGED, "its values are %s, and it has no default_tensor", hx_type_name(type));
    return HX_NO_VALUE;
}

static void emit_look_up(hx_import *import, hx_value_id keys, hx_value_id values) {
    hx_tensor key_list = hx_import_tensor(import, keys), value_list = hx_import_tensor(import, values);
    hx_categories *categories = categories_of(import, &key_list);
    if (!categories ||
        !hx_import_check_count(import, "the list of values", hx_count_of(&value_list), categories->count))
        return;
    categories->values = value_list;
    categories->fallback = hx_import_tensor(import, fallback_of(import, value_list.type));
    if (categories->fallback.type != value_list.type || hx_count_of(&categories->fallback) != 1)
        hx_import_fail(import, HEARTH_DAMAGED, "default_tensor must be one %s", hx_type_name(value_list.type));
    import->outputs[0] = hx_import_emit_as(import, value_list.type, HX_OP_LOOK_UP, import->inputs, 1,
                                           (hx_attributes){.ml.categories = categories});
}

/* The input's type says which way it goes. */
static void emit_either_way(hx_import *import, hx_value_id strings, hx_value_id numbers) {
    bool from_strings = hx_import_type(import, import->inputs[0]) == HX_STRING;
    emit_look_up(import, from_strings ? strings : numbers, from_strings ? numbers : strings);
}

void hx_import_category_mapper(hx_import *import) {
    hx_import_require(import, "cats_strings");
    hx_import_require(import, "cats_int64s");
    emit_either_way(import, hx_import_attribute(import, "cats_strings"), hx_import_attribute(import, "cats_int64s"));
}

/* The first version numbers a list of strings. */
static void import_numbered_classes(hx_import *import) {
    size_t count;
    hx_import_strings(import, "classes_strings", &count);
    int64_t *numbers = hx_alloc(count, sizeof *numbers);
    if (!numbers) {
        hx_import_fail_with(import, hx_no_memory());
        return;
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int64_t)i;
    emit_either_way(import, hx_import_attribute(import, "classes_strings"), hx_import_add_ints(import, numbers, count));
    hx_free(numbers);
}

void hx_import_label_encoder(hx_import *import) {
    if (hx_import_has(import, "classes_strings")) {
        import_numbered_classes(import);
        return;
    }
    hx_value_id keys = hx_import_one_of(import, HX_NAMES("keys_strings", "keys_int64s", "keys_floats", "keys_tensor"));
    emit_look_up(
        import, keys,
        hx_import_one_of(import, HX_NAMES("values_strings", "values_int64s", "values_floats", "values_tensor")));
}
