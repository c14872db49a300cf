#include "support/tiny_onnx.h"

#include <stdlib.h>

enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };

static void put_varint(hx_buffer *out, uint64_t value) {
    for (; value > 127; value >>= 7)
        hx_buffer_append_byte(out, (char)(value | 128));
    hx_buffer_append_byte(out, (char)value);
}

static void put_number(hx_buffer *out, uint64_t field, uint64_t value) {
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(hx_buffer *out, uint64_t field, hx_string bytes) {
    put_varint(out, field << 3 | 2);
    put_varint(out, bytes.size);
    hx_buffer_append(out, bytes.data, bytes.size);
}

/* Frees the message. */
static void put_message(hx_buffer *out, uint64_t field, hx_buffer *message) {
    put_bytes(out, field, (hx_string){hx_buffer_text(message), message->size});
    hx_buffer_free(message);
}

/* `shape` is such as "batch 2". */
static void add_port(hx_buffer *graph, uint64_t side, const char *name, hearth_type type, const char *shape) {
    hx_buffer port = {0}, kind = {0}, tensor = {0}, dimensions = {0}, dimension = {0};
    for (hx_string rest = hx_string_of(shape); rest.size;) {
        hx_string word = hx_string_split(&rest, ' ');
        if (word.data[0] <= '9')
            put_number(&dimension, 1, strtoul(word.data, NULL, 10));
        else
            put_bytes(&dimension, 2, word);
        put_message(&dimensions, 1, &dimension);
    }
    put_number(&tensor, 1, type);
    put_message(&tensor, 2, &dimensions);
    put_message(&kind, 1, &tensor);
    put_bytes(&port, 1, hx_string_of(name));
    put_message(&port, 2, &kind);
    put_message(graph, side, &port);
}

/* It may have one integer attribute. */
static void add_node(hx_buffer *graph, const char *output, const char *op, const char *inputs, const char *attribute,
                     uint64_t value) {
    hx_buffer node = {0}, setting = {0};
    for (hx_string rest = hx_string_of(inputs); rest.size;)
        put_bytes(&node, 1, hx_string_split(&rest, ' '));
    put_bytes(&node, 2, hx_string_of(output));
    put_bytes(&node, 4, hx_string_of(op));
    if (attribute) {
        put_bytes(&setting, 1, hx_string_of(attribute));
        put_number(&setting, 3, value);
        put_number(&setting, 20, 2);
        put_message(&node, 5, &setting);
    }
    put_message(graph, GRAPH_NODE, &node);
}

/* Each of its `rank` dimensions has `size` elements. */
static void add_constant(hx_buffer *graph, const char *name, hearth_type type, size_t rank, size_t size,
                         const void *data) {
    hx_buffer tensor = {0};
    size_t bytes = hearth_type_size(type);
    for (size_t i = 0; i < rank; i++, bytes *= size)
        put_number(&tensor, 1, size);
    put_number(&tensor, 2, type);
    put_bytes(&tensor, 8, hx_string_of(name));
    put_bytes(&tensor, 9, (hx_string){data, bytes});
    put_message(graph, GRAPH_INITIALIZER, &tensor);
}

static hx_buffer model_of(hx_buffer *graph) {
    hx_buffer model = {0}, opset = {0};
    put_number(&model, 1, 8);
    put_message(&model, 7, graph);
    put_number(&opset, 2, 17);
    put_message(&model, 8, &opset);
    return model;
}

hx_buffer tiny_onnx_adder(void) {
    hx_buffer graph = {0};
    add_port(&graph, GRAPH_INPUT, "a", HEARTH_FLOAT32, "batch 2");
    add_port(&graph, GRAPH_INPUT, "b", HEARTH_FLOAT32, "batch 2");
    add_port(&graph, GRAPH_INPUT, "words", HEARTH_STRING, "count");
    add_node(&graph, "sum", "Add", "a b", NULL, 0);
    add_node(&graph, "twice", "Concat", "words words", "axis", 0);
    add_port(&graph, GRAPH_OUTPUT, "sum", HEARTH_FLOAT32, "batch 2");
    add_port(&graph, GRAPH_OUTPUT, "twice", HEARTH_STRING, "more");
    return model_of(&graph);
}

hx_buffer tiny_onnx_counter(void) {
    static const int64_t axes[] = {1, 2};
    float identity[COUNTER_VOCABULARY][COUNTER_VOCABULARY] = {0};
    for (size_t i = 0; i < COUNTER_VOCABULARY; i++)
        identity[i][i] = 1;
    hx_buffer graph = {0};
    add_port(&graph, GRAPH_INPUT, "input_ids", HEARTH_INT64, "batch sequence");
    add_port(&graph, GRAPH_INPUT, "position_ids", HEARTH_INT64, "batch sequence");
    add_port(&graph, GRAPH_INPUT, "past_key_values.0.key", HEARTH_FLOAT32, "batch 2 past 8");
    add_constant(&graph, "table", HEARTH_FLOAT32, 2, COUNTER_VOCABULARY, identity);
    add_constant(&graph, "heads", HEARTH_INT64, 1, 1, axes);
    add_constant(&graph, "length", HEARTH_INT64, 0, 1, axes + 1);
    add_constant(&graph, "spare", HEARTH_INT64, 1, 2, axes);
    add_node(&graph, "rows", "Gather", "table input_ids", NULL, 0);
    add_node(&graph, "once", "Unsqueeze", "rows heads", NULL, 0);
    add_node(&graph, "twice", "Add", "once once", NULL, 0);
    add_node(&graph, "new", "Concat", "once twice", "axis", 1);
    add_node(&graph, "present.0.key", "Concat", "past_key_values.0.key new", "axis", 2);
    add_node(&graph, "counts", "CumSum", "present.0.key length", NULL, 0);
    add_node(&graph, "wanted", "Gather", "counts position_ids", "axis", 2);
    add_node(&graph, "logits", "ReduceSum", "wanted spare", "keepdims", 0);
    add_port(&graph, GRAPH_OUTPUT, "logits", HEARTH_FLOAT32, "batch sequence 8");
    add_port(&graph, GRAPH_OUTPUT, "present.0.key", HEARTH_FLOAT32, "batch 2 total 8");
    return model_of(&graph);
}
