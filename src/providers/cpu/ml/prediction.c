/* From a model's raw values to its scores and label. */
#include "providers/cpu/ml/ml.h"

static void softmax(double *scores, size_t count, bool keeps_zeros) {
    const double zero_below = keeps_zeros ? 1e-7 : 0;
    double highest = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++)
        if (scores[i] > highest && fabs(scores[i]) >= zero_below)
            highest = scores[i];
    for (size_t i = 0; i < count; i++) {
        scores[i] = fabs(scores[i]) < zero_below ? 0 : exp(scores[i] - highest);
        sum += scores[i];
    }
    for (size_t i = 0; i < count; i++)
        scores[i] = sum == 0 ? 1 / (double)count : scores[i] / sum;
}

/* By Winitzki's approximation of the inverse error function, which is how ONNX's reference defines it. */
static double probit(double probability) {
    const double a = 0.147, pi = 3.141592653589793;
    double x = 2 * probability - 1, logarithm = log((1 - x) * (1 + x));
    double middle = 2 / (pi * a) + logarithm / 2;
    return copysign(sqrt(2 * (sqrt(middle * middle - logarithm / a) - middle)), x);
}

static double transform_one(hx_score_transform transform, double score) {
    if (transform == HX_SCORES_LOGISTIC)
        return 1 / (1 + exp(-score));
    if (transform == HX_SCORES_PROBIT)
        return probit(score);
    return score > 0 ? 1 : -1;
}

static void transform_scores(hx_score_transform transform, double *scores, size_t count) {
    if (transform == HX_SCORES_SOFTMAX || transform == HX_SCORES_SOFTMAX_ZERO)
        softmax(scores, count, transform == HX_SCORES_SOFTMAX_ZERO);
    else if (transform != HX_SCORES_AS_THEY_ARE)
        for (size_t i = 0; i < count; i++)
            scores[i] = transform_one(transform, scores[i]);
}

/* Scores are compared as the F32 that a classifier gives, which hides the rounding of its weights. */
static size_t best_of(const double *scores, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = (float)scores[i] > (float)scores[best] ? i : best;
    return best;
}

void hx_cpu_give_prediction(const hx_cpu_call *call, size_t row, double *scores, size_t label) {
    const hx_predictor *predictor = call->node->attributes.ml.predictor;
    size_t count = predictor->score_count;
    if (predictor->first_score != HX_FIRST_COMPUTED) {
        scores[1] = (float)scores[0];
        scores[0] = predictor->first_score == HX_FIRST_COMPLEMENT ? 1 - scores[1] : -scores[1];
    }
    if (predictor->labels.type != HX_NO_TYPE) {
        void *labels = hx_cpu_output(call, 1)->data;
        label = label == HX_BEST_SCORE ? best_of(scores, count) : label;
        if (predictor->labels.type == HX_STRING)
            ((hx_string *)labels)[row] = ((const hx_string *)predictor->labels.data)[label];
        else
            ((int64_t *)labels)[row] = ((const int64_t *)predictor->labels.data)[label];
    }
    transform_scores(predictor->transform, scores, count);
    const hx_tensor output = *hx_cpu_output(call, 0);
    for (size_t i = 0; i < count; i++)
        hx_set_float(&output, row * count + i, scores[i]);
}
