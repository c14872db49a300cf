/* The operators of classical machine learning. */
#ifndef HX_GRAPH_ML_OPERATORS_H
#define HX_GRAPH_ML_OPERATORS_H

#define HX_ML_OPERATORS HX_OP_TREE_ENSEMBLE

typedef union hx_ml_attributes {
    const struct hx_forest *forest;
} hx_ml_attributes;

#endif
