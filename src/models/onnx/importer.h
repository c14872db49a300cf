/* Turns an ONNX model into our graph. ONNX's opsets and quirks end here. */
#ifndef HX_MODELS_ONNX_IMPORTER_H
#define HX_MODELS_ONNX_IMPORTER_H

#include "formats/onnx.h"
#include "graph/port.h"

/* Constants are copied into the graph, but weights and large arrays of bytes point into the model's files. An
 * initializer that is also an input is a constant and has no port. Inside the graph F16 and BF16 are F32; casts sit at
 * its edges. Free the graph after a failure too. */
hearth_error *hx_onnx_import(const hx_onnx_model *model, hx_ported_graph *result);

/* ---- For the function that imports one operator ---- */

/* The first failure sticks and gets the node's name. After it every call here is harmless, as is HX_NO_VALUE in any of
 * them, so a function checks only before it uses a pointer or a size. */
typedef struct hx_import {
    hx_graph *graph; /* for hx_graph_alloc. An initializer's value has its type and shape but no data yet. */
    const hx_onnx_node *node;
    int64_t opset;       /* of the node's domain */
    int variant;         /* from the table's row */
    hx_value_id *inputs; /* HX_NO_VALUE for an absent one, but never below `least_inputs`, nor in a list */
    /* To be set, each to any value: an input passed through costs nothing. One that is not wanted may be left. */
    hx_value_id *outputs;
    size_t input_count, output_count;
    struct hx_importer *importer;
} hx_import;

#define HX_ONNX_ML "ai.onnx.ml"
#define HX_ONNX_MICROSOFT "com.microsoft"
#define HX_ANY_COUNT SIZE_MAX

typedef void hx_onnx_importer(hx_import *import);

typedef struct hx_onnx_operator {
    const char *domain, *name; /* the standard domain is "" */
    hx_onnx_importer *import;
    size_t least_inputs, most_inputs, least_outputs, most_outputs;
    int variant; /* lets one function serve several operators */
} hx_onnx_operator;

/* Each ends with a row whose name is NULL. Constant, If, Loop and Scan are the importer's own. */
extern const hx_onnx_operator hx_onnx_tensor_operators[], hx_onnx_ml_operators[], hx_onnx_contrib_operators[],
    hx_onnx_quantised_operators[], hx_onnx_spatial_operators[];

/* HEARTH_DAMAGED for what ONNX forbids, HEARTH_UNSUPPORTED for what Hearth lacks. */
HX_PRINTF(3, 4) void hx_import_fail(hx_import *import, hearth_status status, const char *format, ...);
/* Takes `error` over; NULL is no failure. */
void hx_import_fail_with(hx_import *import, hearth_error *error);
/* Fails if the node uses what Hearth lacks. */
void hx_import_lack(hx_import *import, bool is_used, const char *feature);
/* Running out of memory counts too. */
bool hx_import_failed(const hx_import *import);

/* HX_NO_VALUE past the end too. */
static inline hx_value_id hx_import_input(const hx_import *import, size_t index) {
    return index < import->input_count ? import->inputs[index] : HX_NO_VALUE;
}

/* Whether the node names this output. */
static inline bool hx_import_wants(const hx_import *import, size_t output) {
    return output < import->output_count && import->node->outputs[output].size;
}

/* Attributes. One of another kind is a failure. An absent list is NULL with a count of 0. What they return is the
 * file's, and lasts only as long as the import. */
bool hx_import_has(const hx_import *import, const char *name);
/* Fails unless the node has it. */
void hx_import_require(hx_import *import, const char *name);
int64_t hx_import_int(hx_import *import, const char *name, int64_t otherwise);
/* Outside the range it is a failure, and `least`. So an `otherwise` below `least` makes the attribute required. */
size_t hx_import_size(hx_import *import, const char *name, int64_t otherwise, size_t least, size_t most);
float hx_import_float(hx_import *import, const char *name, float otherwise);
hx_string hx_import_string(hx_import *import, const char *name, const char *otherwise);
/* The index of a string among `choices`, which end with NULL; 0 when absent. Any other is a failure. */
size_t hx_import_choice(hx_import *import, const char *name, const char *const *choices);
const int64_t *hx_import_ints(hx_import *import, const char *name, size_t *count);
const float *hx_import_floats(hx_import *import, const char *name, size_t *count);
const hx_string *hx_import_strings(hx_import *import, const char *name, size_t *count);
/* A constant made of an attribute: a tensor, a list as a vector, or a lone number or string as a scalar. It lasts as
 * long as the graph. HX_NO_VALUE when absent. */
hx_value_id hx_import_attribute(hx_import *import, const char *name);

/* The type inside the graph; HX_NO_TYPE where it is not known. */
hx_type hx_import_type(const hx_import *import, hx_value_id value);
void hx_import_set_type(hx_import *import, hx_value_id value, hx_type type);
/* The type inside the graph for one of ONNX's, such as Cast's. One that Hearth lacks is a failure. */
hx_type hx_import_element_type(hx_import *import, int64_t element_type);

/* A constant with its data aligned, widened and in the graph's arena. False, and no failure, for any other value. */
bool hx_import_constant(hx_import *import, hx_value_id value, hx_tensor *tensor);
/* An initializer or a Constant node's tensor as the file stores it, neither read nor copied; else NULL. */
const hx_onnx_tensor *hx_import_stored(const hx_import *import, hx_value_id value);
/* Likewise, but also through a Reshape to constant, positive sizes. `shape` is the value's. */
const hx_onnx_tensor *hx_import_reshaped(hx_import *import, hx_value_id value, hx_shape *shape);
/* Copies the data, which may be unaligned, and the bytes of strings. F16 and BF16 become F32. */
hx_value_id hx_import_add_constant(hx_import *import, hx_type type, hx_shape shape, const void *data);
/* An I64 vector. */
hx_value_id hx_import_add_ints(hx_import *import, const int64_t *values, size_t count);

/* The weight [rows, columns] over these stored bytes: the same value whenever all three are the same. */
hx_value_id hx_import_weight(hx_import *import, hx_string name, hx_shape shape, hx_stored_matrix stored);
/* Likewise for a value that is a stored F32, F16 or BF16 matrix, or the Transpose of one. `transposed` says that the
 * value is [columns, rows], as MatMul's second input is. HX_NO_VALUE, and no failure, for any other value. */
hx_value_id hx_import_matrix(hx_import *import, hx_value_id value, bool transposed);

/* Appends a node with one new output, whose type is taken to be the first input's. Where that is wrong, use
 * hx_import_emit_as, with HX_NO_TYPE if need be. */
hx_value_id hx_import_emit(hx_import *import, hx_operator op, const hx_value_id *inputs, size_t input_count,
                           hx_attributes attributes);
hx_value_id hx_import_emit_as(hx_import *import, hx_type type, hx_operator op, const hx_value_id *inputs,
                              size_t input_count, hx_attributes attributes);
/* Fills `outputs` with new values of this type. */
void hx_import_emit_many(hx_import *import, hx_type type, hx_operator op, const hx_value_id *inputs, size_t input_count,
                         hx_attributes attributes, hx_value_id *outputs, size_t output_count);

/* Where `value` is an input or output of the model, `labels`, a constant STRING or I64 vector, names its columns. A
 * port that the file declares as maps is a matrix [rows, labels] of the maps' value type. */
void hx_import_label(hx_import *import, hx_value_id value, hx_value_id labels);

#endif
