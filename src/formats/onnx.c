/* ModelProto and the messages inside it. The field numbers are those of onnx.proto. */
#include "base/memory.h"
#include "formats/content.h"
#include "formats/onnx_reader.h"

/* Attributes and opsets are searched from end to end, so their number is limited. */
enum { DEEPEST_GRAPH = 32, MOST_ATTRIBUTES = 256, MOST_OPSETS = 256 };

static hx_onnx_item_reader read_graph;

static hx_string bytes_at(hx_onnx_reader *reader, hx_string message, uint32_t number) {
    return hx_onnx_field(reader, message, number).bytes;
}

static int64_t int_at(hx_onnx_reader *reader, hx_string message, uint32_t number) {
    return (int64_t)hx_onnx_field(reader, message, number).value;
}

static hx_string domain_at(hx_onnx_reader *reader, hx_string message, uint32_t number) {
    hx_string domain = bytes_at(reader, message, number);
    return hx_string_is(domain, "ai.onnx") ? hx_string_of("") : domain;
}

static void limit(hx_onnx_reader *reader, size_t count, size_t most, const char *what) {
    if (count > most)
        hx_onnx_fail(reader,
                     hx_error(HEARTH_UNSUPPORTED, "the model has more than %zu %s; export a simpler one", most, what));
}

/* ---- Attributes ---- */

enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_TYPE = 20, ATTRIBUTE_REFERENCE = 21 };

/* Each kind that is read has the field after its own number. */
static uint32_t field_of(int64_t kind) {
    return (uint32_t)kind + 1;
}

/* The oldest files do not say. */
static int64_t guess_kind(hx_onnx_reader *reader, hx_string message) {
    for (int64_t kind = HX_ONNX_FLOAT; kind <= HX_ONNX_STRINGS; kind++)
        if (hx_onnx_field(reader, message, field_of(kind)).number)
            return kind;
    return 0;
}

static void *read_one(hx_onnx_reader *reader, hx_string bytes, hx_onnx_item_reader *read, size_t size) {
    void *item = hx_onnx_alloc(reader, 1, size);
    if (item)
        read(reader, bytes, item);
    return item;
}

/* Some writers leave a zero out. */
static void *read_lone_number(hx_onnx_reader *reader, hx_field field, size_t size) {
    void *number = hx_arena_copy(reader->arena, &field.value, 1, size);
    if (!number)
        hx_onnx_fail(reader, hx_no_memory());
    return number;
}

static void read_attribute(hx_onnx_reader *reader, hx_string bytes, void *item) {
    hx_onnx_attribute *attribute = item;
    attribute->name = bytes_at(reader, bytes, ATTRIBUTE_NAME);
    attribute->reference = bytes_at(reader, bytes, ATTRIBUTE_REFERENCE);
    attribute->kind = int_at(reader, bytes, ATTRIBUTE_TYPE);
    if (!attribute->kind)
        attribute->kind = guess_kind(reader, bytes);
    if (attribute->reference.size)
        return;
    uint32_t number = field_of(attribute->kind);
    hx_field lone = hx_onnx_field(reader, bytes, number);
    attribute->count = 1;
    switch (attribute->kind) {
    case HX_ONNX_FLOAT:
        attribute->floats = read_lone_number(reader, lone, sizeof(float));
        break;
    case HX_ONNX_INT:
        attribute->ints = read_lone_number(reader, lone, sizeof(int64_t));
        break;
    case HX_ONNX_STRING:
        attribute->strings = read_one(reader, lone.bytes, hx_onnx_string_item, sizeof(hx_string));
        break;
    case HX_ONNX_TENSOR:
        attribute->tensor = read_one(reader, lone.bytes, hx_onnx_tensor_item, sizeof(hx_onnx_tensor));
        break;
    case HX_ONNX_GRAPH:
        attribute->graph = read_one(reader, lone.bytes, read_graph, sizeof(hx_onnx_graph));
        break;
    case HX_ONNX_FLOATS:
        attribute->floats = hx_onnx_numbers(reader, bytes, number, HX_WIRE_32_BITS, sizeof(float), &attribute->count);
        break;
    case HX_ONNX_INTS:
        attribute->ints = hx_onnx_numbers(reader, bytes, number, HX_WIRE_VARINT, sizeof(int64_t), &attribute->count);
        break;
    case HX_ONNX_STRINGS:
        HX_ONNX_LIST(reader, bytes, number, hx_onnx_string_item, attribute->strings, attribute->count);
        break;
    default:
        attribute->count = 0;
    }
}

/* ---- Declarations ---- */

static void read_dimension(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum { VALUE = 1, PARAMETER };
    hx_field value = hx_onnx_field(reader, bytes, VALUE);
    *(hx_onnx_dimension *)item =
        (hx_onnx_dimension){value.number ? HX_MAX((int64_t)value.value, -1) : -1, bytes_at(reader, bytes, PARAMETER)};
}

static void read_value_info(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum {
        NAME = 1,
        TYPE = 2,
        TENSOR = 1,
        SEQUENCE = 4,
        MAP = 5,
        ELEMENT = 1,
        MAP_VALUE = 2,
        SHAPE = 2,
        DIMENSION = 1
    };
    hx_onnx_value_info *info = item;
    info->name = bytes_at(reader, bytes, NAME);
    hx_string type = bytes_at(reader, bytes, TYPE);
    hx_field tensor = hx_onnx_field(reader, type, TENSOR), sequence = hx_onnx_field(reader, type, SEQUENCE);
    hx_field map = hx_onnx_field(reader, sequence.number ? bytes_at(reader, sequence.bytes, ELEMENT) : type, MAP);
    if (map.number) {
        info->kind = HX_ONNX_MAP_VALUE;
        info->element_type = int_at(reader, bytes_at(reader, bytes_at(reader, map.bytes, MAP_VALUE), TENSOR), ELEMENT);
    } else if (tensor.number) {
        hx_field shape = hx_onnx_field(reader, tensor.bytes, SHAPE);
        info->kind = HX_ONNX_TENSOR_VALUE;
        info->element_type = int_at(reader, tensor.bytes, ELEMENT);
        info->has_shape = shape.number;
        HX_ONNX_LIST(reader, shape.bytes, DIMENSION, read_dimension, info->dimensions, info->rank);
    } else if (type.size) {
        info->kind = HX_ONNX_OTHER_VALUE;
    }
}

static void read_bare_name(__attribute__((unused)) hx_onnx_reader *reader, hx_string bytes, void *item) {
    ((hx_onnx_value_info *)item)->name = bytes;
}

static void read_opset(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum { DOMAIN_NAME = 1, VERSION };
    *(hx_onnx_opset *)item = (hx_onnx_opset){domain_at(reader, bytes, DOMAIN_NAME), int_at(reader, bytes, VERSION)};
}

/* ---- Graphs ---- */

static void read_node(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum { INPUT = 1, OUTPUT, NAME, OP_TYPE, ATTRIBUTE, DOMAIN_NAME = 7, OVERLOAD };
    hx_onnx_node *node = item;
    node->name = bytes_at(reader, bytes, NAME);
    node->op_type = bytes_at(reader, bytes, OP_TYPE);
    node->domain = domain_at(reader, bytes, DOMAIN_NAME);
    node->overload = bytes_at(reader, bytes, OVERLOAD);
    HX_ONNX_LIST(reader, bytes, INPUT, hx_onnx_string_item, node->inputs, node->input_count);
    HX_ONNX_LIST(reader, bytes, OUTPUT, hx_onnx_string_item, node->outputs, node->output_count);
    HX_ONNX_LIST(reader, bytes, ATTRIBUTE, read_attribute, node->attributes, node->attribute_count);
    limit(reader, node->attribute_count, MOST_ATTRIBUTES, "attributes in one node");
}

static void read_graph(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum { NODE = 1, NAME, INITIALIZER = 5, INPUT = 11, OUTPUT, VALUE_INFO, SPARSE_INITIALIZER = 15 };
    hx_onnx_graph *graph = item;
    limit(reader, ++reader->depth, DEEPEST_GRAPH, "graphs inside one another");
    if (hx_onnx_field(reader, bytes, SPARSE_INITIALIZER).number)
        hx_onnx_fail(reader,
                     hx_error(HEARTH_UNSUPPORTED, "the model has sparse initializers; export it with dense ones"));
    graph->name = bytes_at(reader, bytes, NAME);
    HX_ONNX_LIST(reader, bytes, NODE, read_node, graph->nodes, graph->node_count);
    HX_ONNX_LIST(reader, bytes, INITIALIZER, hx_onnx_tensor_item, graph->initializers, graph->initializer_count);
    HX_ONNX_LIST(reader, bytes, INPUT, read_value_info, graph->inputs, graph->input_count);
    HX_ONNX_LIST(reader, bytes, OUTPUT, read_value_info, graph->outputs, graph->output_count);
    HX_ONNX_LIST(reader, bytes, VALUE_INFO, read_value_info, graph->value_infos, graph->value_info_count);
    reader->depth--;
}

static void read_function(hx_onnx_reader *reader, hx_string bytes, void *item) {
    enum { NAME = 1, INPUT = 4, OUTPUT, NODE = 7, OPSET = 9, DOMAIN_NAME, DEFAULT, OVERLOAD = 13 };
    hx_onnx_function *function = item;
    hx_onnx_graph *body = &function->body;
    function->name = body->name = bytes_at(reader, bytes, NAME);
    function->domain = domain_at(reader, bytes, DOMAIN_NAME);
    function->overload = bytes_at(reader, bytes, OVERLOAD);
    HX_ONNX_LIST(reader, bytes, INPUT, read_bare_name, body->inputs, body->input_count);
    HX_ONNX_LIST(reader, bytes, OUTPUT, read_bare_name, body->outputs, body->output_count);
    HX_ONNX_LIST(reader, bytes, NODE, read_node, body->nodes, body->node_count);
    HX_ONNX_LIST(reader, bytes, DEFAULT, read_attribute, function->defaults, function->default_count);
    HX_ONNX_LIST(reader, bytes, OPSET, read_opset, function->opsets, function->opset_count);
    limit(reader, function->default_count, MOST_ATTRIBUTES, "attributes in one function");
    limit(reader, function->opset_count, MOST_OPSETS, "opsets in one function");
}

/* An unfinished download ends inside one of the model's own fields, whose length tells how much is missing. */
static hearth_error *check_whole(hx_string file) {
    hx_string rest = file;
    hx_field field;
    while (hx_protobuf_field(&rest, &field))
        continue;
    if (rest.size && field.wire == HX_WIRE_BYTES && field.value && field.value <= INT32_MAX)
        return hx_cut_file_error(HX_MAX(file.size - rest.size + field.value, file.size + 1), false, file.size);
    return NULL;
}

hearth_error *hx_onnx_read(hx_arena *arena, const void *data, size_t size, hx_onnx_model *model) {
    enum { GRAPH = 7, OPSET, FUNCTION = 25 };
    hx_onnx_reader reader = {.arena = arena};
    hx_string bytes = {data, size};
    *model = (hx_onnx_model){0};
    HX_TRY(check_whole(bytes));
    read_graph(&reader, bytes_at(&reader, bytes, GRAPH), &model->graph);
    HX_ONNX_LIST(&reader, bytes, OPSET, read_opset, model->opsets, model->opset_count);
    HX_ONNX_LIST(&reader, bytes, FUNCTION, read_function, model->functions, model->function_count);
    limit(&reader, model->opset_count, MOST_OPSETS, "opsets");
    model->external = reader.external;
    HX_TRY(reader.error);
    if (!model->graph.output_count || !model->opset_count)
        return hx_error(HEARTH_DAMAGED, "the file has no %s, so it may be cut short" HX_GET_IT_AGAIN,
                        model->graph.output_count ? "opset" : "graph with outputs");
    return NULL;
}
