/* The operators. They are coarse, and know no file format. Those listed here are the ones that networks spend their
 * time in; they take F32, and see a tensor [..., width] as rows. */
#ifndef HX_GRAPH_OPERATORS_H
#define HX_GRAPH_OPERATORS_H

#include "graph/exported_operators.h"
#include "graph/low_rank.h"
#include "graph/ml_operators.h"
#include "graph/quantised_operators.h"
#include "graph/recurrent_operators.h"
#include "graph/spatial_operators.h"
#include "graph/tensor_operators.h"
#include "tensor/activation.h"

typedef int32_t hx_value_id;
enum { HX_NO_VALUE = -1 };

typedef enum hx_operator {
    HX_OP_NONE,           /* a node that a pass has emptied */
    HX_OP_EMBED,          /* weight [vocabulary, width], I32 or I64 ids [...] -> [..., width] */
    HX_OP_SELECT_ROWS,    /* F32 or I32 x [tokens, ...], I32 indices [count] -> [count, ...] */
    HX_OP_SELECT_COLUMNS, /* x -> some runs of each row */
    HX_OP_SCALE,          /* x -> x * factor, softly capped */
    HX_OP_ADD,            /* a, b of one shape -> a + b */
    HX_OP_ACTIVATE,       /* x -> activation(x) */
    HX_OP_GATE,           /* gate, up of one shape -> activation(gate) * up */
    HX_OP_RMS_NORM,       /* x, scale [width] */
    HX_OP_LINEAR,         /* see below */
    HX_OP_LOW_RANK,       /* see graph/low_rank.h */
    HX_OP_EXPERTS,        /* see below */
    HX_OP_ROPE_ANGLES,    /* see below -> [rows, 2 * pairs]: the cosines, then the sines */
    HX_OP_ROPE,           /* x [..., heads * head_size], angles -> x with the start of each head turned */
    HX_OP_ATTENTION,      /* see below -> the shape of the queries */
    /* Likewise, but each token sees all of its own text, and nothing is cached. */
    HX_OP_TEXT_ATTENTION,
    HX_OP_BATCH_ATTENTION, /* likewise, for texts that are padded to one length */
    /* Control flow, which the executor runs itself: see hx_control. */
    HX_OP_IF,   /* condition */
    HX_OP_LOOP, /* optional trip count, optional condition, states -> states, stacked outputs */
    HX_OP_SCAN, /* states, scanned inputs -> states, stacked outputs */
    HX_RECURRENT_OPERATORS,
    HX_TENSOR_OPERATORS,
    HX_SPATIAL_OPERATORS,
    HX_ML_OPERATORS,
    HX_EXPORTED_OPERATORS,
    HX_QUANTISED_OPERATORS,
    HX_OP_COUNT
} hx_operator;

/* x [..., columns], an optional residual, then up to three pairs of a weight [outputs, columns] and an optional bias.
 * Each pair gives one output, activation(x . weight' + bias); when gated, two pairs give activation(first) * second.
 * The residual, of the same shape, is added to a lone output last. With I8 or U8 weights x is U8 coded rows. */
enum { HX_LINEAR_INPUT, HX_LINEAR_RESIDUAL, HX_LINEAR_WEIGHT, HX_LINEAR_BIAS, HX_LINEAR_MAX_WEIGHTS = 3 };

/* x [rows, width], the router's scores [rows, experts], optional factors [experts], then the weights of each expert,
 * which is a gated feed-forward. A row's result is the sum of its highest-scoring experts' results, each times its
 * factor and its share of the scores' softmax. The outputs after the first are room to work in. */
enum { HX_EXPERTS_INPUT, HX_EXPERTS_SCORES, HX_EXPERTS_FACTORS, HX_EXPERTS_WEIGHTS };
typedef enum hx_expert_part { HX_EXPERT_GATE, HX_EXPERT_UP, HX_EXPERT_DOWN, HX_EXPERT_PARTS } hx_expert_part;
enum { HX_EXPERTS_RESULT, HX_EXPERTS_SHARES, HX_EXPERTS_ROWS, HX_EXPERTS_INNER, HX_EXPERTS_OUTPUT_COUNT };

/* I32 positions and whole sequence lengths [rows], a constant, and optionally another for long sequences. A constant
 * holds frequencies [pairs], or the finished rows [positions, 2 * pairs] of which the last serves any later position.
 */
enum { HX_ANGLES_POSITIONS, HX_ANGLES_LENGTHS, HX_ANGLES_FREQUENCIES, HX_ANGLES_LONG_FREQUENCIES };

/* Causal attention over the paged cache, into which it first writes the keys and values. Each row has a position and a
 * sequence, which is a row of the page table [sequences, pages]. Without keys and values it reads those that an earlier
 * node wrote for the same `layer`. */
enum {
    HX_ATTENTION_QUERIES,
    HX_ATTENTION_KEYS,
    HX_ATTENTION_VALUES,
    HX_ATTENTION_POSITIONS,
    HX_ATTENTION_SEQUENCES,
    HX_ATTENTION_PAGE_TABLE
};

/* Text attention takes the queries, keys and values, then the texts' I32 offsets as graph/encoder.h has them. Of the
 * attributes it reads `heads`, `head_size` and `scale`. */
enum { HX_TEXT_ATTENTION_OFFSETS = HX_ATTENTION_VALUES + 1 };

/* Batch attention takes queries, keys and values [batch, tokens, heads, size], and gives that layout. The optional bias
 * is added to the scores [batch, heads, queries, keys]. Batch and heads are broadcast among all four. The optional I32
 * mask is [batch, keys] with 0 for padding, or [batch] with the count of keys before the padding. */
enum { HX_BATCH_ATTENTION_BIAS = HX_ATTENTION_VALUES + 1, HX_BATCH_ATTENTION_MASK };
/* Any score is lost in rounding beside a bias that is this low. */
#define HX_DROWNING_SCORE (-1e30F)

typedef struct hx_attention_attributes {
    size_t layer; /* its part of each page */
    size_t heads, kv_heads, head_size;
    size_t window; /* how many positions a query sees, its own included; 0 for all */
    float scale;
    float softcap; /* a scaled score x becomes softcap * tanh(x / softcap); 0 for none */
} hx_attention_attributes;

/* Of every `stride` columns, `count` from `first` on. */
typedef struct hx_column_runs {
    size_t first, count, stride;
} hx_column_runs;

/* Nodes that run under a control node. They share the graph's values, and live in its arena. */
typedef struct hx_body {
    struct hx_node *nodes;
    size_t node_count;
    hx_value_id *inputs, *outputs; /* a loop's begin with the iteration and the condition, and the condition */
    size_t input_count, output_count;
} hx_body;

typedef struct hx_scan_axis {
    int64_t axis;
    bool reversed;
} hx_scan_axis;

/* After its own inputs, a control node lists every outer value that its bodies read, so that it needs no special case
 * in passes or lifetimes. */
typedef struct hx_control {
    size_t own_input_count;
    hx_body body, otherwise;
    size_t state_count;
    hx_scan_axis *input_axes, *output_axes; /* of a scan */
} hx_control;

typedef union hx_attributes {
    hx_attention_attributes attention;
    struct {
        float scale;         /* 0 for 1 / sqrt(size) */
        float padding_score; /* is added to the score of a masked key */
        bool ignores_nan;    /* a query whose softmax is NaN, as when all is masked, gives zeros */
    } batch_attention;
    hx_activation activation;
    struct {
        float epsilon;
        bool by_head; /* a row is several runs as long as the scale, each normalised by itself */
    } norm;
    hx_column_runs columns;
    struct {
        float factor;
        float cap; /* as attention's `softcap` */
    } scale;
    struct {
        size_t chosen;
        bool normalises; /* the softmax is over the chosen ones only */
        hx_activation activation;
    } experts;
    struct {
        hx_activation activation;
        bool gated;
    } linear;
    struct {
        float magnitude;   /* of angles made from frequencies */
        size_t long_above; /* sequences longer than this take the second constant */
    } angles;
    struct {
        size_t head_size;
        bool adjacent; /* pairs are (2i, 2i + 1), not (i, i + pairs) */
    } rope;
    hx_low_rank_attributes low_rank;
    hx_recurrent_attributes recurrent;
    hx_control *control;
    hx_tensor_attributes tensor;
    hx_spatial_attributes spatial;
    hx_ml_attributes ml;
    hx_exported_attributes exported;
    hx_quantised_attributes quantised;
} hx_attributes;

#endif
