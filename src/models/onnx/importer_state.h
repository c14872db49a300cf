/* What the parts of the importer's core share. Operators need only importer.h. */
#ifndef HX_MODELS_ONNX_IMPORTER_STATE_H
#define HX_MODELS_ONNX_IMPORTER_STATE_H

#include "base/hash.h"
#include "models/onnx/importer.h"

#define HX_EXPORT_AGAIN "; export the model again"

/* Of subgraphs and function calls together. */
enum { HX_DEEPEST_IMPORT = 64 };

/* What is known of a value beyond what the graph holds. */
typedef struct hx_value_note {
    const hx_onnx_tensor *stored;
    const hx_onnx_tensor *transpose_of;
    const hx_onnx_tensor *reshape_of;
    hx_value_id new_shape; /* of `reshape_of` */
    const hx_tensor *labels;
    bool is_output;
} hx_value_note;

/* The names of one graph or function body. */
typedef struct hx_scope {
    const struct hx_scope *outer;
    const hx_onnx_function *function; /* that the nodes belong to, if any, and the node that called it */
    const hx_onnx_node *call;
    hx_map values; /* each to its id + 1, since a function's input may be absent */
} hx_scope;

typedef struct hx_importer {
    const hx_onnx_model *model;
    hx_graph *graph;
    hearth_error *error;
    hx_arena scratch;
    hx_scope *scope;
    size_t depth;
    size_t expanded; /* the work done inside functions, which can double at every level of calls */
    hx_value_note *notes;
    size_t note_count, note_capacity;
    hx_map weights, weight_names;
    hx_map definition_index;
    struct hx_definition *definitions;
    size_t definition_count, definition_capacity;
    hx_buffer key;
} hx_importer;

/* Zeroed memory that lasts as long as the import; NULL is a failure. */
void *hx_import_scratch(hx_import *import, size_t count, size_t size);
/* Running out of memory is a failure. */
void hx_import_put(hx_import *import, hx_map *map, hx_string key, int32_t index);
/* A copy in the graph's arena; NULL is a failure. */
const char *hx_import_text(hx_import *import, hx_string text);

/* Values. */

/* NULL is a failure. It lasts until the next call. */
hx_value_note *hx_import_note(hx_import *import, hx_value_id value);
hx_value_id hx_import_add_computed(hx_import *import, hx_type type);
hx_value_id hx_import_add_stored(hx_import *import, hx_string name, const hx_onnx_tensor *stored);
/* The declared type inside the graph; HX_NO_TYPE if there is none. */
hx_type hx_declared_type(const hx_onnx_value_info *info);
/* NULL if there is none. */
const hx_onnx_attribute *hx_find_attribute(const hx_onnx_attribute *attributes, size_t count, hx_string name);
/* Its absence is a failure. */
const hx_onnx_graph *hx_import_subgraph(hx_import *import, const char *name);

/* Graphs. */

/* Makes the scope the current one, with the graph's initializers in it. False, with no need to leave, on failure. */
bool hx_import_enter(hx_import *import, hx_scope *scope, const hx_onnx_graph *graph);
void hx_import_leave(hx_import *import, hx_scope *outer);
/* Counts work against a limit if it is done inside a function, and so anew at every call. */
void hx_import_count_expansion(hx_import *import, size_t work);
/* Whether the current scope itself has the name. */
bool hx_import_defines(const hx_import *import, hx_string name);
void hx_import_define(hx_import *import, hx_string name, hx_value_id value);
/* Imports the graph's nodes in the current scope, and returns the values of its outputs, or NULL on failure. */
hx_value_id *hx_import_nodes(hx_import *import, const hx_onnx_graph *graph);
/* The value, or an identity of it unless it is computed, from `first_value` on, and no other output. */
hx_value_id hx_import_own_output(hx_import *import, hx_value_id output, size_t first_value);
/* The indices of the graph's nodes, each after those whose outputs it reads; NULL on failure. */
const size_t *hx_import_order(hx_import *import, const hx_onnx_graph *graph);

/* Operators. */

/* One of ours, or else a function of the model's. */
typedef struct hx_definition {
    const hx_onnx_operator *row;
    const hx_onnx_function *function;
    bool checked;
} hx_definition;

extern const hx_onnx_operator hx_onnx_core_operators[];
/* Loop and Scan take any number of inputs, and unlike the other such operators some may be absent. */
bool hx_onnx_checks_own_inputs(const hx_onnx_operator *row);

/* Indexes the operators and functions, and fails with the names of all that the model needs beyond those. */
void hx_import_index_operators(hx_import *import);
/* NULL if there is none. */
hx_definition *hx_import_definition(hx_import *import, const hx_onnx_node *node);

#endif
