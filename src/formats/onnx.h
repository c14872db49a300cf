/* An ONNX file, parsed. Names and tensor data point into the file's bytes, and the rest lives in an arena. */
#ifndef HX_FORMATS_ONNX_H
#define HX_FORMATS_ONNX_H

#include "base/arena.h"
#include "base/text.h"
#include "tensor/shape.h"

/* Of ONNX's element types, the ones that are told apart by number. */
enum { HX_ONNX_UINT4 = 21, HX_ONNX_INT4 = 22 };

/* HX_NO_TYPE for one that Hearth cannot compute with. */
hx_type hx_onnx_type(int64_t element_type);
/* Such as "float" or "complex64". */
const char *hx_onnx_type_name(int64_t element_type);

typedef struct hx_onnx_tensor {
    hx_string name;
    int64_t element_type;
    hx_type type; /* hx_onnx_type's */
    hx_shape shape;
    const uint8_t *data; /* little-endian, not aligned, and as long as the shape says; hx_strings for strings */
    size_t size;
    hx_string location; /* the file that holds the data, if another; `data` is NULL until that is mapped */
    uint64_t offset;
    struct hx_onnx_tensor *next_external;
} hx_onnx_tensor;

typedef enum hx_onnx_attribute_kind {
    HX_ONNX_FLOAT = 1,
    HX_ONNX_INT,
    HX_ONNX_STRING,
    HX_ONNX_TENSOR,
    HX_ONNX_GRAPH,
    HX_ONNX_FLOATS,
    HX_ONNX_INTS,
    HX_ONNX_STRINGS
} hx_onnx_attribute_kind;

typedef struct hx_onnx_attribute {
    hx_string name;
    hx_string reference; /* in a function: the caller's attribute that it stands for */
    int64_t kind;        /* an hx_onnx_attribute_kind, or one that is not read */
    size_t count;        /* of the list that `kind` names; a lone number or string is a list of one */
    float *floats;
    int64_t *ints;
    hx_string *strings;
    hx_onnx_tensor *tensor;
    struct hx_onnx_graph *graph;
} hx_onnx_attribute;

typedef struct hx_onnx_node {
    hx_string name, op_type, domain, overload; /* the standard domain is "" */
    hx_string *inputs, *outputs;               /* an absent one is "" */
    size_t input_count, output_count;
    hx_onnx_attribute *attributes;
    size_t attribute_count;
} hx_onnx_node;

typedef enum hx_onnx_value_kind {
    HX_ONNX_UNDECLARED,
    HX_ONNX_TENSOR_VALUE,
    HX_ONNX_MAP_VALUE,   /* a map, or a sequence of maps; the element type is that of its values */
    HX_ONNX_OTHER_VALUE, /* any other sequence, an optional or a sparse tensor */
} hx_onnx_value_kind;

typedef struct hx_onnx_dimension {
    int64_t size; /* -1 if it varies */
    hx_string name;
} hx_onnx_dimension;

typedef struct hx_onnx_value_info {
    hx_string name;
    hx_onnx_value_kind kind;
    int64_t element_type;
    bool has_shape;
    hx_onnx_dimension *dimensions;
    size_t rank;
} hx_onnx_value_info;

typedef struct hx_onnx_graph {
    hx_string name;
    hx_onnx_node *nodes;
    hx_onnx_tensor *initializers;
    hx_onnx_value_info *inputs, *outputs, *value_infos;
    size_t node_count, initializer_count, input_count, output_count, value_info_count;
} hx_onnx_graph;

typedef struct hx_onnx_opset {
    hx_string domain;
    int64_t version;
} hx_onnx_opset;

typedef struct hx_onnx_function {
    hx_string name, domain, overload;
    hx_onnx_graph body; /* its inputs and outputs have only names */
    hx_onnx_attribute *defaults;
    hx_onnx_opset *opsets;
    size_t default_count, opset_count;
} hx_onnx_function;

typedef struct hx_onnx_model {
    hx_onnx_graph graph;
    hx_onnx_opset *opsets;
    hx_onnx_function *functions;
    size_t opset_count, function_count;
    hx_onnx_tensor *external; /* the first of the tensors whose data is in other files */
} hx_onnx_model;

hearth_error *hx_onnx_read(hx_arena *arena, const void *data, size_t size, hx_onnx_model *model);
/* A TensorProto by itself, as in a .pb file. It must hold its own data. */
hearth_error *hx_onnx_read_tensor(hx_arena *arena, const void *data, size_t size, hx_onnx_tensor *tensor);

#endif
