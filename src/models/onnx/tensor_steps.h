/* The steps from which import functions put an operator together. */
#ifndef HX_MODELS_ONNX_TENSOR_STEPS_H
#define HX_MODELS_ONNX_TENSOR_STEPS_H

#include "base/memory.h"
#include "models/onnx/importer.h"

#define HX_TENSOR_ATTRIBUTES(...) ((hx_attributes){.tensor = {__VA_ARGS__}})

/* A node of its first input's type whose attributes are all zero but for the axis. */
hx_value_id hx_emit_node(hx_import *import, hx_operator op, int64_t axis, const hx_value_id *inputs, size_t count);
#define HX_EMIT(import, op, ...) hx_emit_node(import, op, 0, HX_INPUTS(__VA_ARGS__))
#define HX_EMIT_ALONG(import, op, axis, ...) hx_emit_node(import, op, axis, HX_INPUTS(__VA_ARGS__))
/* A constant I64 vector. */
#define HX_EMIT_INTS(import, ...) \
    hx_import_add_ints(import, (const int64_t[]){__VA_ARGS__}, HX_COUNT(((const int64_t[]){__VA_ARGS__})))
/* Gives x the shape that these I64 vectors make together. */
#define HX_EMIT_RESHAPE(import, x, ...) HX_EMIT(import, HX_OP_RESHAPE, x, HX_EMIT(import, HX_OP_CONCAT, __VA_ARGS__))

hx_value_id hx_emit_activation(hx_import *import, hx_activation activation, hx_value_id x);
hx_value_id hx_emit_unary(hx_import *import, hx_unary function, hx_value_id x);
hx_value_id hx_emit_unary_with(hx_import *import, hx_unary function, hx_value_id x, float alpha, float beta);
hx_value_id hx_emit_with_number(hx_import *import, hx_binary function, hx_value_id x, double number);
hx_value_id hx_emit_where(hx_import *import, hx_value_id condition, hx_value_id a, hx_value_id b);
hx_value_id hx_emit_binary(hx_import *import, hx_binary function, hx_value_id a, hx_value_id b);
/* `addend` may be absent. */
hx_value_id hx_import_plus(hx_import *import, hx_value_id x, hx_value_id addend);
hx_value_id hx_emit_cast(hx_import *import, hx_value_id value, hx_type type);
hx_value_id hx_emit_cast_like(hx_import *import, hx_value_id value, hx_value_id like);
/* A scalar of the type of `like`. */
hx_value_id hx_emit_number(hx_import *import, double number, hx_value_id like);
hx_value_id hx_emit_shape(hx_import *import, hx_value_id value);
hx_value_id hx_emit_reduce(hx_import *import, hx_reduction function, hx_value_id value, hx_value_id axes,
                           bool keep_dims);

/* A dimension's size, as a list of one. */
hx_value_id hx_emit_size(hx_import *import, hx_value_id value, int64_t axis);
/* The sizes of the dimensions from `first` up to `end`. */
hx_value_id hx_emit_sizes(hx_import *import, hx_value_id value, int64_t first, int64_t end);
hx_value_id hx_emit_reshape_like(hx_import *import, hx_value_id value, hx_value_id like);
/* The I64s from 0 up to `count`. */
hx_value_id hx_emit_count_up(hx_import *import, hx_value_id count);
/* The coordinates of every element of a tensor with these sizes, as I64 [rank, elements]. */
hx_value_id hx_emit_places(hx_import *import, hx_value_id sizes);
/* A vector with the rank of `like`, lying along one of its axes. */
hx_value_id hx_emit_along(hx_import *import, hx_value_id vector, int64_t axis, hx_value_id like);
/* Turns an axis into [windows, length]: every whole window that starts at a multiple of `step`. */
hx_value_id hx_emit_windows(hx_import *import, hx_value_id value, int64_t axis, hx_value_id length, hx_value_id step);

/* A list of one. */
static inline hx_value_id hx_emit_int(hx_import *import, int64_t value) {
    return hx_import_add_ints(import, &value, 1);
}

/* What began as an attribute and became an input in a later opset. HX_NO_VALUE if it is neither. */
hx_value_id hx_import_operand(hx_import *import, size_t input, const char *attribute);
/* Likewise, but then it fails. */
hx_value_id hx_import_required_operand(hx_import *import, size_t input, const char *attribute);
/* Sets as many of the node's outputs as it has. */
void hx_import_give(hx_import *import, const hx_value_id *values, size_t count);

/* Emits one step of a scan. `values` holds the states and then a slice of each sequence, and is to get the new states
 * and then the step's result. */
typedef void hx_step_emitter(hx_import *import, const void *context, hx_value_id *values);
/* Likewise `values` holds the first states and the sequences, and gets the last states and the stacked results. */
void hx_emit_scan(hx_import *import, hx_value_id *values, size_t state_count, size_t count, hx_scan_axis along,
                  hx_step_emitter *step, const void *context);
/* What the subgraph of this name makes of x; x itself if the node has none. */
hx_value_id hx_emit_subgraph(hx_import *import, const char *name, hx_value_id x);

#endif
