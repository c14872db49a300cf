/* The operators of classical machine learning. Their numbers are F32, F64, I32 or I64, and a vector is one row. What
 * their attributes point to lives in the graph's arena, and was checked when it was built. */
#ifndef HX_GRAPH_ML_OPERATORS_H
#define HX_GRAPH_ML_OPERATORS_H

#include "tensor/type.h"

// clang-format off
#define HX_ML_OPERATORS                                                                                   \
    HX_OP_TREE_ENSEMBLE,   /* x [rows, features] -> scores [rows, count], and a classifier's labels [rows] */ \
    HX_OP_LINEAR_MODEL,    /* likewise */                                                                 \
    HX_OP_SUPPORT_VECTORS, /* likewise */                                                                 \
    HX_OP_AS_ROWS,         /* x -> x, but a vector becomes [1, size] */                                   \
    HX_OP_NORMALIZE_ROWS,  /* x -> F32: each row over its norm, unless that is 0 */                       \
    HX_OP_DISTANCES,       /* floats [m, width] and [n, width] -> Euclidean distances [m, n] */           \
    HX_OP_JOIN_FEATURES,   /* numbers -> F32: each cut or padded with zeros to its width, side by side */ \
    HX_OP_LOOK_UP,         /* keys -> their values */                                                     \
    HX_OP_MARK_CATEGORY,   /* keys [...] -> F32 [..., categories], with a 1 at each key's */              \
    HX_OP_NORMALIZE_TEXT,  /* strings [count] or [1, count] -> those that are no stop words */            \
    HX_OP_SPLIT_TEXT,      /* strings [...] -> their tokens [..., most], padded */                        \
    HX_OP_COUNT_NGRAMS     /* keys [..., count] -> F32 [..., columns] */
// clang-format on

typedef enum hx_row_norm { HX_ROW_MAX, HX_ROW_L1, HX_ROW_L2 } hx_row_norm;

typedef union hx_ml_attributes {
    const struct hx_predictor *predictor;
    hx_row_norm norm;
    bool squared;          /* of distances */
    const int64_t *widths; /* one for each input */
    const struct hx_categories *categories;
    const struct hx_text_normalizer *text_normalizer;
    const struct hx_text_splitter *text_splitter;
    const struct hx_ngrams *ngrams;
} hx_ml_attributes;

#endif
