/* Trees as a file describes them, and their way into an hx_forest. */
#ifndef HX_MODELS_ONNX_ML_FOREST_H
#define HX_MODELS_ONNX_ML_FOREST_H

#include "base/arena.h"
#include "graph/ml_predictor.h"

/* Numbered as in ONNX's TreeEnsemble. */
typedef enum hx_tree_test {
    HX_IS_AT_MOST,
    HX_IS_BELOW,
    HX_IS_AT_LEAST,
    HX_IS_ABOVE,
    HX_IS_EQUAL,
    HX_IS_UNEQUAL,
    HX_IS_MEMBER,
    HX_IS_LEAF
} hx_tree_test;

typedef struct hx_draft_weight {
    size_t score;
    double value;
    struct hx_draft_weight *next;
} hx_draft_weight;

typedef struct hx_draft_node {
    hx_tree_test test;
    bool nan_passes;
    int64_t feature;
    size_t first_value, value_count; /* what it compares with: one threshold, or a set's members */
    size_t children[2];              /* for a row that fails the test, and one that passes */
    hx_draft_weight *weights;        /* of a leaf */
} hx_draft_node;

/* Its indices are in range, but its links may form any graph. */
typedef struct hx_draft_forest {
    hx_arena arena; /* for all that does not outlast the import */
    hx_draft_node *nodes;
    size_t *roots;
    size_t node_count, tree_count;
    hx_tensor thresholds, members;
    hx_aggregation aggregation;
} hx_draft_forest;

/* Sets the predictor's forest, in `arena`, and its count of features. */
hearth_error *hx_forest_build(hx_draft_forest *draft, hx_arena *arena, hx_predictor *predictor);

#endif
