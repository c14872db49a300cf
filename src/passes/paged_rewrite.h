/* The paged rewrite from inside. It walks the exported nodes once, works out what each value means for one unpadded
 * sequence, and emits new nodes for those that hold rows. A node whose meaning it cannot prove ends the rewrite. */
#ifndef HX_PASSES_PAGED_REWRITE_H
#define HX_PASSES_PAGED_REWRITE_H

#include "graph/tensor_geometry.h"
#include "passes/paged.h"

typedef enum hx_meaning {
    HX_MEANS_UNKNOWN,
    HX_MEANS_FIXED, /* a constant or a weight */
    /* Floats [batch, tokens * n, ...] of rank 3 or more. The new value is [tokens of the step, n, ...]. */
    HX_MEANS_ROWS,
    HX_MEANS_LAST_TOKEN, /* [batch, ...]: rows that have lost their token axis */
    HX_MEANS_TOKENS,     /* [batch, tokens], and the new value [tokens of the step, 1] */
    HX_MEANS_POSITIONS,
    HX_MEANS_TOKENS_SHAPE,
    HX_MEANS_TOKEN_COUNT,
    HX_MEANS_MASK,
    HX_MEANS_MASK_SHAPE,
    HX_MEANS_LENGTH, /* of the past and the new tokens */
    HX_MEANS_LAST_POSITION,
    HX_MEANS_IS_LONG,
    HX_MEANS_TABLE_CHOICE, /* one constant, or another for a long sequence */
    HX_MEANS_PAST,
    HX_MEANS_PRESENT
} hx_meaning;

typedef struct hx_fact {
    hx_meaning meaning;
    hx_value_id value, long_value; /* in the new graph */
    bool is_last;                  /* of rows: the old value has only the last token's, and the new one all */
    size_t maker;                  /* of rows: the index of the new node */
    size_t pair;                   /* of a past or present */
    hx_value_id sines, angles;     /* of cosines: the table that they were last used with, and what both gave */
} hx_fact;

/* The first failure sticks, and after it nothing is emitted. */
typedef struct hx_rewrite {
    hx_graph *graph;    /* with the old values and the new nodes */
    hx_fact *facts;     /* by old value */
    hx_tensor *tensors; /* by value, shaped for a step of one token */
    size_t tensor_count, tensor_capacity;
    hx_value_id inputs[HX_DECODER_INPUT_COUNT];
    bool *past_is_read; /* by pair */
    size_t layers, context, long_above;
    hearth_error *error;
} hx_rewrite;

HX_PRINTF(2, 3) void hx_rewrite_refuse(hx_rewrite *rewrite, const char *format, ...);
/* Makes `tensors` cover the values added since. False after any failure. */
bool hx_rewrite_catch_up(hx_rewrite *rewrite);
/* Appends a node with new outputs, which go to `outputs` as rows, and runs its shape rule. */
void hx_rewrite_emit_many(hx_rewrite *rewrite, hx_node node, hx_fact *outputs);
hx_fact hx_rewrite_emit(hx_rewrite *rewrite, hx_operator op, const hx_value_id *inputs, size_t input_count,
                        hx_attributes attributes);

/* An absent input is fixed, with HX_NO_VALUE. */
hx_fact hx_rewrite_input(const hx_rewrite *rewrite, const hx_node *node, size_t index);
/* The I32 or I64 constant among the node's inputs; NULL for anything else. */
const hx_tensor *hx_rewrite_integers(const hx_rewrite *rewrite, const hx_node *node, size_t index);

/* Each is false if the node is not of its kind. */
bool hx_rewrite_bookkeeping(hx_rewrite *rewrite, const hx_node *node);
bool hx_rewrite_row_wise(hx_rewrite *rewrite, const hx_node *node);
bool hx_rewrite_attention(hx_rewrite *rewrite, const hx_node *node);

/* Cuts rows along their last dimension: by the rows of the weight, where a linear node made them. */
void hx_rewrite_split(hx_rewrite *rewrite, hx_fact rows, const size_t *widths, size_t count, hx_fact *parts);

#endif
