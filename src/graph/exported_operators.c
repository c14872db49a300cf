#include <math.h>

#include "base/memory.h"
#include "graph/operator_info.h"

static bool has_shape(const hx_tensor *tensor, hx_type type, hx_shape shape) {
    return tensor && tensor->type == type && hx_shape_equal(&tensor->shape, &shape);
}

static bool is_floats(const hx_tensor *tensor, size_t rank) {
    return tensor && tensor->type == HX_F32 && tensor->shape.rank == rank;
}

static bool are_tables(const hx_tensor *cosines, const hx_tensor *sines, size_t rank) {
    return is_floats(cosines, rank) && has_shape(sines, HX_F32, cosines->shape) && hx_columns(cosines);
}

static void give(const hx_node *node, hx_tensor *tensors, size_t output, hx_shape shape) {
    tensors[node->outputs[output]].type = HX_F32;
    tensors[node->outputs[output]].shape = shape;
}

size_t hx_rotary_head_size(const hx_rotary_attributes *rotary, const hx_tensor *x, const hx_tensor *cosines) {
    if (x->shape.rank == 4)
        return hx_columns(x);
    return rotary->heads ? hx_columns(x) / rotary->heads : 2 * hx_columns(cosines);
}

static hearth_error *rotary_rule(const hx_node *node, hx_tensor *tensors) {
    const hx_rotary_attributes *rotary = &node->attributes.exported.rotary;
    const hx_tensor *x = hx_node_input(node, tensors, HX_ROTARY_INPUT);
    const hx_tensor *cosines = hx_node_input(node, tensors, HX_ROTARY_COSINES);
    const hx_tensor *positions = hx_node_input(node, tensors, HX_ROTARY_POSITIONS);
    if (!is_floats(x, 3) && !is_floats(x, 4))
        return hx_node_refuse(node, tensors, "it needs floats of three or four dimensions");
    if (!are_tables(cosines, hx_node_input(node, tensors, HX_ROTARY_SINES), positions ? 2 : 3))
        return hx_node_refuse(node, tensors, "its tables do not match");
    size_t head_size = hx_rotary_head_size(rotary, x, cosines), turned = rotary->turned ? rotary->turned : head_size;
    if (turned != 2 * hx_columns(cosines) || turned > head_size || hx_columns(x) % head_size)
        return hx_node_refuse(node, tensors, "its tables do not match its heads");
    size_t batch = x->shape.dims[0], tokens = x->shape.dims[x->shape.rank - 2];
    bool is_start =
        positions && positions->type == HX_I64 && positions->shape.rank < 2 && hx_shape_count(&positions->shape) == 1;
    if (positions ? !is_start && !has_shape(positions, HX_I64, hx_matrix(batch, tokens))
                  : cosines->shape.dims[0] != batch || cosines->shape.dims[1] != tokens)
        return hx_node_refuse(node, tensors, "it needs a position for each token");
    give(node, tensors, 0, x->shape);
    return NULL;
}

size_t hx_exported_head_size(const hx_exported_attention *attention, const hx_tensor *queries, bool packed) {
    size_t heads = attention->heads + (packed ? 2 * attention->kv_heads : 0);
    return hx_columns(queries) % heads ? 0 : hx_columns(queries) / heads;
}

float hx_exported_scale(const hx_exported_attention *attention, size_t head_size) {
    return attention->scale != 0 ? attention->scale : (float)(1 / sqrt((double)head_size));
}

/* Gives the outputs their shapes, the present with the past's capacity, and says how many keys are new. */
static hearth_error *shape_attention(const hx_node *node, hx_tensor *tensors, size_t *new_keys) {
    const hx_exported_attention *attention = &node->attributes.exported.attention;
    const hx_tensor *queries = hx_node_input(node, tensors, HX_EXPORTED_QUERIES);
    const hx_tensor *keys = hx_node_input(node, tensors, HX_EXPORTED_KEYS);
    const hx_tensor *past = hx_node_input(node, tensors, HX_EXPORTED_PAST_KEYS);
    size_t head_size = is_floats(queries, 3) ? hx_exported_head_size(attention, queries, !keys) : 0;
    if (!head_size)
        return hx_node_refuse(node, tensors, "it needs floats [batch, tokens, heads * head size]");
    size_t batch = queries->shape.dims[0], tokens = queries->shape.dims[1];
    *new_keys = is_floats(keys, 3) ? keys->shape.dims[1] : tokens;
    hx_shape key_shape = {3, {batch, *new_keys, attention->kv_heads * head_size}};
    if (keys && !(has_shape(keys, HX_F32, key_shape) &&
                  has_shape(hx_node_input(node, tensors, HX_EXPORTED_VALUES), HX_F32, key_shape)))
        return hx_node_refuse(node, tensors, "its keys and values do not match its queries");
    hx_shape cache = {4, {batch, attention->kv_heads, is_floats(past, 4) ? past->shape.dims[2] : 0, head_size}};
    if (past && !(has_shape(past, HX_F32, cache) &&
                  has_shape(hx_node_input(node, tensors, HX_EXPORTED_PAST_VALUES), HX_F32, cache)))
        return hx_node_refuse(node, tensors, "it needs a past of [batch, key heads, length, head size]");
    give(node, tensors, HX_EXPORTED_RESULT, (hx_shape){3, {batch, tokens, attention->heads * head_size}});
    give(node, tensors, HX_EXPORTED_PRESENT_KEYS, cache);
    give(node, tensors, HX_EXPORTED_PRESENT_VALUES, cache);
    return NULL;
}

static void set_capacity(const hx_node *node, hx_tensor *tensors, size_t capacity) {
    tensors[node->outputs[HX_EXPORTED_PRESENT_KEYS]].shape.dims[2] = capacity;
    tensors[node->outputs[HX_EXPORTED_PRESENT_VALUES]].shape.dims[2] = capacity;
}

static bool holds_integers(const hx_tensor *tensor, size_t count) {
    return tensor->type == HX_I32 && hx_shape_count(&tensor->shape) == count;
}

static hearth_error *group_rule(const hx_node *node, hx_tensor *tensors) {
    size_t new_keys = 0;
    HX_TRY(shape_attention(node, tensors, &new_keys));
    const hx_shape *cache = &tensors[node->outputs[HX_EXPORTED_PRESENT_KEYS]].shape;
    const hx_tensor *longest = hx_node_input(node, tensors, HX_GROUP_LONGEST);
    const hx_tensor *cosines = hx_node_input(node, tensors, HX_GROUP_COSINES);
    if (new_keys != tensors[node->inputs[HX_EXPORTED_QUERIES]].shape.dims[1])
        return hx_node_refuse(node, tensors, "it needs a key for each query");
    if (cosines && !(are_tables(cosines, hx_node_input(node, tensors, HX_GROUP_SINES), 2) &&
                     hx_columns(cosines) <= cache->dims[3] / 2))
        return hx_node_refuse(node, tensors, "its tables do not match its heads");
    if (!holds_integers(hx_node_input(node, tensors, HX_GROUP_LAST_POSITIONS), cache->dims[0]) ||
        !holds_integers(longest, 1))
        return hx_node_refuse(node, tensors, "it needs the length of each sequence, and of the longest");
    int32_t length = *(const int32_t *)longest->data;
    if (length < 0 || (size_t)length < new_keys || (size_t)length - new_keys > cache->dims[2])
        return hx_node_refuse(node, tensors, "the attention mask must be as long as the past and the new tokens");
    set_capacity(node, tensors, HX_MAX(cache->dims[2], (size_t)length));
    return NULL;
}

static bool is_bias(const hx_tensor *bias, hx_shape scores) {
    for (size_t axis = 0; axis < 2; axis++)
        if (is_floats(bias, 4) && bias->shape.dims[axis] == 1)
            scores.dims[axis] = 1;
    return has_shape(bias, HX_F32, scores);
}

static hearth_error *multi_head_rule(const hx_node *node, hx_tensor *tensors) {
    size_t length = 0;
    HX_TRY(shape_attention(node, tensors, &length));
    const hx_shape *cache = &tensors[node->outputs[HX_EXPORTED_PRESENT_KEYS]].shape;
    const hx_tensor *mask = hx_node_input(node, tensors, HX_MULTI_HEAD_MASK);
    const hx_tensor *bias = hx_node_input(node, tensors, HX_MULTI_HEAD_BIAS);
    size_t batch = cache->dims[0], tokens = tensors[node->inputs[HX_EXPORTED_QUERIES]].shape.dims[1];
    length += cache->dims[2];
    if (mask && !has_shape(mask, HX_I32, hx_matrix(batch, length)))
        return hx_node_refuse(node, tensors, "it needs a padding mask of int32 [batch, past and new keys]");
    if (bias && !is_bias(bias, (hx_shape){4, {batch, cache->dims[1], tokens, length}}))
        return hx_node_refuse(node, tensors, "it needs a bias of [batch, heads, queries, past and new keys]");
    set_capacity(node, tensors, length);
    return NULL;
}

const hx_operator_info hx_exported_operators[HX_OP_COUNT] = {
    [HX_OP_ROTARY] = {"rotary", .rule = rotary_rule},
    [HX_OP_GROUP_ATTENTION] = {"group_attention", .rule = group_rule},
    [HX_OP_MULTI_HEAD_ATTENTION] = {"multi_head_attention", .rule = multi_head_rule},
};
