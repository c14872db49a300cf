/* What a model declares about one of its inputs or outputs. */
#ifndef HX_GRAPH_PORT_H
#define HX_GRAPH_PORT_H

#include "graph/graph.h"

/* All of it lives in the graph's arena. */
typedef struct hx_port {
    const char *name;
    hx_type type; /* HX_NO_TYPE for an output that only running tells */
    bool has_shape;
    size_t rank;
    int64_t sizes[HX_MAX_RANK];          /* -1 for one that varies */
    const char *size_names[HX_MAX_RANK]; /* of those that vary; NULL if unnamed */
    hx_tensor labels;                    /* of a matrix's columns: a STRING or I64 vector, or HX_NO_TYPE */
} hx_port;

/* A graph with a port for each of its inputs and outputs, in their order. Freeing the graph frees it all. */
typedef struct hx_ported_graph {
    hx_graph graph;
    hx_port *inputs, *outputs;
} hx_ported_graph;

#endif
