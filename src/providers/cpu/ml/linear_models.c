/* Linear models and support vector machines. Their matrices have a row for each feature, so the sums for all outputs
 * grow side by side, each in the order of the features. */
#include "providers/cpu/ml/ml.h"

/* One-hot and TF-IDF rows are nearly all zeros, which are skipped. */
static void products(const hx_tensor *x, size_t row, const double *restrict matrix, size_t count,
                     double *restrict sums) {
    size_t features = hx_columns(x);
    memset(sums, 0, count * sizeof *sums);
    for (size_t feature = 0; feature < features; feature++, matrix += count) {
        double value = hx_feature_at(x, row * features + feature);
        for (size_t i = 0; value != 0 && i < count; i++)
            sums[i] += value * matrix[i];
    }
}

static void squared_distances(const hx_tensor *x, size_t row, const double *restrict matrix, size_t count,
                              double *restrict sums) {
    size_t features = hx_columns(x);
    memset(sums, 0, count * sizeof *sums);
    for (size_t feature = 0; feature < features; feature++, matrix += count) {
        double value = hx_feature_at(x, row * features + feature);
        for (size_t i = 0; i < count; i++)
            sums[i] += (value - matrix[i]) * (value - matrix[i]);
    }
}

static void predict_linear_rows(const hx_cpu_call *call, size_t first_row, size_t end_row, void *scratch) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    double *scores = scratch;
    for (size_t row = first_row; row < end_row; row++) {
        products(hx_cpu_input(call, 0), row, predictor->coefficients, predictor->raw_count, scores);
        for (size_t i = 0; i < predictor->raw_count; i++)
            scores[i] += predictor->intercepts[i];
        hx_cpu_give_prediction(call, row, scores, HX_BEST_SCORE);
    }
}

hearth_error *hx_cpu_linear_model(const hx_cpu_call *call) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    return hx_cpu_work_on_rows(call,
                               (hx_row_work){predict_linear_rows, (predictor->features + 16) * predictor->raw_count,
                                             predictor->score_count * sizeof(double)});
}

static void kernel_values(const hx_svm *svm, const hx_tensor *x, size_t row, double *values) {
    (svm->kernel == HX_KERNEL_RBF ? squared_distances : products)(x, row, svm->vectors, svm->vector_count, values);
    for (size_t i = 0; svm->kernel != HX_KERNEL_LINEAR && i < svm->vector_count; i++) {
        double scaled = svm->gamma * values[i];
        if (svm->kernel == HX_KERNEL_RBF)
            values[i] = exp(-scaled);
        else
            values[i] = svm->kernel == HX_KERNEL_SIGMOID ? tanh(scaled + svm->constant)
                                                         : pow(scaled + svm->constant, svm->degree);
    }
}

/* What the vectors of one class add to its decision against another. */
static double support_of(const hx_svm *svm, const double *kernels, size_t own, size_t other) {
    const double *coefficients = svm->coefficients + (other - (other > own)) * svm->vector_count;
    double sum = 0;
    for (size_t i = svm->class_starts[own]; i < svm->class_starts[own + 1]; i++)
        sum += coefficients[i] * kernels[i];
    return sum;
}

/* Returns the class with the most votes. */
static size_t decide_pairs(const hx_predictor *predictor, const double *kernels, double *decisions, double *votes) {
    const hx_svm *svm = &predictor->svm;
    size_t pair = 0, winner = 0;
    memset(votes, 0, svm->class_count * sizeof *votes);
    for (size_t a = 0; a < svm->class_count; a++) {
        for (size_t b = a + 1; b < svm->class_count; b++, pair++) {
            decisions[pair] =
                support_of(svm, kernels, a, b) + support_of(svm, kernels, b, a) + predictor->intercepts[pair];
            votes[decisions[pair] > 0 ? a : b]++;
        }
        winner = votes[a] > votes[winner] ? a : winner;
    }
    return winner;
}

/* The matrix Q of Wu, Lin and Weng's second method: the classes' probabilities p are those that minimise p'Qp. */
static void couple_pairs(const hx_svm *svm, const double *decisions, double *q) {
    const double least = 1e-7;
    size_t count = svm->class_count, pair = 0;
    memset(q, 0, count * count * sizeof *q);
    for (size_t a = 0; a < count; a++)
        for (size_t b = a + 1; b < count; b++, pair++) {
            double wins = 1 / (1 + exp(decisions[pair] * svm->slopes[pair] + svm->offsets[pair]));
            wins = wins < least ? least : wins > 1 - least ? 1 - least : wins;
            q[a * count + a] += (1 - wins) * (1 - wins);
            q[b * count + b] += wins * wins;
            q[a * count + b] = q[b * count + a] = -wins * (1 - wins);
        }
}

/* Sets `qp` to Qp, and returns p'Qp. */
static double quadratic_form(const double *q, const double *p, size_t count, double *qp) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        qp[i] = 0;
        for (size_t j = 0; j < count; j++)
            qp[i] += q[i * count + j] * p[j];
        total += p[i] * qp[i];
    }
    return total;
}

/* It stops as early as LIBSVM does, since scikit-learn's probabilities are that iterate and not the exact minimum. */
static void solve_probabilities(const double *q, size_t count, double *p, double *qp) {
    for (size_t i = 0; i < count; i++)
        p[i] = 1 / (double)count;
    for (size_t round = 0; round < HX_MAX(count, 100); round++) {
        double total = quadratic_form(q, p, count, qp);
        bool settled = true;
        for (size_t i = 0; i < count; i++)
            settled = settled && fabs(qp[i] - total) < 0.005 / (double)count;
        if (settled)
            return;
        for (size_t i = 0; i < count; i++) {
            const double *row = q + i * count;
            double change = (total - qp[i]) / row[i], shrink = 1 / (1 + change);
            total = (total + change * (change * row[i] + 2 * qp[i])) * shrink * shrink;
            p[i] += change;
            for (size_t j = 0; j < count; j++) {
                qp[j] = (qp[j] + change * row[j]) * shrink;
                p[j] *= shrink;
            }
        }
    }
}

static void predict_svm_rows(const hx_cpu_call *call, size_t first_row, size_t end_row, void *scratch) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    const hx_svm *svm = &predictor->svm;
    size_t square = svm->class_count * svm->class_count;
    double *scores = scratch, *q = scores + square, *by_class = q + square, *kernels = by_class + svm->class_count;
    for (size_t row = first_row; row < end_row; row++) {
        kernel_values(svm, hx_cpu_input(call, 0), row, kernels);
        size_t winner = decide_pairs(predictor, kernels, scores, by_class);
        if (svm->slopes) {
            couple_pairs(svm, scores, q);
            solve_probabilities(q, svm->class_count, scores, by_class);
        }
        hx_cpu_give_prediction(call, row, scores, winner);
    }
}

hearth_error *hx_cpu_support_vectors(const hx_cpu_call *call) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    size_t classes = predictor->svm.class_count, vectors = predictor->svm.vector_count;
    return hx_cpu_work_on_rows(call, (hx_row_work){predict_svm_rows, vectors * (predictor->features + classes + 16),
                                                   (2 * classes * classes + classes + vectors) * sizeof(double)});
}
