/* What the import functions of the machine-learning operators share. */
#ifndef HX_MODELS_ONNX_ML_IMPORT_H
#define HX_MODELS_ONNX_ML_IMPORT_H

#include "base/memory.h"
#include "graph/ml_predictor.h"
#include "models/onnx/importer.h"

/* The variants of an operator's row. */
enum { HX_REGRESSOR, HX_CLASSIFIER };

/* The most columns that a model may ask for without holding anything for each. */
enum { HX_ML_MAX_COLUMNS = 1 << 24 };

void hx_import_listed_trees(hx_import *import);
void hx_import_tree_ensemble(hx_import *import);
void hx_import_linear_model(hx_import *import);
void hx_import_support_vectors(hx_import *import);
void hx_import_one_hot_encoder(hx_import *import);
void hx_import_label_encoder(hx_import *import);
void hx_import_category_mapper(hx_import *import);
void hx_import_string_normalizer(hx_import *import);
void hx_import_tokenizer(hx_import *import);
void hx_import_ngram_counts(hx_import *import);

static inline size_t hx_count_of(const hx_tensor *list) {
    return hx_shape_count(&list->shape);
}

/* The first of these attributes that the node has, as a constant; a failure if it has none. NULL ends the names. */
hx_value_id hx_import_one_of(hx_import *import, const char *const *names);
#define HX_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* A constant's tensor; an empty vector without a type for HX_NO_VALUE. */
hx_tensor hx_import_tensor(hx_import *import, hx_value_id constant);
/* A list of floats for hx_feature_at, from `name` or from the tensor `name`_as_tensor. It lasts for the import. */
hx_tensor hx_import_numbers(hx_import *import, const char *name);
/* Fails, and is false, unless an attribute has the count that the others call for. */
bool hx_import_check_count(hx_import *import, const char *name, size_t count, size_t expected);

/* With its transform, and a classifier's labels. NULL after a failure. */
hx_predictor *hx_import_predictor(hx_import *import);
/* Says how many values the model computes. A classifier needs one for each label, or one for two. False on failure. */
bool hx_import_score_count(hx_import *import, hx_predictor *predictor, size_t raw_count);
/* From a list with one for each value, or from an empty one. */
void hx_import_intercepts(hx_import *import, hx_predictor *predictor, const char *name);
void hx_import_emit_predictor(hx_import *import, hx_operator op, const hx_predictor *predictor);

#endif
