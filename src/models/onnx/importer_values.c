/* Values, constants, weights and nodes, as an operator's import function makes them. */
#include <string.h>

#include "base/memory.h"
#include "models/onnx/importer_state.h"
#include "tensor/encoding.h"

enum { LARGE_ARRAY = 1 << 16 };

static hx_type widened(hx_type type) {
    return hx_type_is_float(type) ? HX_F32 : type;
}

hx_type hx_declared_type(const hx_onnx_value_info *info) {
    return widened(hx_onnx_type(info->element_type));
}

hx_type hx_import_element_type(hx_import *import, int64_t element_type) {
    hx_type type = hx_onnx_type(element_type);
    if (!type)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth cannot compute with the element type %s",
                       hx_onnx_type_name(element_type));
    return widened(type);
}

hx_type hx_import_type(const hx_import *import, hx_value_id value) {
    return value == HX_NO_VALUE ? HX_NO_TYPE : import->graph->values[value].tensor.type;
}

void hx_import_set_type(hx_import *import, hx_value_id value, hx_type type) {
    if (value != HX_NO_VALUE && import->graph->values[value].kind == HX_VALUE_COMPUTED)
        import->graph->values[value].tensor.type = type;
}

hx_value_note *hx_import_note(hx_import *import, hx_value_id value) {
    hx_importer *importer = import->importer;
    if (value == HX_NO_VALUE)
        return NULL;
    if (!HX_RESERVE(importer->notes, importer->note_capacity, (size_t)value + 1)) {
        import->graph->failed = true;
        return NULL;
    }
    while (importer->note_count <= (size_t)value)
        importer->notes[importer->note_count++] = (hx_value_note){0};
    return &importer->notes[value];
}

static hx_value_note note_of(const hx_import *import, hx_value_id value) {
    return (size_t)value < import->importer->note_count ? import->importer->notes[value] : (hx_value_note){0};
}

/* ---- Constants ---- */

static void copy_strings(hx_import *import, const hx_string *strings, size_t count, hx_string *copies) {
    for (size_t i = 0; i < count; i++)
        copies[i] = (hx_string){hx_import_text(import, strings[i]), strings[i].size};
}

/* NULL is a failure. */
static void *copy_elements(hx_import *import, hx_type type, size_t count, const void *data) {
    void *copy = hx_graph_alloc(import->graph, count, hx_type_bytes(widened(type), 1));
    if (!copy || !count || !data)
        return copy;
    if (type == HX_STRING)
        copy_strings(import, data, count, copy);
    else if (type != widened(type))
        hx_dequantize(type, data, count, copy);
    else if (type == HX_BOOL)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)copy)[i] = ((const uint8_t *)data)[i] != 0;
    else
        memcpy(copy, data, hx_type_bytes(type, count));
    return import->graph->failed ? NULL : copy;
}

hx_value_id hx_import_add_constant(hx_import *import, hx_type type, hx_shape shape, const void *data) {
    if (hx_import_failed(import))
        return HX_NO_VALUE;
    hx_tensor tensor = {widened(type), shape, copy_elements(import, type, hx_shape_count(&shape), data)};
    return hx_graph_add_value(import->graph, (hx_value){.kind = HX_VALUE_CONSTANT, .tensor = tensor});
}

hx_value_id hx_import_add_ints(hx_import *import, const int64_t *values, size_t count) {
    return hx_import_add_constant(import, HX_I64, hx_vector(count), values);
}

hx_value_id hx_import_add_stored(hx_import *import, hx_string name, const hx_onnx_tensor *stored) {
    hx_value constant = {.kind = HX_VALUE_CONSTANT, .tensor = {widened(stored->type), stored->shape, NULL}};
    hx_value_id value = hx_graph_add_value(import->graph, constant);
    hx_value_note *note = hx_import_note(import, value);
    if (!note)
        return HX_NO_VALUE;
    note->stored = stored;
    import->graph->values[value].name = hx_import_text(import, name);
    return value;
}

const hx_onnx_tensor *hx_import_stored(const hx_import *import, hx_value_id value) {
    return note_of(import, value).stored;
}

bool hx_import_constant(hx_import *import, hx_value_id value, hx_tensor *tensor) {
    if (value == HX_NO_VALUE || hx_import_failed(import) || import->graph->values[value].kind != HX_VALUE_CONSTANT)
        return false;
    hx_tensor *constant = &import->graph->values[value].tensor;
    const hx_onnx_tensor *stored = hx_import_stored(import, value);
    if (!constant->data && stored && hx_type_is_byte(stored->type) && hx_shape_count(&stored->shape) >= LARGE_ARRAY)
        constant->data = (void *)stored->data;
    if (!constant->data && stored && hx_import_element_type(import, stored->element_type))
        constant->data = copy_elements(import, stored->type, hx_shape_count(&stored->shape), stored->data);
    *tensor = *constant;
    return constant->data;
}

const hx_onnx_tensor *hx_import_reshaped(hx_import *import, hx_value_id value, hx_shape *shape) {
    hx_value_note note = note_of(import, value);
    hx_tensor sizes;
    if (note.stored) {
        *shape = note.stored->shape;
        return note.stored;
    }
    if (!note.reshape_of || !hx_import_constant(import, note.new_shape, &sizes) || sizes.type != HX_I64 ||
        hx_shape_count(&sizes.shape) > HX_MAX_RANK)
        return NULL;
    size_t count = 1;
    *shape = (hx_shape){.rank = hx_shape_count(&sizes.shape)};
    for (size_t i = 0; i < shape->rank; i++) {
        int64_t size = ((const int64_t *)sizes.data)[i];
        if (size <= 0 || !hx_multiply(count, (size_t)size, &count))
            return NULL;
        shape->dims[i] = (size_t)size;
    }
    return count == hx_shape_count(&note.reshape_of->shape) ? note.reshape_of : NULL;
}

void hx_import_label(hx_import *import, hx_value_id value, hx_value_id labels) {
    hx_tensor *tensor = hx_import_scratch(import, 1, sizeof *tensor);
    hx_value_note *note = tensor && hx_import_constant(import, labels, tensor) ? hx_import_note(import, value) : NULL;
    if (note)
        note->labels = tensor;
}

/* ---- Weights ---- */

/* Packed weights are cached by name, and ONNX's names are unique only within a scope. */
static const char *unique_weight_name(hx_import *import, hx_string name) {
    hx_importer *importer = import->importer;
    const char *unique = hx_arena_format(&importer->scratch, "%.*s", HX_QUOTE(name));
    while (unique && hx_map_get(&importer->weight_names, hx_string_of(unique)) >= 0)
        unique = hx_arena_format(&importer->scratch, "%s#%zu", unique, import->graph->value_count);
    import->graph->failed |= !unique;
    if (unique)
        hx_import_put(import, &importer->weight_names, hx_string_of(unique), 0);
    return unique;
}

hx_value_id hx_import_weight(hx_import *import, hx_string name, hx_shape shape, hx_stored_matrix stored) {
    const hx_code_planes *planes = &stored.planes;
    const uint64_t identity[] = {shape.dims[0],
                                 shape.dims[1],
                                 (uintptr_t)stored.data,
                                 stored.type,
                                 stored.transposed,
                                 planes->bits,
                                 planes->block,
                                 planes->is_signed,
                                 (uintptr_t)planes->scales,
                                 planes->scale_type,
                                 planes->zero_type,
                                 (uintptr_t)planes->zeros,
                                 planes->zeros_per_row,
                                 (uint64_t)planes->zero,
                                 (uintptr_t)planes->column_blocks,
                                 stored.taps};
    char *bytes = hx_import_scratch(import, 1, sizeof identity);
    if (!bytes)
        return HX_NO_VALUE;
    hx_string key = {memcpy(bytes, identity, sizeof identity), sizeof identity};
    hx_value_id weight = hx_map_get(&import->importer->weights, key);
    if (weight == HX_NO_VALUE) {
        weight = hx_graph_add_weight(import->graph, unique_weight_name(import, name),
                                     hx_stored_matrix_type(&stored, shape.dims[1]), shape, stored);
        hx_import_put(import, &import->importer->weights, key, weight);
    }
    return weight;
}

hx_value_id hx_import_matrix(hx_import *import, hx_value_id value, bool transposed) {
    hx_value_note note = note_of(import, value);
    const hx_onnx_tensor *stored = note.stored ? note.stored : note.transpose_of;
    if (!stored || !hx_type_is_float(stored->type) || stored->shape.rank != 2 || !stored->size)
        return HX_NO_VALUE;
    transposed ^= !note.stored;
    return hx_import_weight(import, stored->name,
                            hx_matrix(stored->shape.dims[transposed], stored->shape.dims[!transposed]),
                            (hx_stored_matrix){.data = stored->data, .type = stored->type, .transposed = transposed});
}

/* Tied embeddings reach their MatMul through a Transpose, which must not cost a copy. */
static void note_transpose(hx_import *import, const hx_value_id *inputs, size_t input_count, hx_value_id output) {
    static const int64_t swap[] = {1, 0};
    const hx_onnx_tensor *stored = hx_import_stored(import, inputs[0]);
    hx_tensor order;
    if (!stored || (input_count > 1 && inputs[1] != HX_NO_VALUE &&
                    !(hx_import_constant(import, inputs[1], &order) && order.type == HX_I64 &&
                      hx_tensor_bytes(&order) == sizeof swap && memcmp(order.data, swap, sizeof swap) == 0)))
        return;
    hx_value_note *note = hx_import_note(import, output);
    if (note)
        note->transpose_of = stored;
}

/* Tied quantised embeddings reach their gather through a Reshape. */
static void note_reshape(hx_import *import, const hx_value_id *inputs, hx_value_id output) {
    const hx_onnx_tensor *stored = hx_import_stored(import, inputs[0]);
    hx_value_note *note = stored ? hx_import_note(import, output) : NULL;
    if (note) {
        note->reshape_of = stored;
        note->new_shape = inputs[1];
    }
}

/* ---- Nodes ---- */

hx_value_id hx_import_add_computed(hx_import *import, hx_type type) {
    if (hx_import_failed(import))
        return HX_NO_VALUE;
    return hx_graph_add_value(import->graph, (hx_value){.kind = HX_VALUE_COMPUTED, .tensor.type = type});
}

void hx_import_emit_many(hx_import *import, hx_type type, hx_operator op, const hx_value_id *inputs, size_t input_count,
                         hx_attributes attributes, hx_value_id *outputs, size_t output_count) {
    hx_import_count_expansion(import, input_count + output_count);
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = hx_import_add_computed(import, type);
    if (!hx_import_failed(import))
        hx_graph_add_node(import->graph,
                          (hx_node){op, input_count, output_count, (hx_value_id *)inputs, outputs, attributes});
}

hx_value_id hx_import_emit_as(hx_import *import, hx_type type, hx_operator op, const hx_value_id *inputs,
                              size_t input_count, hx_attributes attributes) {
    hx_value_id output;
    hx_import_emit_many(import, type, op, inputs, input_count, attributes, &output, 1);
    if (op == HX_OP_TRANSPOSE)
        note_transpose(import, inputs, input_count, output);
    if (op == HX_OP_RESHAPE && input_count == 2)
        note_reshape(import, inputs, output);
    return output;
}

hx_value_id hx_import_emit(hx_import *import, hx_operator op, const hx_value_id *inputs, size_t input_count,
                           hx_attributes attributes) {
    hx_type type = input_count ? hx_import_type(import, inputs[0]) : HX_NO_TYPE;
    return hx_import_emit_as(import, type, op, inputs, input_count, attributes);
}
