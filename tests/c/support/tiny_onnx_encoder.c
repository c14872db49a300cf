#include "support/tiny_onnx_encoder.h"

#include "base/memory.h"
#include "support/onnx_builder.h"

static void add_list(hx_buffer *graph, const char *name, const int64_t *values, size_t count) {
    onnx_initializer(graph, name, HX_I64, hx_vector(count), values);
}

static void add_number(hx_buffer *graph, const char *name, float value) {
    onnx_initializer(graph, name, HX_F32, (hx_shape){0}, &value);
}

static void add_constants(hx_buffer *graph) {
    float table[ENCODER_TOKENS * ENCODER_WIDTH];
    int8_t codes[ENCODER_WIDTH * ENCODER_WIDTH];
    for (size_t i = 0; i < HX_COUNT(table); i++)
        table[i] = (float)(i * 7 % 11) / 5 - 1;
    for (size_t i = 0; i < HX_COUNT(codes); i++)
        codes[i] = (int8_t)(i * 37);
    onnx_initializer(graph, "table", HX_F32, hx_matrix(ENCODER_TOKENS, ENCODER_WIDTH), table);
    onnx_initializer(graph, "codes", HX_I8, hx_matrix(ENCODER_WIDTH, ENCODER_WIDTH), codes);
    add_list(graph, "first", (int64_t[]){0}, 1);
    add_list(graph, "last", (int64_t[]){-1}, 1);
    add_list(graph, "middle", (int64_t[]){1, 2}, 2);
    add_list(graph, "head_sizes", (int64_t[]){-1, 2, ENCODER_WIDTH / 2}, 3);
    add_number(graph, "one", 1);
    add_number(graph, "huge", 3e38F);
    add_number(graph, "step", 0.01F);
}

static void transpose(hx_buffer *graph, const char *input, const char *output, const int64_t order[4]) {
    hx_buffer attributes = {0};
    onnx_ints(&attributes, "perm", order, 4);
    onnx_node(graph, "Transpose", input, output, &attributes);
}

static void add_with_int(hx_buffer *graph, const char *op, const char *inputs, const char *output, const char *name,
                         int64_t value) {
    hx_buffer attributes = {0};
    onnx_int(&attributes, name, value);
    onnx_node(graph, op, inputs, output, &attributes);
}

static void add_attention(hx_buffer *graph) {
    onnx_node(graph, "Shape", "x", "shape", NULL);
    onnx_node(graph, "Gather", "shape,first", "batch", NULL);
    add_with_int(graph, "Concat", "batch,head_sizes", "split_shape", "axis", 0);
    onnx_node(graph, "Reshape", "x,split_shape", "split", NULL);
    transpose(graph, "split", "q", (int64_t[]){0, 2, 1, 3});
    transpose(graph, "q", "k", (int64_t[]){0, 1, 3, 2});
    onnx_node(graph, "Shape", "q", "q_shape", NULL);
    onnx_node(graph, "Gather", "q_shape,last", "size", NULL);
    add_with_int(graph, "Cast", "size", "divisor", "to", 1);
    onnx_node(graph, "MatMul", "q,k", "products", NULL);
    onnx_node(graph, "Div", "products,divisor", "scores", NULL);
    onnx_node(graph, "Unsqueeze", "attention_mask,middle", "mask", NULL);
    add_with_int(graph, "Cast", "mask", "shown", "to", 1);
    onnx_node(graph, "Sub", "shown,one", "hidden", NULL);
    onnx_node(graph, "Mul", "hidden,huge", "bias", NULL);
    onnx_node(graph, "Add", "scores,bias", "masked", NULL);
    onnx_node(graph, "Softmax", "masked", "weights", NULL);
    onnx_node(graph, "MatMul", "weights,q", "mixed", NULL);
    transpose(graph, "mixed", "joined", (int64_t[]){0, 2, 1, 3});
    onnx_node(graph, "Reshape", "joined,shape", "heads", NULL);
}

hx_buffer tiny_onnx_encoder(void) {
    hx_buffer graph = {0};
    onnx_input(&graph, "input_ids", HX_I64, "batch,tokens");
    onnx_input(&graph, "attention_mask", HX_I64, "batch,tokens");
    add_constants(&graph);
    onnx_node(&graph, "Gather", "table,input_ids", "x", NULL);
    add_attention(&graph);
    onnx_node(&graph, "DynamicQuantizeLinear", "heads", "bytes,scale,zero", NULL);
    onnx_node(&graph, "MatMulInteger", "bytes,codes,zero", "whole", NULL);
    add_with_int(&graph, "Cast", "whole", "sums", "to", 1);
    onnx_node(&graph, "Mul", "scale,step", "scales", NULL);
    onnx_node(&graph, "Mul", "sums,scales", "states", NULL);
    onnx_output(&graph, "states", HX_F32, "batch,tokens,8");
    onnx_output(&graph, "heads", HX_F32, "batch,tokens,8");
    return onnx_finish(&graph, 17);
}
