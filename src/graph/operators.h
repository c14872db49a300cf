/* The operators. They are coarse, and know no file format. Activations are F32, indices I32. */
#ifndef HX_GRAPH_OPERATORS_H
#define HX_GRAPH_OPERATORS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum hx_operator {
    HX_OP_NONE,        /* a node that a pass has emptied */
    HX_OP_EMBED,       /* weight [vocabulary, width], ids [rows] -> [rows, width] */
    HX_OP_SELECT_ROWS, /* x [rows, width], indices [count] -> [count, width] */
    HX_OP_ADD,         /* a, b -> a + b */
    HX_OP_SILU_GATE,   /* gate, up -> silu(gate) * up */
    HX_OP_RMS_NORM,    /* x [rows, width], scale [width] -> [rows, width] */
    HX_OP_LINEAR,      /* see below */
    HX_OP_ROPE_ANGLES, /* see below -> [rows, 2 * pairs]: the cosines, then the sines */
    HX_OP_ROPE,        /* x [rows, heads * head_size], angles -> x with the start of each head turned */
    HX_OP_ATTENTION,   /* see below -> [rows, heads * head_size] */
    HX_OP_COUNT
} hx_operator;

/* x [rows, columns], an optional residual, then up to three pairs of a weight [outputs, columns] and an optional bias.
 * Each pair gives one output, x . weight' + bias; when gated, two pairs give silu(first) * second. The residual is
 * added to a lone output. */
enum { HX_LINEAR_INPUT, HX_LINEAR_RESIDUAL, HX_LINEAR_WEIGHT, HX_LINEAR_BIAS, HX_LINEAR_MAX_WEIGHTS = 3 };

/* Positions and whole sequence lengths [rows]; frequencies [pairs], and optionally those for long sequences. */
enum { HX_ANGLES_POSITIONS, HX_ANGLES_LENGTHS, HX_ANGLES_FREQUENCIES, HX_ANGLES_LONG_FREQUENCIES };

/* Causal attention over the paged cache, into which it first writes the keys and values. Each row has a position and a
 * sequence, which is a row of the page table [sequences, pages]. */
enum {
    HX_ATTENTION_QUERIES,
    HX_ATTENTION_KEYS,
    HX_ATTENTION_VALUES,
    HX_ATTENTION_POSITIONS,
    HX_ATTENTION_SEQUENCES,
    HX_ATTENTION_PAGE_TABLE
};

typedef struct hx_attention_attributes {
    size_t layer; /* its part of each page */
    size_t heads, kv_heads, head_size;
    size_t window; /* how many positions a query sees, its own included; 0 for all */
    float scale;
} hx_attention_attributes;

typedef union hx_attributes {
    hx_attention_attributes attention;
    struct {
        float epsilon;
    } norm;
    struct {
        bool gated;
    } linear;
    struct {
        float magnitude;
        size_t long_above; /* sequences longer than this take the long frequencies */
    } angles;
    struct {
        size_t head_size;
        bool adjacent; /* pairs are (2i, 2i + 1), not (i, i + pairs) */
    } rope;
} hx_attributes;

const char *hx_operator_name(hx_operator op);
/* Whether each output row depends only on the same row of the inputs that are no constants or weights. */
bool hx_operator_is_row_wise(hx_operator op);

#endif
