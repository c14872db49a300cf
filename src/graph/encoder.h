/* What makes a graph a packed encoder: the contract between those who build one and the task that runs it. Every shape
 * follows from the inputs' shapes, so a plan runs it. A text's results do not depend on its neighbours. */
#ifndef HX_GRAPH_ENCODER_H
#define HX_GRAPH_ENCODER_H

#include "graph/exported_decoder.h"
#include "graph/graph.h"

/* The graph's inputs, in order, all I32; it need not read them all. A step is a flat list of the tokens of any number
 * of whole texts, with no padding. The one output is F32 [wanted rows, width]. */
typedef enum hx_encoder_input {
    HX_ENCODER_TOKENS,      /* [rows] */
    HX_ENCODER_POSITIONS,   /* [rows]: in each text they count up from `first_position` */
    HX_ENCODER_TYPES,       /* [rows]: 1 in the second text of a pair if the model has two types, else 0 */
    HX_ENCODER_OFFSETS,     /* [texts + 1]: the row at which each text starts, then the number of rows */
    HX_ENCODER_WANTED_ROWS, /* [wanted rows], ascending; each text's first, unless the output is token states */
    HX_ENCODER_INPUT_COUNT
} hx_encoder_input;

/* What a row of the output is. */
typedef enum hx_encoder_output {
    HX_TOKEN_STATES, /* the last hidden state of a token, still to be pooled */
    HX_TEXT_LOGITS,  /* a score of the whole text for each class */
    HX_TEXT_VECTORS  /* an embedding that the graph has pooled itself */
} hx_encoder_output;

typedef struct hx_encoder {
    hx_graph graph;
    hx_encoder_output output;
    size_t width;             /* of the output */
    size_t vocabulary;        /* 0 if unknown, as are the next two */
    size_t types;             /* the rows of the table of token types */
    size_t context;           /* the most tokens that its positions allow a text */
    size_t first_position;    /* RoBERTa's follow its padding token */
    bool gives_probabilities; /* instead of logits */
} hx_encoder;

/* An encoder as exporters write it. Its inputs are [batch, tokens], and all but the first may be HX_NO_PORT. */
typedef struct hx_exported_encoder {
    size_t input_ids, attention_mask, token_type_ids, position_ids;
    size_t output;            /* [batch, tokens, width] for token states, else [batch, width] */
    size_t padded_length;     /* the one number of tokens that it takes; 0 for any */
    const char *architecture; /* NULL if unknown */
    size_t layers;            /* 0 if unknown */
} hx_exported_encoder;

/* For an output that turns out other than the model declared. */
HX_NEVER_NULL hearth_error *hx_refuse_encoder_output(const hx_tensor *output);

/* Whether a softmax or a sigmoid makes the value, in a graph that is not optimised yet. */
bool hx_gives_probabilities(const hx_graph *graph, hx_value_id value);

/* To a graph that has no inputs yet. */
void hx_add_encoder_inputs(hx_graph *graph, hx_value_id inputs[HX_ENCODER_INPUT_COUNT]);

#endif
