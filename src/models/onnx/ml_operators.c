/* The table of the machine-learning and text operators, and those that are little more than tensor operators. */
#include "models/onnx/ml_import.h"
#include "models/onnx/tensor_steps.h"

/* The constant takes the type of `x`. */
static hx_value_id with_constant(hx_import *import, hx_binary function, hx_value_id x, hx_value_id constant) {
    return hx_emit_binary(import, function, x, hx_emit_cast_like(import, constant, x));
}

static hx_value_id float_constant(hx_import *import, float value) {
    return hx_import_add_constant(import, HX_F32, (hx_shape){0}, &value);
}

/* Two roundings, as ONNX defines it: a tree after it may have a threshold exactly at a scaled value. */
static void scaler(hx_import *import) {
    hx_value_id x = import->inputs[0];
    x = hx_import_type(import, x) == HX_F64 ? x : hx_emit_cast(import, x, HX_F32);
    if (hx_import_has(import, "offset"))
        x = with_constant(import, HX_SUBTRACT, x, hx_import_attribute(import, "offset"));
    if (hx_import_has(import, "scale"))
        x = with_constant(import, HX_MULTIPLY, x, hx_import_attribute(import, "scale"));
    import->outputs[0] = hx_emit_cast(import, x, HX_F32);
}

static void imputer(hx_import *import) {
    hx_value_id x = import->inputs[0], is_missing;
    hx_value_id values = hx_import_one_of(import, HX_NAMES("imputed_value_floats", "imputed_value_int64s"));
    float missing = hx_import_float(import, "replaced_value_float", 0);
    int64_t missing_whole = hx_import_int(import, "replaced_value_int64", 0);
    if (hx_import_type(import, values) == HX_I64)
        is_missing = with_constant(import, HX_EQUAL, x, hx_import_add_ints(import, &missing_whole, 1));
    else if (isnan(missing))
        is_missing = hx_emit_unary(import, HX_IS_NAN, x);
    else
        is_missing = with_constant(import, HX_EQUAL, x, float_constant(import, missing));
    import->outputs[0] = hx_emit_where(import, is_missing, hx_emit_cast_like(import, values, x), x);
}

static void binarizer(hx_import *import) {
    hx_value_id x = import->inputs[0], threshold = float_constant(import, hx_import_float(import, "threshold", 0));
    hx_value_id real = hx_import_type(import, x) == HX_F32 ? x : hx_emit_cast(import, x, HX_F64);
    import->outputs[0] = hx_emit_cast_like(import, with_constant(import, HX_GREATER, real, threshold), x);
}

static void normalizer(hx_import *import) {
    hx_row_norm norm = (hx_row_norm)hx_import_choice(import, "norm", HX_NAMES("MAX", "L1", "L2"));
    import->outputs[0] =
        hx_import_emit_as(import, HX_F32, HX_OP_NORMALIZE_ROWS, import->inputs, 1, (hx_attributes){.ml.norm = norm});
}

static void feature_extractor(hx_import *import) {
    hx_value_id rows = hx_import_emit(import, HX_OP_AS_ROWS, import->inputs, 1, HX_NO_ATTRIBUTES);
    hx_value_id flat = hx_import_add_ints(import, (const int64_t[]){-1}, 1);
    hx_value_id indices = hx_import_emit(import, HX_OP_RESHAPE, HX_INPUTS(import->inputs[1], flat), HX_NO_ATTRIBUTES);
    import->outputs[0] =
        hx_import_emit(import, HX_OP_GATHER, HX_INPUTS(rows, indices), (hx_attributes){.tensor.axis = -1});
}

static void feature_vectorizer(hx_import *import) {
    size_t count;
    const int64_t *widths = hx_import_ints(import, "inputdimensions", &count);
    if (!hx_import_check_count(import, "inputdimensions", count, import->input_count))
        return;
    for (size_t i = 0; i < count; i++)
        if (widths[i] < 0 || widths[i] > HX_ML_MAX_COLUMNS)
            hx_import_fail(import, HEARTH_DAMAGED, "the width of input %zu is negative or too large", i);
    hx_attributes attributes = {.ml.widths = hx_import_tensor(import, hx_import_add_ints(import, widths, count)).data};
    import->outputs[0] = hx_import_emit_as(import, HX_F32, HX_OP_JOIN_FEATURES, import->inputs, count, attributes);
}

/* Maps are a matrix with labelled columns, so both of these only pass it on. */
static void pass_labelled(hx_import *import, const char *const *names) {
    hx_value_id labels = hx_import_one_of(import, names);
    hx_type type = hx_import_type(import, labels);
    if (type != HX_STRING && type != HX_I64)
        hx_import_fail(import, HEARTH_DAMAGED, "its keys must be strings or integers");
    hx_import_label(import, import->inputs[0], labels);
    import->outputs[0] = import->inputs[0];
}

static void zip_map(hx_import *import) {
    pass_labelled(import, HX_NAMES("classlabels_strings", "classlabels_int64s"));
}

static void dict_vectorizer(hx_import *import) {
    pass_labelled(import, HX_NAMES("string_vocabulary", "int64_vocabulary"));
}

static void distances(hx_import *import) {
    bool squared = hx_import_choice(import, "metric", HX_NAMES("sqeuclidean", "euclidean")) == 0;
    import->outputs[0] =
        hx_import_emit(import, HX_OP_DISTANCES, import->inputs, 2, (hx_attributes){.ml.squared = squared});
}

const hx_onnx_operator hx_onnx_ml_operators[] = {
    {HX_ONNX_ML, "TreeEnsembleClassifier", hx_import_listed_trees, 1, 1, 1, 2, HX_CLASSIFIER},
    {HX_ONNX_ML, "TreeEnsembleRegressor", hx_import_listed_trees, 1, 1, 1, 1, HX_REGRESSOR},
    {HX_ONNX_ML, "TreeEnsemble", hx_import_tree_ensemble, 1, 1, 1, 1, HX_REGRESSOR},
    {HX_ONNX_ML, "LinearClassifier", hx_import_linear_model, 1, 1, 1, 2, HX_CLASSIFIER},
    {HX_ONNX_ML, "LinearRegressor", hx_import_linear_model, 1, 1, 1, 1, HX_REGRESSOR},
    {HX_ONNX_ML, "SVMClassifier", hx_import_support_vectors, 1, 1, 1, 2, HX_CLASSIFIER},
    {HX_ONNX_ML, "SVMRegressor", hx_import_support_vectors, 1, 1, 1, 1, HX_REGRESSOR},
    {HX_ONNX_ML, "Scaler", scaler, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "Imputer", imputer, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "Binarizer", binarizer, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "Normalizer", normalizer, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "OneHotEncoder", hx_import_one_hot_encoder, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "LabelEncoder", hx_import_label_encoder, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "CategoryMapper", hx_import_category_mapper, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "ArrayFeatureExtractor", feature_extractor, 2, 2, 1, 1, 0},
    {HX_ONNX_ML, "FeatureVectorizer", feature_vectorizer, 1, HX_ANY_COUNT, 1, 1, 0},
    {HX_ONNX_ML, "DictVectorizer", dict_vectorizer, 1, 1, 1, 1, 0},
    {HX_ONNX_ML, "ZipMap", zip_map, 1, 1, 1, 1, 0},
    {"", "StringNormalizer", hx_import_string_normalizer, 1, 1, 1, 1, 0},
    {"", "TfIdfVectorizer", hx_import_ngram_counts, 1, 1, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "StringNormalizer", hx_import_string_normalizer, 1, 1, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "Tokenizer", hx_import_tokenizer, 1, 1, 1, 1, 0},
    {HX_ONNX_MICROSOFT, "CDist", distances, 2, 2, 1, 1, 0},
    {0},
};
