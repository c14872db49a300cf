/* Operators that carry a state from each token of a sequence to the next. They take their tokens one by one, so the
 * bits do not depend on where steps end. Every node has its own part of a sequence's state, which starts as zeros. */
#ifndef HX_GRAPH_RECURRENT_OPERATORS_H
#define HX_GRAPH_RECURRENT_OPERATORS_H

#include "tensor/shape.h"

// clang-format off
#define HX_RECURRENT_OPERATORS                                                                                     \
    HX_OP_CAUSAL_CONV, /* see below -> the shape of x */                                                           \
    HX_OP_DELTA_RULE   /* see below -> [rows, value_heads * value_size] */
// clang-format on

/* Both begin with x [rows, columns], each row's I32 sequence, and I32 [sequences, HX_STATE_FIELDS]. */
enum { HX_RECURRENT_INPUT, HX_RECURRENT_SEQUENCES, HX_RECURRENT_STATES, HX_RECURRENT_OWN_INPUTS };

/* The pages that hold a sequence's state before the step, after it, and after its first HX_STATE_MARK tokens. The first
 * is negative at a sequence's start, and the third unless it is wanted. */
enum { HX_STATE_BEFORE, HX_STATE_AFTER, HX_STATE_AT_MARK, HX_STATE_MARK, HX_STATE_FIELDS };
enum { HX_STEP_STATES = HX_STATE_MARK };

/* Each column by itself. The taps are [taps, columns], the last for the token itself; the bias is optional. */
enum { HX_CAUSAL_CONV_TAPS = HX_RECURRENT_OWN_INPUTS, HX_CAUSAL_CONV_BIAS };

/* The gated delta rule. x holds the heads of the queries, the keys and the values, of which the first two are scaled to
 * unit length. A value head's state [key_size, value_size] decays by exp(rate * softplus(step + step bias)), is moved
 * by sigmoid(strength) towards mapping the key to the value, and then answers the query, over sqrt(key_size). Strengths
 * and steps are [rows, value_heads], rates and step biases [value_heads]. */
enum { HX_DELTA_STRENGTHS = HX_RECURRENT_OWN_INPUTS, HX_DELTA_STEPS, HX_DELTA_RATES, HX_DELTA_STEP_BIASES };

typedef struct hx_recurrent_attributes {
    size_t state_start, state_size; /* in floats */
    size_t key_heads, value_heads, key_size, value_size;
    bool keys_cycle; /* value head h has key head h % key_heads; otherwise neighbours share one */
} hx_recurrent_attributes;

#endif
