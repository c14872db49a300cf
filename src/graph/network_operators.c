/* The shape rules of the operators that operators.h lists itself. */
#include "graph/tensor_rules.h"

static const hx_tensor *input(const hx_node *node, const hx_tensor *tensors, size_t index) {
    return &tensors[node->inputs[index]];
}

static bool has_rows(const hx_tensor *tensor) {
    return tensor->type == HX_F32 && tensor->shape.rank >= 1;
}

static bool is_sized(const hx_tensor *tensor, size_t rows, size_t columns) {
    return has_rows(tensor) && hx_rows(tensor) == rows && hx_columns(tensor) == columns;
}

static bool is_vector(const hx_tensor *tensor, hx_type type, size_t size) {
    return tensor->type == type && tensor->shape.rank == 1 && tensor->shape.dims[0] == size;
}

static bool is_like(const hx_tensor *tensor, const hx_shape *shape) {
    return tensor->type == HX_F32 && hx_shape_equal(&tensor->shape, shape);
}

static hearth_error *give(const hx_node *node, hx_tensor *tensors, size_t output, hx_shape shape) {
    tensors[node->outputs[output]].type = HX_F32;
    tensors[node->outputs[output]].shape = shape;
    return NULL;
}

/* For an output with the shape of the first input. */
static hearth_error *give_if(bool fits, const hx_node *node, hx_tensor *tensors, const char *otherwise) {
    return fits ? give(node, tensors, 0, input(node, tensors, 0)->shape) : hx_node_refuse(node, tensors, otherwise);
}

static hearth_error *embed_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *ids = input(node, tensors, 1);
    hx_shape shape = ids->shape;
    if ((ids->type != HX_I32 && ids->type != HX_I64) || shape.rank == HX_MAX_RANK)
        return hx_node_refuse(node, tensors, "it needs integer ids");
    shape.dims[shape.rank++] = hx_columns(input(node, tensors, 0));
    return give(node, tensors, 0, shape);
}

static hearth_error *select_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, 0), *indices = input(node, tensors, 1);
    hx_shape shape = x->shape;
    if ((x->type != HX_F32 && x->type != HX_I32) || !shape.rank || !is_vector(indices, HX_I32, hx_columns(indices)))
        return hx_node_refuse(node, tensors, "it needs floats for each token");
    shape.dims[0] = hx_columns(indices);
    return hx_rule_give(node, tensors, 0, x->type, shape);
}

static hearth_error *same_shape_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *first = input(node, tensors, 0), *last = input(node, tensors, node->input_count - 1);
    return give_if(first->type == HX_F32 && is_like(last, &first->shape), node, tensors,
                   "it needs floats of one shape");
}

static hearth_error *columns_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, 0);
    hx_column_runs runs = node->attributes.columns;
    hx_shape shape = x->shape;
    if (!has_rows(x) || !runs.count || runs.first + runs.count > runs.stride || hx_columns(x) % runs.stride)
        return hx_node_refuse(node, tensors, "its rows do not hold those columns");
    shape.dims[shape.rank - 1] = hx_columns(x) / runs.stride * runs.count;
    return give(node, tensors, 0, shape);
}

static hearth_error *norm_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, 0), *scale = input(node, tensors, 1);
    size_t size = node->attributes.norm.by_head ? hx_columns(scale) : hx_columns(x);
    return give_if(has_rows(x) && is_vector(scale, HX_F32, size) && hx_columns(x) % HX_MAX(size, 1) == 0, node, tensors,
                   "it needs rows of floats as long as its scale");
}

static bool can_multiply(const hx_tensor *x, const hx_tensor *weight) {
    return hx_type_is_byte(weight->type) ? x->type == HX_U8 && hx_columns(x) == hx_coded_row_bytes(hx_columns(weight))
                                         : x->type == HX_F32 && hx_columns(x) == hx_columns(weight);
}

static hearth_error *linear_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, HX_LINEAR_INPUT);
    const hx_tensor *residual = hx_node_input(node, tensors, HX_LINEAR_RESIDUAL);
    size_t weights = hx_linear_weight_count(node), first_outputs = hx_rows(input(node, tensors, HX_LINEAR_WEIGHT));
    bool gated = node->attributes.linear.gated;
    bool fits = x->shape.rank && weights <= HX_LINEAR_MAX_WEIGHTS && weights == node->output_count + gated;
    hx_shape shape = x->shape;
    for (size_t i = 0; fits && i < weights; i++) {
        const hx_tensor *weight = input(node, tensors, HX_LINEAR_WEIGHT + 2 * i);
        const hx_tensor *bias = hx_node_input(node, tensors, HX_LINEAR_BIAS + 2 * i);
        size_t outputs = shape.dims[shape.rank - 1] = hx_rows(weight);
        fits = can_multiply(x, weight) && (!bias || is_vector(bias, HX_F32, outputs)) &&
               (!gated || outputs == first_outputs);
        give(node, tensors, gated ? 0 : i, shape);
    }
    if (fits && (!residual || (node->output_count == 1 && is_like(residual, &shape))))
        return NULL;
    return hx_node_refuse(node, tensors, "it needs rows of floats as long as those of its weights");
}

static hearth_error *low_rank_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_low_rank_attributes *sizes = &node->attributes.low_rank;
    const hx_tensor *product = input(node, tensors, HX_LOW_RANK_PRODUCT), *x = input(node, tensors, HX_LOW_RANK_INPUT);
    const hx_tensor *adapters = input(node, tensors, HX_LOW_RANK_ADAPTERS);
    size_t rows = hx_shape_count(&adapters->shape);
    return give_if(adapters->type == HX_I32 && is_sized(product, rows, sizes->outputs) &&
                       (is_sized(x, rows, sizes->columns) || is_vector(x, HX_I32, rows)),
                   node, tensors, "it needs one row for each token");
}

static hearth_error *experts_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, HX_EXPERTS_INPUT), *scores = input(node, tensors, HX_EXPERTS_SCORES);
    const hx_tensor *factors = hx_node_input(node, tensors, HX_EXPERTS_FACTORS);
    size_t count = (node->input_count - HX_EXPERTS_WEIGHTS) / HX_EXPERT_PARTS, rows = hx_rows(x), width = hx_columns(x);
    size_t inner = hx_rows(input(node, tensors, HX_EXPERTS_WEIGHTS));
    bool fits = has_rows(x) && is_sized(scores, rows, count) && (!factors || is_vector(factors, HX_F32, count)) &&
                node->attributes.experts.chosen <= count;
    for (size_t i = 0; fits && i < HX_EXPERT_PARTS * count; i++) {
        const size_t *sizes = input(node, tensors, HX_EXPERTS_WEIGHTS + i)->shape.dims;
        bool is_down = i % HX_EXPERT_PARTS == HX_EXPERT_DOWN;
        fits = sizes[is_down] == inner && sizes[!is_down] == width;
    }
    give(node, tensors, HX_EXPERTS_SHARES, hx_matrix(rows, count));
    give(node, tensors, HX_EXPERTS_ROWS, hx_matrix(rows, width));
    give(node, tensors, HX_EXPERTS_INNER, hx_matrix(rows, inner));
    return give_if(fits, node, tensors, "its experts do not match its rows and scores");
}

static hearth_error *angles_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *positions = input(node, tensors, HX_ANGLES_POSITIONS);
    const hx_tensor *usual = input(node, tensors, HX_ANGLES_FREQUENCIES);
    const hx_tensor *for_long = hx_node_input(node, tensors, HX_ANGLES_LONG_FREQUENCIES);
    size_t rows = hx_columns(positions), width = hx_columns(usual);
    if (!is_vector(positions, HX_I32, rows) || !is_vector(input(node, tensors, HX_ANGLES_LENGTHS), HX_I32, rows) ||
        !has_rows(usual) || !hx_rows(usual) ||
        (for_long && (!hx_rows(for_long) || !is_sized(for_long, hx_rows(for_long), width) ||
                      for_long->shape.rank != usual->shape.rank)))
        return hx_node_refuse(node, tensors, "its tables do not match");
    return give(node, tensors, 0, hx_matrix(rows, usual->shape.rank == 1 ? 2 * width : width));
}

static hearth_error *rope_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, 0), *angles = input(node, tensors, 1);
    size_t head_size = node->attributes.rope.head_size, turned = hx_columns(angles);
    return give_if(has_rows(x) && is_sized(angles, hx_rows(x), turned) && turned % 2 == 0 && turned <= head_size &&
                       head_size && hx_columns(x) % head_size == 0,
                   node, tensors, "the angles do not match the heads");
}

static hearth_error *attention_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_attention_attributes *attention = &node->attributes.attention;
    const hx_tensor *keys = hx_node_input(node, tensors, HX_ATTENTION_KEYS);
    const hx_tensor *table = input(node, tensors, HX_ATTENTION_PAGE_TABLE);
    size_t rows = hx_rows(input(node, tensors, HX_ATTENTION_QUERIES));
    size_t width = attention->heads * attention->head_size, kv_width = attention->kv_heads * attention->head_size;
    return give_if(width && kv_width && attention->heads % attention->kv_heads == 0 &&
                       is_sized(input(node, tensors, HX_ATTENTION_QUERIES), rows, width) &&
                       (!keys || (is_sized(keys, rows, kv_width) &&
                                  is_sized(input(node, tensors, HX_ATTENTION_VALUES), rows, kv_width))) &&
                       is_vector(input(node, tensors, HX_ATTENTION_POSITIONS), HX_I32, rows) &&
                       is_vector(input(node, tensors, HX_ATTENTION_SEQUENCES), HX_I32, rows) && table->type == HX_I32,
                   node, tensors, "they do not match its heads");
}

static bool has_states(const hx_node *node, const hx_tensor *tensors) {
    const hx_tensor *states = input(node, tensors, HX_RECURRENT_STATES);
    return states->type == HX_I32 && hx_columns(states) == HX_STATE_FIELDS &&
           is_vector(input(node, tensors, HX_RECURRENT_SEQUENCES), HX_I32,
                     hx_rows(input(node, tensors, HX_RECURRENT_INPUT)));
}

static hearth_error *causal_conv_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *x = input(node, tensors, HX_RECURRENT_INPUT), *taps = input(node, tensors, HX_CAUSAL_CONV_TAPS);
    const hx_tensor *bias = hx_node_input(node, tensors, HX_CAUSAL_CONV_BIAS);
    size_t width = hx_columns(x), kept = width ? node->attributes.recurrent.state_size / width : 0;
    return give_if(has_rows(x) && has_states(node, tensors) && is_sized(taps, kept + 1, width) &&
                       (!bias || is_vector(bias, HX_F32, width)),
                   node, tensors, "its taps do not match its rows and its state");
}

static hearth_error *delta_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_recurrent_attributes *sizes = &node->attributes.recurrent;
    const hx_tensor *x = input(node, tensors, HX_RECURRENT_INPUT);
    size_t rows = hx_rows(x), heads = sizes->value_heads, width = heads * sizes->value_size;
    bool fits = has_states(node, tensors) && is_sized(x, rows, 2 * sizes->key_heads * sizes->key_size + width) &&
                sizes->key_heads && heads % sizes->key_heads == 0 && sizes->state_size == width * sizes->key_size;
    for (size_t i = HX_DELTA_STRENGTHS; i <= HX_DELTA_STEP_BIASES; i++)
        fits = fits && is_sized(input(node, tensors, i), i < HX_DELTA_RATES ? rows : 1, heads);
    return fits ? give(node, tensors, 0, hx_matrix(rows, width))
                : hx_node_refuse(node, tensors, "they do not match its heads");
}

static hearth_error *text_attention_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_tensor *offsets = input(node, tensors, HX_TEXT_ATTENTION_OFFSETS);
    size_t rows = hx_rows(input(node, tensors, HX_ATTENTION_QUERIES));
    size_t width = node->attributes.attention.heads * node->attributes.attention.head_size;
    bool fits = width && is_vector(offsets, HX_I32, hx_columns(offsets)) && hx_columns(offsets);
    for (size_t i = HX_ATTENTION_QUERIES; i <= HX_ATTENTION_VALUES; i++)
        fits = fits && is_sized(input(node, tensors, i), rows, width);
    return give_if(fits, node, tensors, "they do not match its heads");
}

static bool masks(const hx_tensor *mask, size_t batch, size_t keys) {
    hx_shape flags = hx_matrix(batch, keys);
    return is_vector(mask, HX_I32, batch) || (mask->type == HX_I32 && hx_shape_equal(&mask->shape, &flags));
}

static hearth_error *batch_attention_rule(const hx_node *node, hx_tensor *tensors) {
    const size_t *queries = input(node, tensors, HX_ATTENTION_QUERIES)->shape.dims;
    const size_t *keys = input(node, tensors, HX_ATTENTION_KEYS)->shape.dims;
    const size_t *values = input(node, tensors, HX_ATTENTION_VALUES)->shape.dims;
    const hx_tensor *bias = hx_node_input(node, tensors, HX_BATCH_ATTENTION_BIAS);
    const hx_tensor *mask = hx_node_input(node, tensors, HX_BATCH_ATTENTION_MASK);
    hx_shape scores = {4, {1, 1, queries[1], keys[1]}};
    bool fits = !bias || (bias->type == HX_F32 && hx_broadcast_with(&scores, &bias->shape));
    for (size_t i = HX_ATTENTION_QUERIES; i <= HX_ATTENTION_VALUES; i++) {
        const hx_tensor *part = input(node, tensors, i);
        fits = fits && part->type == HX_F32 && part->shape.rank == 4 &&
               hx_broadcast_with(&scores, &(hx_shape){4, {part->shape.dims[0], part->shape.dims[2], 1, 1}});
    }
    if (!fits || scores.rank != 4 || scores.dims[2] != queries[1] || scores.dims[3] != keys[1] ||
        values[1] != keys[1] || !keys[3] || queries[3] != keys[3] || (mask && !masks(mask, scores.dims[0], keys[1])))
        return hx_node_refuse(node, tensors, "its queries, keys, values and mask do not match");
    return hx_rule_give(node, tensors, 0, HX_F32,
                        (hx_shape){4, {scores.dims[0], queries[1], scores.dims[1], values[3]}});
}

const hx_operator_info hx_network_operators[HX_OP_COUNT] = {
    [HX_OP_NONE] = {.name = "none"},
    [HX_OP_EMBED] = {"embed", .rule = embed_rule},
    [HX_OP_SELECT_ROWS] = {"select_rows", .rule = select_rule},
    [HX_OP_SELECT_COLUMNS] = {"select_columns", columns_rule, .row_wise = true},
    [HX_OP_SCALE] = {"scale", same_shape_rule, .row_wise = true},
    [HX_OP_ADD] = {"add", same_shape_rule, .row_wise = true},
    [HX_OP_ACTIVATE] = {"activate", same_shape_rule, .row_wise = true},
    [HX_OP_GATE] = {"gate", same_shape_rule, .row_wise = true},
    [HX_OP_RMS_NORM] = {"rms_norm", norm_rule, .row_wise = true},
    [HX_OP_LINEAR] = {"linear", linear_rule, .row_wise = true},
    [HX_OP_LOW_RANK] = {"low_rank", low_rank_rule, .row_wise = true},
    [HX_OP_EXPERTS] = {"experts", .rule = experts_rule},
    [HX_OP_ROPE_ANGLES] = {"rope_angles", .rule = angles_rule},
    [HX_OP_ROPE] = {"rope", .rule = rope_rule},
    [HX_OP_ATTENTION] = {"attention", .rule = attention_rule},
    [HX_OP_TEXT_ATTENTION] = {"text_attention", .rule = text_attention_rule},
    [HX_OP_BATCH_ATTENTION] = {"batch_attention", .rule = batch_attention_rule},
    [HX_OP_CAUSAL_CONV] = {"causal_conv", .rule = causal_conv_rule},
    [HX_OP_DELTA_RULE] = {"delta_rule", .rule = delta_rule},
    [HX_OP_IF] = {.name = "if"},
    [HX_OP_LOOP] = {.name = "loop"},
    [HX_OP_SCAN] = {.name = "scan"},
};
