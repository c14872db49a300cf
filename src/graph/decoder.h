/* What makes a graph a decoder: the contract between those who build one and the scheduler that runs it. */
#ifndef HX_GRAPH_DECODER_H
#define HX_GRAPH_DECODER_H

#include "graph/graph.h"

/* The graph's inputs, in order, all I32. A step is a flat list of tokens from any number of sequences; those of one
 * sequence are neighbours, in order. The one output is the logits, [wanted rows, vocabulary]. */
typedef enum hx_decoder_input {
    HX_DECODER_TOKENS,      /* [rows] */
    HX_DECODER_POSITIONS,   /* [rows] */
    HX_DECODER_SEQUENCES,   /* [rows]: each token's row of the page table */
    HX_DECODER_LENGTHS,     /* [rows]: the length of each token's whole sequence, however it is chunked */
    HX_DECODER_PAGE_TABLE,  /* [sequences, pages x kinds] */
    HX_DECODER_WANTED_ROWS, /* [wanted rows] */
    HX_DECODER_ADAPTERS,    /* [rows, 1]: 0 for none, else 1 + the index of the token's adapter */
    HX_DECODER_STATES,      /* [sequences, HX_STATE_FIELDS] */
    HX_DECODER_INPUT_COUNT
} hx_decoder_input;

typedef struct hx_decoder {
    hx_graph graph;
    size_t vocabulary, context;
    size_t long_above; /* a sequence that grows past this length is computed anew (LongRoPE); SIZE_MAX for never */
} hx_decoder;

/* To a graph that has no inputs yet. */
void hx_add_decoder_inputs(hx_graph *graph, hx_value_id inputs[HX_DECODER_INPUT_COUNT]);

#endif
