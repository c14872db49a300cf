#include "support/onnx_builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "formats/protobuf.h"
#include "support/scratch.h"
#include "support/test.h"

static void put_varint(hx_buffer *message, uint64_t value) {
    for (; value > 0x7F; value >>= 7)
        hx_buffer_append_byte(message, (char)(value | 0x80));
    hx_buffer_append_byte(message, (char)value);
}

void proto_int(hx_buffer *message, uint32_t field, int64_t value) {
    put_varint(message, field << 3 | HX_WIRE_VARINT);
    put_varint(message, (uint64_t)value);
}

static void proto_float(hx_buffer *message, uint32_t field, float value) {
    put_varint(message, field << 3 | HX_WIRE_32_BITS);
    hx_buffer_append(message, &value, sizeof value);
}

void proto_bytes(hx_buffer *message, uint32_t field, const void *data, size_t size) {
    put_varint(message, field << 3 | HX_WIRE_BYTES);
    put_varint(message, size);
    hx_buffer_append(message, data, size);
}

void proto_text(hx_buffer *message, uint32_t field, const char *text) {
    proto_bytes(message, field, text, strlen(text));
}

void proto_message(hx_buffer *message, uint32_t field, hx_buffer *part) {
    assert_false(part->failed);
    proto_bytes(message, field, part->data, part->size);
    hx_buffer_free(part);
}

static void put_names(hx_buffer *message, uint32_t field, const char *names) {
    for (hx_string rest = hx_string_of(names); rest.size;) {
        hx_string name = hx_string_split(&rest, ',');
        proto_bytes(message, field, name.data, name.size);
    }
}

/* Moves the fields of `parts`, which may be NULL, under another number. */
static void move_fields(hx_buffer *message, uint32_t field, hx_buffer *parts) {
    if (!parts)
        return;
    hx_field part;
    for (hx_string rest = {hx_buffer_text(parts), parts->size}; hx_protobuf_field(&rest, &part);)
        proto_bytes(message, field, part.bytes.data, part.bytes.size);
    hx_buffer_free(parts);
}

static void put_operator(hx_buffer *message, uint32_t domain_field, uint32_t name_field, const char *op) {
    const char *dot = strrchr(op, '.');
    proto_bytes(message, domain_field, op, dot ? (size_t)(dot - op) : 0);
    proto_text(message, name_field, dot ? dot + 1 : op);
}

static int64_t element_type(hx_type type) {
    int64_t number = 0;
    while (hx_onnx_type(number) != type)
        number++;
    return number;
}

static void put_value_info(hx_buffer *graph, uint32_t field, const char *name, hx_type type, const char *sizes) {
    hx_buffer info = {0}, kind = {0}, tensor = {0}, shape = {0}, dimension = {0};
    for (hx_string rest = hx_string_of(sizes ? sizes : ""); rest.size;) {
        hx_string size = hx_string_split(&rest, ',');
        int64_t number;
        if (hx_parse_int(size, &number))
            proto_int(&dimension, 1, number);
        else
            proto_bytes(&dimension, 2, size.data, size.size);
        proto_message(&shape, 1, &dimension);
    }
    proto_int(&tensor, 1, element_type(type));
    if (sizes)
        proto_message(&tensor, 2, &shape);
    proto_message(&kind, 1, &tensor);
    proto_text(&info, 1, name);
    proto_message(&info, 2, &kind);
    proto_message(graph, field, &info);
}

void onnx_input(hx_buffer *graph, const char *name, hx_type type, const char *sizes) {
    put_value_info(graph, 11, name, type, sizes);
}

void onnx_output(hx_buffer *graph, const char *name, hx_type type, const char *sizes) {
    put_value_info(graph, 12, name, type, sizes);
}

static hx_buffer make_tensor(const char *name, hx_type type, hx_shape shape, const void *data) {
    hx_buffer tensor = {0};
    for (size_t i = 0; i < shape.rank; i++)
        proto_int(&tensor, 1, (int64_t)shape.dims[i]);
    proto_int(&tensor, 2, element_type(type));
    proto_text(&tensor, 8, name);
    for (size_t i = 0; data && type == HX_STRING && i < hx_shape_count(&shape); i++)
        proto_text(&tensor, 6, ((const char *const *)data)[i]);
    if (data && type != HX_STRING)
        proto_bytes(&tensor, 9, data, hx_type_bytes(type, hx_shape_count(&shape)));
    return tensor;
}

void onnx_initializer(hx_buffer *graph, const char *name, hx_type type, hx_shape shape, const void *data) {
    hx_buffer tensor = make_tensor(name, type, shape, data);
    proto_message(graph, 5, &tensor);
}

static void put_entry(hx_buffer *message, uint32_t field, const char *key, const char *value) {
    hx_buffer entry = {0};
    proto_text(&entry, 1, key);
    proto_text(&entry, 2, value);
    proto_message(message, field, &entry);
}

void onnx_external(hx_buffer *graph, const char *name, hx_type type, hx_shape shape, const char *location,
                   uint64_t offset) {
    hx_buffer tensor = make_tensor(name, type, shape, NULL);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, offset);
    put_entry(&tensor, 13, "location", location);
    put_entry(&tensor, 13, "offset", digits);
    proto_int(&tensor, 14, 1);
    proto_message(graph, 5, &tensor);
}

void onnx_node(hx_buffer *graph, const char *op, const char *inputs, const char *outputs, hx_buffer *attributes) {
    hx_buffer node = {0};
    put_names(&node, 1, inputs);
    put_names(&node, 2, outputs);
    put_operator(&node, 7, 4, op);
    move_fields(&node, 5, attributes);
    proto_message(graph, 1, &node);
}

static void put_attribute(hx_buffer *attributes, const char *name, int64_t kind, hx_buffer *value) {
    proto_text(value, 1, name);
    proto_int(value, 20, kind);
    proto_message(attributes, 5, value);
}

void onnx_int(hx_buffer *attributes, const char *name, int64_t value) {
    hx_buffer attribute = {0};
    proto_int(&attribute, 3, value);
    put_attribute(attributes, name, HX_ONNX_INT, &attribute);
}

void onnx_float(hx_buffer *attributes, const char *name, float value) {
    hx_buffer attribute = {0};
    proto_float(&attribute, 2, value);
    put_attribute(attributes, name, HX_ONNX_FLOAT, &attribute);
}

void onnx_string(hx_buffer *attributes, const char *name, const char *value) {
    hx_buffer attribute = {0};
    proto_text(&attribute, 4, value);
    put_attribute(attributes, name, HX_ONNX_STRING, &attribute);
}

void onnx_ints(hx_buffer *attributes, const char *name, const int64_t *values, size_t count) {
    hx_buffer attribute = {0};
    for (size_t i = 0; i < count; i++)
        proto_int(&attribute, 8, values[i]);
    put_attribute(attributes, name, HX_ONNX_INTS, &attribute);
}

void onnx_floats(hx_buffer *attributes, const char *name, const float *values, size_t count) {
    hx_buffer attribute = {0};
    for (size_t i = 0; i < count; i++)
        proto_float(&attribute, 7, values[i]);
    put_attribute(attributes, name, HX_ONNX_FLOATS, &attribute);
}

void onnx_strings(hx_buffer *attributes, const char *name, const char *const *values, size_t count) {
    hx_buffer attribute = {0};
    for (size_t i = 0; i < count; i++)
        proto_text(&attribute, 9, values[i]);
    put_attribute(attributes, name, HX_ONNX_STRINGS, &attribute);
}

void onnx_tensor(hx_buffer *attributes, const char *name, hx_type type, hx_shape shape, const void *data) {
    hx_buffer attribute = {0}, tensor = make_tensor("", type, shape, data);
    proto_message(&attribute, 5, &tensor);
    put_attribute(attributes, name, HX_ONNX_TENSOR, &attribute);
}

void onnx_subgraph(hx_buffer *attributes, const char *name, hx_buffer *graph) {
    hx_buffer attribute = {0};
    proto_message(&attribute, 6, graph);
    put_attribute(attributes, name, HX_ONNX_GRAPH, &attribute);
}

void onnx_reference(hx_buffer *attributes, const char *name, const char *reference) {
    hx_buffer attribute = {0};
    proto_text(&attribute, 21, reference);
    put_attribute(attributes, name, 0, &attribute);
}

static void put_opset(hx_buffer *model, const char *domain, int64_t version) {
    hx_buffer opset = {0};
    proto_text(&opset, 1, domain);
    proto_int(&opset, 2, version);
    proto_message(model, 8, &opset);
}

hx_buffer onnx_finish(hx_buffer *graph, int64_t opset) {
    hx_buffer model = {0};
    proto_int(&model, 1, 8);
    proto_message(&model, 7, graph);
    put_opset(&model, "ai.onnx.ml", 3);
    put_opset(&model, "com.microsoft", 1);
    put_opset(&model, "", opset);
    assert_false(model.failed);
    return model;
}

void onnx_function(hx_buffer *model, const char *op, const char *inputs, const char *outputs, hx_buffer *graph,
                   hx_buffer *defaults) {
    hx_buffer function = {0};
    put_operator(&function, 10, 1, op);
    put_names(&function, 4, inputs);
    put_names(&function, 5, outputs);
    move_fields(&function, 7, graph);
    move_fields(&function, 11, defaults);
    proto_message(model, 25, &function);
}

const char *onnx_save(hx_buffer *graph, int64_t opset, const char *folder, const char *name) {
    hx_buffer model = onnx_finish(graph, opset);
    const char *path = scratch_file(folder, name, model.data, model.size);
    hx_buffer_free(&model);
    return path;
}
