/* Attention as exporters write it, with the past in tensors of the graph. */
#ifndef HX_GRAPH_EXPORTED_OPERATORS_H
#define HX_GRAPH_EXPORTED_OPERATORS_H

#define HX_EXPORTED_OPERATORS HX_OP_EXPORTED_ATTENTION

typedef union hx_exported_attributes {
    const struct hx_exported_attention *attention;
} hx_exported_attributes;

#endif
