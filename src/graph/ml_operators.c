/* The shape rules of the machine-learning operators. */
#include <stdio.h>

#include "graph/ml_dictionary.h"
#include "graph/ml_predictor.h"
#include "graph/tensor_rules.h"

static bool is_table(const hx_tensor *x) {
    return hx_is_feature_type(x->type) && (x->shape.rank == 1 || x->shape.rank == 2);
}

static hearth_error *predictor_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_predictor *predictor = node->attributes.ml.predictor;
    const hx_tensor *x = &tensors[node->inputs[0]];
    bool takes_more = node->op == HX_OP_TREE_ENSEMBLE;
    if (!is_table(x) || hx_columns(x) < predictor->features || (hx_columns(x) > predictor->features && !takes_more)) {
        char reason[80];
        (void)snprintf(reason, sizeof reason, "it needs rows of %s%zu numbers", takes_more ? "at least " : "",
                       predictor->features);
        return hx_node_refuse(node, tensors, reason);
    }
    if (node->output_count > 1)
        HX_TRY(hx_rule_give(node, tensors, 1, predictor->labels.type, hx_vector(hx_rows(x))));
    return hx_rule_give(node, tensors, 0, predictor->score_type, hx_matrix(hx_rows(x), predictor->score_count));
}

static hearth_error *as_rows_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[0]];
    return hx_rule_give(node, tensors, 0, x->type, x->shape.rank < 2 ? hx_matrix(1, hx_columns(x)) : x->shape);
}

static hearth_error *normalize_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = &tensors[node->inputs[0]];
    if (!is_table(x))
        return hx_node_refuse(node, tensors, "it needs rows of numbers");
    return hx_rule_give(node, tensors, 0, HX_F32, x->shape);
}

static hearth_error *distances_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *a = &tensors[node->inputs[0]], *b = &tensors[node->inputs[1]];
    if ((a->type != HX_F32 && a->type != HX_F64) || b->type != a->type || a->shape.rank != 2 || b->shape.rank != 2 ||
        hx_columns(a) != hx_columns(b))
        return hx_node_refuse(node, tensors, "it needs two float matrices of one width");
    return hx_rule_give(node, tensors, 0, a->type, hx_matrix(hx_rows(a), hx_rows(b)));
}

static hearth_error *join_rule(const hx_node *node, hx_tensor *tensors) {
    size_t rows = hx_rows(&tensors[node->inputs[0]]), width = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const hx_tensor *x = &tensors[node->inputs[i]];
        if (!is_table(x) || hx_rows(x) != rows)
            return hx_node_refuse(node, tensors, "it needs the same count of rows of numbers in each");
        width += (size_t)node->attributes.ml.widths[i];
    }
    return hx_rule_give(node, tensors, 0, HX_F32, hx_matrix(rows, width));
}

static hearth_error *check_keys(const hx_node *node, const hx_tensor *tensors, const hx_dictionary *dictionary) {
    if (hx_dictionary_takes(dictionary, tensors[node->inputs[0]].type))
        return NULL;
    return hx_node_refuse(node, tensors, dictionary->of_strings ? "it needs strings" : "it needs numbers");
}

static hearth_error *look_up_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_categories *categories = node->attributes.ml.categories;
    HX_TRY(check_keys(node, tensors, &categories->dictionary));
    return hx_rule_give(node, tensors, 0, categories->values.type, tensors[node->inputs[0]].shape);
}

static hearth_error *mark_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_categories *categories = node->attributes.ml.categories;
    hx_shape shape = tensors[node->inputs[0]].shape;
    HX_TRY(check_keys(node, tensors, &categories->dictionary));
    if (shape.rank == HX_MAX_RANK)
        return hx_node_refuse(node, tensors, "the result would have too many dimensions");
    shape.dims[shape.rank++] = categories->count;
    return hx_rule_give(node, tensors, 0, HX_F32, shape);
}

static hearth_error *ngrams_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_ngrams *ngrams = node->attributes.ml.ngrams;
    hx_shape shape = tensors[node->inputs[0]].shape;
    HX_TRY(check_keys(node, tensors, &ngrams->words));
    if (shape.rank == 0)
        shape.rank = 1;
    shape.dims[shape.rank - 1] = ngrams->columns;
    return hx_rule_give(node, tensors, 0, HX_F32, shape);
}

const hx_operator_info hx_ml_operators[HX_OP_COUNT] = {
    [HX_OP_TREE_ENSEMBLE] = {.name = "tree_ensemble", .rule = predictor_rule},
    [HX_OP_LINEAR_MODEL] = {.name = "linear_model", .rule = predictor_rule},
    [HX_OP_SUPPORT_VECTORS] = {.name = "support_vectors", .rule = predictor_rule},
    [HX_OP_AS_ROWS] = {.name = "as_rows", .rule = as_rows_rule, .is_view = true},
    [HX_OP_NORMALIZE_ROWS] = {.name = "normalize_rows", .rule = normalize_rule},
    [HX_OP_DISTANCES] = {.name = "distances", .rule = distances_rule},
    [HX_OP_JOIN_FEATURES] = {.name = "join_features", .rule = join_rule},
    [HX_OP_LOOK_UP] = {.name = "look_up", .rule = look_up_rule},
    [HX_OP_MARK_CATEGORY] = {.name = "mark_category", .rule = mark_rule},
    [HX_OP_NORMALIZE_TEXT] = {.name = "normalize_text"},
    [HX_OP_SPLIT_TEXT] = {.name = "split_text"},
    [HX_OP_COUNT_NGRAMS] = {.name = "count_ngrams", .rule = ngrams_rule},
};
