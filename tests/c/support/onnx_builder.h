/* Writes ONNX files for tests. It checks nothing, so it can write damaged ones too. A message is an hx_buffer, and a
 * zeroed one is empty and ready. Whatever takes one by pointer as a part leaves it empty. */
#ifndef TESTS_SUPPORT_ONNX_BUILDER_H
#define TESTS_SUPPORT_ONNX_BUILDER_H

#include "formats/onnx.h"

/* Any field of any message. */
void proto_int(hx_buffer *message, uint32_t field, int64_t value);
void proto_bytes(hx_buffer *message, uint32_t field, const void *data, size_t size);
void proto_text(hx_buffer *message, uint32_t field, const char *text);
void proto_message(hx_buffer *message, uint32_t field, hx_buffer *part);

/* Fields of a graph. Sizes are written as in "batch,3"; "" is a scalar, and NULL leaves the shape out. */
void onnx_input(hx_buffer *graph, const char *name, hx_type type, const char *sizes);
void onnx_output(hx_buffer *graph, const char *name, hx_type type, const char *sizes);
/* The data of strings is an array of `const char *`. */
void onnx_initializer(hx_buffer *graph, const char *name, hx_type type, hx_shape shape, const void *data);
void onnx_external(hx_buffer *graph, const char *name, hx_type type, hx_shape shape, const char *location,
                   uint64_t offset);
/* `op` may start with its domain, as in "ai.onnx.ml.Scaler". Names are written as in "a,,c". `attributes` may be NULL.
 */
void onnx_node(hx_buffer *graph, const char *op, const char *inputs, const char *outputs, hx_buffer *attributes);

/* Attributes, gathered for the next node. */
void onnx_int(hx_buffer *attributes, const char *name, int64_t value);
void onnx_float(hx_buffer *attributes, const char *name, float value);
void onnx_string(hx_buffer *attributes, const char *name, const char *value);
void onnx_ints(hx_buffer *attributes, const char *name, const int64_t *values, size_t count);
void onnx_floats(hx_buffer *attributes, const char *name, const float *values, size_t count);
void onnx_strings(hx_buffer *attributes, const char *name, const char *const *values, size_t count);
void onnx_tensor(hx_buffer *attributes, const char *name, hx_type type, hx_shape shape, const void *data);
void onnx_subgraph(hx_buffer *attributes, const char *name, hx_buffer *graph);
/* In a function: the caller's attribute `reference`. */
void onnx_reference(hx_buffer *attributes, const char *name, const char *reference);

/* A model of the graph, which also imports ai.onnx.ml 3 and com.microsoft 1. Free it with hx_buffer_free. */
hx_buffer onnx_finish(hx_buffer *graph, int64_t opset);
/* Adds a function, made of the nodes of `graph`, to a finished model. `defaults` are attributes, and may be NULL. */
void onnx_function(hx_buffer *model, const char *op, const char *inputs, const char *outputs, hx_buffer *graph,
                   hx_buffer *defaults);
/* Writes the model into a scratch folder, and returns the path. */
const char *onnx_save(hx_buffer *graph, int64_t opset, const char *folder, const char *name);

#endif
