/* Forests, linear models and support vector machines, ready to run. They add up in doubles and round once, so that a
 * tie among a forest's votes is still a tie. */
#ifndef HX_GRAPH_ML_PREDICTOR_H
#define HX_GRAPH_ML_PREDICTOR_H

#include <math.h>
#include <string.h>

#include "tensor/tensor.h"

static inline bool hx_is_feature_type(hx_type type) {
    return type == HX_F32 || type == HX_F64 || type == HX_I32 || type == HX_I64;
}

static inline double hx_feature_at(const hx_tensor *tensor, size_t index) {
    switch (tensor->type) {
    case HX_F32:
        return ((const float *)tensor->data)[index];
    case HX_F64:
        return ((const double *)tensor->data)[index];
    case HX_I32:
        return ((const int32_t *)tensor->data)[index];
    default:
        return (double)((const int64_t *)tensor->data)[index];
    }
}

/* Trees compare keys: integers in the order of the numbers that they stand for. That makes every kind of split one and
 * the same step, with no branch. A NaN gets a key below or above all others. */
#define HX_KEY_LOW_NAN UINT64_C(0)
#define HX_KEY_HIGH_NAN UINT64_C(0xFFF8000000000000)

static inline uint64_t hx_key_of(double number) {
    const uint64_t sign = UINT64_C(1) << 63;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint64_t negate = 0 - (bits >> 63);
    return sign + (((bits & ~sign) ^ negate) - negate);
}

/* A feature as the trees read it. One whose NaNs go both ways has two columns. */
typedef struct hx_tree_column {
    size_t feature;
    uint64_t nan_key;
} hx_tree_column;

/* This many rows keep their keys side by side, column after column. */
enum { HX_TREE_LANES = 8 };

/* A row goes on to `next`, or to the node after that if its key is above `limit`. A leaf leads to itself, and its limit
 * is HX_KEY_HIGH_NAN plus the index of its first weight. */
typedef struct hx_tree_node {
    uint64_t limit;
    uint32_t key_offset; /* the column times HX_TREE_LANES */
    uint32_t next;
} hx_tree_node;

/* Each of its leaves has a weight for each of `width` neighbouring scores. */
typedef struct hx_tree {
    uint32_t root, depth, first_score, width;
} hx_tree;

typedef enum hx_aggregation { HX_TREES_SUM, HX_TREES_AVERAGE, HX_TREES_MIN, HX_TREES_MAX } hx_aggregation;

/* What a score starts as, and a leaf's weight for a score that it says nothing of. */
static inline double hx_no_weight(hx_aggregation aggregation) {
    return aggregation >= HX_TREES_MIN ? NAN : 0;
}

static inline double hx_aggregate(hx_aggregation aggregation, double score, double weight) {
    if (aggregation < HX_TREES_MIN)
        return score + weight;
    return aggregation == HX_TREES_MIN ? fmin(score, weight) : fmax(score, weight);
}

typedef struct hx_forest {
    hx_tree *trees;
    hx_tree_node *nodes;
    hx_tree_column *columns;
    double *weights;
    size_t tree_count, column_count;
    size_t steps; /* the trees' depths together */
    hx_aggregation aggregation;
} hx_forest;

typedef enum hx_svm_kernel { HX_KERNEL_LINEAR, HX_KERNEL_POLYNOMIAL, HX_KERNEL_RBF, HX_KERNEL_SIGMOID } hx_svm_kernel;

/* It has a decision value for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ... A regressor is one pair. */
typedef struct hx_svm {
    hx_svm_kernel kernel;
    double gamma, constant, degree;
    size_t class_count, vector_count;
    size_t *class_starts;     /* [classes + 1]: the vectors are in the order of their classes */
    double *vectors;          /* [features, vectors] */
    double *coefficients;     /* [classes - 1, vectors]: against each of the other classes */
    double *slopes, *offsets; /* [pairs]: from decision values to probabilities; NULL to give the values themselves */
} hx_svm;

typedef enum hx_score_transform {
    HX_SCORES_AS_THEY_ARE,
    HX_SCORES_SOFTMAX,
    HX_SCORES_LOGISTIC,
    HX_SCORES_SOFTMAX_ZERO, /* zeros stay zero, and take no share */
    HX_SCORES_PROBIT,
    HX_SCORES_SIGN /* 1 above 0, and otherwise -1 */
} hx_score_transform;

/* A model of two classes may compute the second one's score s alone. The first is then 1 - s, or -s. */
typedef enum hx_first_score { HX_FIRST_COMPUTED, HX_FIRST_COMPLEMENT, HX_FIRST_OPPOSITE } hx_first_score;

typedef struct hx_predictor {
    size_t features;    /* a forest takes more too */
    size_t raw_count;   /* how many values the model computes for a row */
    double *intercepts; /* added to those */
    size_t score_count; /* how many it gives */
    hx_first_score first_score;
    hx_score_transform transform;
    hx_type score_type; /* F32 or F64 */
    hx_tensor labels;   /* I64 or STRING; HX_NO_TYPE in a regressor */
    union {
        hx_forest forest;
        hx_svm svm;
        double *coefficients; /* of a linear model: [features, raw_count] */
    };
} hx_predictor;

#endif
