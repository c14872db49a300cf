/* ONNX's standard attentions, lowered to matrix products. */
#include <math.h>

#include "models/onnx/tensor_operators.h"

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
enum { HEADS_AXIS = 1, TOKENS_AXIS = -2 };

static hx_value_id head_count(hx_import *import, const char *name) {
    return hx_emit_int(import, (int64_t)hx_import_size(import, name, 0, 1, INT32_MAX));
}

/* Whether heads come before the tokens or lie within them shows only at run time. This shape suits both:
 * [batch, heads before, tokens, heads within, head_size]. */
static hx_value_id general_shape(hx_import *import, hx_value_id x, hx_value_id heads) {
    hx_value_id before =
        hx_emit_reduce(import, HX_PRODUCT, hx_emit_sizes(import, x, 1, TOKENS_AXIS), HX_NO_VALUE, true);
    return HX_EMIT(import, HX_OP_CONCAT, hx_emit_size(import, x, 0), before, hx_emit_size(import, x, TOKENS_AXIS),
                   hx_emit_binary(import, HX_DIVIDE, heads, before), hx_emit_int(import, -1));
}

/* Gives [batch, heads, tokens, head_size]. */
static hx_value_id split_heads(hx_import *import, hx_value_id x, const char *count_name) {
    if (!hx_import_has(import, count_name))
        return x;
    hx_value_id heads = head_count(import, count_name);
    hx_value_id split = HX_EMIT(import, HX_OP_RESHAPE, x, general_shape(import, x, heads));
    split = HX_EMIT(import, HX_OP_TRANSPOSE, split, HX_EMIT_INTS(import, 0, 1, 3, 2, 4));
    return HX_EMIT_RESHAPE(import, split, hx_emit_int(import, 0), heads, hx_emit_sizes(import, split, 3, 5));
}

/* Back to the layout of the node's queries. */
static hx_value_id join_heads(hx_import *import, hx_value_id y) {
    if (!hx_import_has(import, "q_num_heads"))
        return y;
    hx_value_id queries = import->inputs[QUERIES], swap = HX_EMIT_INTS(import, 0, 1, 3, 2, 4);
    hx_value_id shape = general_shape(import, queries, head_count(import, "q_num_heads"));
    y = HX_EMIT(import, HX_OP_TRANSPOSE, HX_EMIT(import, HX_OP_RESHAPE, y, HX_EMIT(import, HX_OP_GATHER, shape, swap)),
                swap);
    return HX_EMIT_RESHAPE(import, y, hx_emit_sizes(import, queries, 0, -1), hx_emit_int(import, -1));
}

/* Heads that share a matrix become one taller head, so keys and values are never repeated. */
static hx_value_id grouped_product(hx_import *import, hx_value_id heads, hx_value_id shared) {
    hx_value_id rest = hx_emit_int(import, -1);
    hx_value_id grouped =
        HX_EMIT_RESHAPE(import, heads, hx_emit_int(import, 0), hx_emit_size(import, shared, HEADS_AXIS), rest,
                        hx_emit_size(import, heads, 3));
    return HX_EMIT_RESHAPE(import, HX_EMIT(import, HX_OP_MATMUL, grouped, shared), hx_emit_sizes(import, heads, 0, 3),
                           rest);
}

static hx_value_id scaled(hx_import *import, hx_value_id queries, bool has_scale) {
    if (has_scale)
        return hx_emit_with_number(import, HX_MULTIPLY, queries, hx_import_float(import, "scale", 0));
    hx_value_id size = hx_emit_cast_like(import, hx_emit_size(import, queries, -1), queries);
    return hx_emit_binary(import, HX_DIVIDE, queries, hx_emit_unary(import, HX_SQRT, size));
}

static hx_value_id score(hx_import *import, hx_value_id queries, hx_value_id keys) {
    return grouped_product(import, scaled(import, queries, hx_import_has(import, "scale")),
                           HX_EMIT(import, HX_OP_TRANSPOSE, keys, HX_EMIT_INTS(import, 0, 1, 3, 2)));
}

static hx_value_id capped(hx_import *import, hx_value_id scores) {
    float cap = hx_import_float(import, "softcap", 0);
    if (cap <= 0)
        return scores;
    scores = hx_emit_unary(import, HX_HYPERBOLIC_TANGENT, hx_emit_with_number(import, HX_DIVIDE, scores, cap));
    return hx_emit_with_number(import, HX_MULTIPLY, scores, cap);
}

static hx_value_id bias_keeping(hx_import *import, hx_value_id seen, hx_value_id scores) {
    return hx_emit_where(import, seen, hx_emit_number(import, 0, scores), hx_emit_number(import, -INFINITY, scores));
}

/* A mask that is too short hides the remaining keys. */
static hx_value_id bias_of_mask(hx_import *import, hx_value_id mask, hx_value_id scores) {
    hx_type type = hx_import_type(import, mask);
    hx_import_lack(import, !type, "masks whose type the file does not tell");
    mask = type == HX_BOOL ? bias_keeping(import, mask, scores) : hx_emit_cast_like(import, mask, scores);
    hx_value_id lacking =
        hx_emit_binary(import, HX_SUBTRACT, hx_emit_size(import, scores, -1), hx_emit_size(import, mask, -1));
    return HX_EMIT(import, HX_OP_PAD, mask, HX_EMIT(import, HX_OP_CONCAT, hx_emit_int(import, 0), lacking),
                   hx_emit_number(import, -INFINITY, scores), hx_emit_int(import, -1));
}

static hx_value_id masked(hx_import *import, hx_value_id scores) {
    hx_value_id mask = hx_import_input(import, MASK), past = hx_import_input(import, PAST_KEYS);
    hx_value_id counts = hx_import_input(import, KEY_COUNTS), bias = HX_NO_VALUE;
    hx_value_id keys = hx_emit_count_up(import, hx_emit_size(import, scores, -1));
    if (mask != HX_NO_VALUE)
        bias = bias_of_mask(import, mask, scores);
    if (hx_import_int(import, "is_causal", 0)) {
        hx_value_id own = hx_emit_count_up(import, hx_emit_size(import, scores, TOKENS_AXIS));
        own = hx_import_plus(import, own, past == HX_NO_VALUE ? past : hx_emit_size(import, past, TOKENS_AXIS));
        hx_value_id seen =
            hx_emit_binary(import, HX_LESS_OR_EQUAL, keys, hx_emit_along(import, own, TOKENS_AXIS, scores));
        bias = hx_import_plus(import, bias_keeping(import, seen, scores), bias);
    }
    if (counts != HX_NO_VALUE) {
        hx_value_id seen = hx_emit_binary(import, HX_LESS, keys, hx_emit_along(import, counts, 0, scores));
        bias = hx_import_plus(import, bias_keeping(import, seen, scores), bias);
    }
    return hx_import_plus(import, scores, bias);
}

static hx_value_id with_past(hx_import *import, size_t input, size_t past_input) {
    hx_value_id fresh = split_heads(import, import->inputs[input], "kv_num_heads");
    hx_value_id past = hx_import_input(import, past_input);
    return past == HX_NO_VALUE ? fresh : HX_EMIT_ALONG(import, HX_OP_CONCAT, TOKENS_AXIS, past, fresh);
}

void hx_onnx_attention(hx_import *import) {
    hx_value_id keys = with_past(import, KEYS, PAST_KEYS), values = with_past(import, VALUES, PAST_VALUES), stages[4];
    stages[0] = score(import, split_heads(import, import->inputs[QUERIES], "q_num_heads"), keys);
    stages[1] = capped(import, stages[0]);
    stages[2] = masked(import, stages[1]);
    stages[3] = HX_EMIT_ALONG(import, HX_OP_SOFTMAX, -1, stages[2]);
    hx_value_id y = join_heads(import, grouped_product(import, stages[3], hx_emit_cast_like(import, values, keys)));
    hx_import_give(import,
                   HX_INPUTS(y, keys, values, stages[hx_import_size(import, "qk_matmul_output_mode", 0, 0, 3)]));
}

void hx_onnx_flex_attention(hx_import *import) {
    hx_value_id values = import->inputs[VALUES], scores = score(import, import->inputs[QUERIES], import->inputs[KEYS]);
    if (hx_import_has(import, "softmax_precision"))
        scores =
            hx_emit_cast(import, scores, hx_import_element_type(import, hx_import_int(import, "softmax_precision", 0)));
    scores = HX_EMIT_ALONG(import, HX_OP_SOFTMAX, -1, hx_emit_subgraph(import, "score_mod", scores));
    scores = hx_emit_cast_like(import, hx_emit_subgraph(import, "prob_mod", scores), values);
    import->outputs[0] = grouped_product(import, scores, values);
}

/* ---- Linear attention ---- */

/* Each is [batch, kv_heads, rows, columns] in a step, as the comments say. */
enum {
    STATE,      /* key size, value size */
    STEP_QUERY, /* heads of a group, key size */
    STEP_KEY,   /* 1, key size */
    STEP_VALUE, /* 1, value size */
    STEP_GATES  /* the decay (key size or 1, 1) and the rate (1, 1), where the rule has them */
};

typedef struct update_rule {
    bool decays, corrects;
} update_rule;

static void update_state(hx_import *import, const void *context, hx_value_id *values) {
    const update_rule *rule = context;
    hx_value_id state = values[STATE], value = values[STEP_VALUE];
    if (rule->decays)
        state = hx_emit_binary(import, HX_MULTIPLY, state, values[STEP_GATES]);
    if (rule->corrects) {
        value = hx_emit_binary(import, HX_SUBTRACT, value, HX_EMIT(import, HX_OP_MATMUL, values[STEP_KEY], state));
        value = hx_emit_binary(import, HX_MULTIPLY, value, values[STEP_GATES + rule->decays]);
    }
    hx_value_id key = HX_EMIT(import, HX_OP_RESHAPE, values[STEP_KEY], HX_EMIT_INTS(import, 0, 0, -1, 1));
    values[STATE] = hx_emit_binary(import, HX_ADD, state, hx_emit_binary(import, HX_MULTIPLY, key, value));
    values[STATE + 1] = HX_EMIT(import, HX_OP_MATMUL, values[STEP_QUERY], values[STATE]);
}

static hx_value_id shaped_gate(hx_import *import, size_t input, hx_value_id shape) {
    if (hx_import_input(import, input) == HX_NO_VALUE)
        hx_import_fail(import, HEARTH_DAMAGED, "its update_rule needs input %zu", input + 1);
    return HX_EMIT(import, HX_OP_RESHAPE, hx_import_input(import, input), shape);
}

void hx_onnx_linear_attention(hx_import *import) {
    enum { PAST_STATE = 3, DECAY, RATE };
    static const update_rule rules[] = {{true, true}, {true, false}, {false, true}, {false, false}};
    update_rule rule = rules[hx_import_choice(import, "update_rule",
                                              (const char *[]){"gated_delta", "gated", "delta", "linear", NULL})];
    int64_t heads = (int64_t)hx_import_size(import, "kv_num_heads", 0, 1, INT32_MAX);
    int64_t group = (int64_t)hx_import_size(import, "q_num_heads", 0, 1, INT32_MAX) / heads;
    hx_value_id values[STEP_GATES + 2] = {hx_import_input(import, PAST_STATE)};
    for (size_t i = QUERIES; i <= VALUES; i++)
        values[STEP_QUERY + i] = HX_EMIT(import, HX_OP_RESHAPE, import->inputs[i],
                                         HX_EMIT_INTS(import, 0, 0, heads, i == QUERIES ? group : 1, -1));
    values[STEP_QUERY] = scaled(import, values[STEP_QUERY], hx_import_float(import, "scale", 0) != 0);
    size_t count = STEP_GATES;
    if (rule.decays)
        values[count++] =
            hx_emit_unary(import, HX_EXP, shaped_gate(import, DECAY, HX_EMIT_INTS(import, 0, 0, heads, -1, 1)));
    if (rule.corrects)
        values[count++] = shaped_gate(import, RATE, HX_EMIT_INTS(import, 0, 0, -1, 1, 1));
    if (values[STATE] == HX_NO_VALUE) {
        hx_value_id keys = values[STEP_KEY];
        hx_value_id shape = HX_EMIT(import, HX_OP_CONCAT, hx_emit_size(import, keys, 0), hx_emit_int(import, heads),
                                    hx_emit_size(import, keys, -1), hx_emit_size(import, values[STEP_VALUE], -1));
        values[STATE] = HX_EMIT(import, HX_OP_EXPAND, hx_emit_number(import, 0, keys), shape);
    }
    hx_emit_scan(import, values, 1, count, (hx_scan_axis){.axis = 1}, update_state, &rule);
    hx_import_give(import, HX_INPUTS(HX_EMIT(import, HX_OP_RESHAPE, values[STATE + 1], HX_EMIT_INTS(import, 0, 0, -1)),
                                     values[STATE]));
}
