/* Attention as exporters write it, with the past in tensors of the graph. These operators take F32. */
#ifndef HX_GRAPH_EXPORTED_OPERATORS_H
#define HX_GRAPH_EXPORTED_OPERATORS_H

#include "tensor/tensor.h"

#define HX_EXPORTED_OPERATORS HX_OP_ROTARY, HX_OP_GROUP_ATTENTION, HX_OP_MULTI_HEAD_ATTENTION

/* x is [batch, tokens, heads * head_size] or [batch, heads, tokens, head_size], and the tables are [positions, pairs].
 * The I64 positions are [batch, tokens], or one number for the first token's. Without them the tables are
 * [batch, tokens, pairs]. */
enum { HX_ROTARY_INPUT, HX_ROTARY_COSINES, HX_ROTARY_SINES, HX_ROTARY_POSITIONS };

/* Both attentions take queries, keys and values [batch, tokens, heads * head_size], and an optional past
 * [batch, kv_heads, capacity, head_size]. They give the shape of the queries, and the past with the new tokens. */
enum { HX_EXPORTED_QUERIES, HX_EXPORTED_KEYS, HX_EXPORTED_VALUES, HX_EXPORTED_PAST_KEYS, HX_EXPORTED_PAST_VALUES };
enum { HX_EXPORTED_RESULT, HX_EXPORTED_PRESENT_KEYS, HX_EXPORTED_PRESENT_VALUES, HX_EXPORTED_OUTPUT_COUNT };

/* Group attention is causal. Without keys and values, the queries' rows hold all three. */
enum {
    HX_GROUP_LAST_POSITIONS = HX_EXPORTED_PAST_VALUES + 1, /* I32, one for each sequence */
    HX_GROUP_LONGEST,                                      /* one I32: the length of the longest sequence */
    HX_GROUP_COSINES,                                      /* optional, [positions, pairs] */
    HX_GROUP_SINES,
    HX_GROUP_INPUT_COUNT
};

/* Multi-head attention reads all of its past, and may have more or fewer keys than queries. */
enum {
    HX_MULTI_HEAD_MASK = HX_EXPORTED_PAST_VALUES + 1, /* optional I32 [batch, all keys]: 0 for padding */
    HX_MULTI_HEAD_BIAS, /* optional [batch or 1, heads or 1, queries, all keys], added to the scores */
    HX_MULTI_HEAD_INPUT_COUNT
};

typedef struct hx_rotary_attributes {
    size_t heads;  /* 0 if x or the tables tell */
    size_t turned; /* values of each head; 0 for all */
    bool adjacent; /* as for HX_OP_ROPE */
} hx_rotary_attributes;

typedef struct hx_exported_attention {
    size_t heads, kv_heads;
    size_t window; /* as for HX_OP_ATTENTION, and so is `softcap` */
    float scale;   /* 0 for 1 / sqrt(head_size) */
    float softcap;
    float padding_score; /* is added to the score of a masked key */
    bool causal, adjacent;
} hx_exported_attention;

typedef union hx_exported_attributes {
    hx_rotary_attributes rotary;
    hx_exported_attention attention;
} hx_exported_attributes;

/* For nodes that their shape rule has accepted. */
size_t hx_rotary_head_size(const hx_rotary_attributes *rotary, const hx_tensor *x, const hx_tensor *cosines);
size_t hx_exported_head_size(const hx_exported_attention *attention, const hx_tensor *queries, bool packed);
float hx_exported_scale(const hx_exported_attention *attention, size_t head_size);

#endif
