/* Linear models and support vector machines. */
#include "models/onnx/ml_import.h"

/* An attribute that holds `rows` rows of one width, turned so that it has a row for each feature. */
static double *by_feature(hx_import *import, const char *name, size_t rows, size_t *features) {
    size_t count;
    const float *values = hx_import_floats(import, name, &count);
    if (count == 0 || count % rows != 0) {
        hx_import_fail(import, HEARTH_DAMAGED, "%s has %zu values, which do not make %zu equal rows", name, count,
                       rows);
        return NULL;
    }
    *features = count / rows;
    double *turned = hx_graph_alloc(import->graph, count, sizeof *turned);
    for (size_t row = 0; turned && row < rows; row++)
        for (size_t feature = 0; feature < *features; feature++)
            turned[feature * rows + row] = values[row * *features + feature];
    return turned;
}

static double *doubles_of(hx_import *import, const char *name, size_t expected) {
    size_t count;
    const float *values = hx_import_floats(import, name, &count);
    if (!hx_import_check_count(import, name, count, expected))
        return NULL;
    double *doubles = hx_graph_alloc(import->graph, count, sizeof *doubles);
    for (size_t i = 0; doubles && i < count; i++)
        doubles[i] = values[i];
    return doubles;
}

void hx_import_linear_model(hx_import *import) {
    hx_predictor *predictor = hx_import_predictor(import);
    if (!predictor)
        return;
    size_t count;
    hx_import_floats(import, "intercepts", &count);
    if (import->variant == HX_REGRESSOR)
        count = hx_import_size(import, "targets", 1, 1, HX_ML_MAX_COLUMNS);
    else if (count == 0)
        count = hx_count_of(&predictor->labels);
    if (!hx_import_score_count(import, predictor, count))
        return;
    predictor->coefficients = by_feature(import, "coefficients", count, &predictor->features);
    hx_import_intercepts(import, predictor, "intercepts");
    hx_import_emit_predictor(import, HX_OP_LINEAR_MODEL, predictor);
}

/* A machine without support vectors is a linear model with one intercept for all its scores. */
static void import_without_vectors(hx_import *import, hx_predictor *predictor) {
    size_t count = import->variant == HX_REGRESSOR ? 1 : hx_count_of(&predictor->labels), given;
    const float *intercept = hx_import_floats(import, "rho", &given);
    hx_import_score_count(import, predictor, count);
    predictor->coefficients = by_feature(import, "coefficients", count, &predictor->features);
    predictor->intercepts = hx_graph_alloc(import->graph, count, sizeof(double));
    for (size_t i = 0; predictor->intercepts && given && i < count; i++)
        predictor->intercepts[i] = intercept[0];
    hx_import_emit_predictor(import, HX_OP_LINEAR_MODEL, predictor);
}

static void read_kernel(hx_import *import, hx_svm *svm) {
    svm->kernel = (hx_svm_kernel)hx_import_choice(import, "kernel_type", HX_NAMES("LINEAR", "POLY", "RBF", "SIGMOID"));
    size_t count;
    const float *parameters = hx_import_floats(import, "kernel_params", &count);
    if (count && hx_import_check_count(import, "kernel_params", count, 3)) {
        svm->gamma = parameters[0];
        svm->constant = parameters[1];
        svm->degree = parameters[2];
    }
}

static void read_classes(hx_import *import, hx_svm *svm, const int64_t *vector_counts) {
    svm->class_starts = hx_graph_alloc(import->graph, svm->class_count + 1, sizeof *svm->class_starts);
    for (size_t i = 0; i < svm->class_count && !hx_import_failed(import); i++) {
        if (vector_counts[i] < 0 || vector_counts[i] > INT32_MAX - (int64_t)svm->vector_count) {
            hx_import_fail(import, HEARTH_DAMAGED, "its count of support vectors is negative or too large");
            return;
        }
        svm->vector_count += (size_t)vector_counts[i];
        svm->class_starts[i + 1] = svm->vector_count;
    }
}

static void read_scores(hx_import *import, hx_predictor *predictor) {
    hx_svm *svm = &predictor->svm;
    size_t pairs = svm->class_count * (svm->class_count - 1) / 2, calibrated;
    hx_import_floats(import, "prob_a", &calibrated);
    predictor->raw_count = predictor->score_count = pairs;
    predictor->intercepts = doubles_of(import, "rho", pairs);
    if (import->variant == HX_CLASSIFIER && calibrated) {
        svm->slopes = doubles_of(import, "prob_a", pairs);
        svm->offsets = doubles_of(import, "prob_b", pairs);
        predictor->score_count = svm->class_count;
    } else if (pairs == 1) {
        hx_import_score_count(import, predictor, 1);
    }
}

void hx_import_support_vectors(hx_import *import) {
    hx_predictor *predictor = hx_import_predictor(import);
    if (!predictor)
        return;
    hx_svm svm = {.class_count = 2};
    const int64_t *vector_counts = (const int64_t[]){hx_import_int(import, "n_supports", 0), 0};
    if (import->variant == HX_CLASSIFIER)
        vector_counts = hx_import_ints(import, "vectors_per_class", &svm.class_count);
    else if (hx_import_int(import, "one_class", 0))
        predictor->transform = HX_SCORES_SIGN;
    read_classes(import, &svm, vector_counts);
    if (svm.vector_count == 0) {
        import_without_vectors(import, predictor);
        return;
    }
    if (import->variant == HX_CLASSIFIER)
        hx_import_check_count(import, "vectors_per_class", svm.class_count, hx_count_of(&predictor->labels));
    if (import->variant == HX_CLASSIFIER && hx_count_of(&predictor->labels) < 2)
        hx_import_fail(import, HEARTH_DAMAGED, "it needs two or more class labels");
    read_kernel(import, &svm);
    svm.vectors = by_feature(import, "support_vectors", svm.vector_count, &predictor->features);
    svm.coefficients = doubles_of(import, "coefficients", (svm.class_count - 1) * svm.vector_count);
    predictor->svm = svm;
    read_scores(import, predictor);
    hx_import_emit_predictor(import, HX_OP_SUPPORT_VECTORS, predictor);
}
