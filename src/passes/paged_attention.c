/* Exported rotations and attention become those of the paged cache. */
#include "base/memory.h"
#include "passes/paged_rewrite.h"

static bool is_one_row_each(const hx_rewrite *rewrite, hx_fact rows) {
    return rows.meaning == HX_MEANS_ROWS && !rows.is_last && rewrite->tensors[rows.value].shape.rank == 3 &&
           rewrite->tensors[rows.value].shape.dims[1] == 1;
}

static bool is_matrix(const hx_rewrite *rewrite, hx_value_id value) {
    return rewrite->graph->values[value].kind == HX_VALUE_CONSTANT && rewrite->tensors[value].shape.rank == 2;
}

/* The short table has to last until the switch. */
static bool is_table(const hx_rewrite *rewrite, hx_fact table) {
    if (table.meaning == HX_MEANS_FIXED)
        return is_matrix(rewrite, table.value);
    return table.meaning == HX_MEANS_TABLE_CHOICE && is_matrix(rewrite, table.value) &&
           is_matrix(rewrite, table.long_value) && hx_rows(&rewrite->tensors[table.value]) >= rewrite->long_above;
}

/* Each token's row of the table. The context ends where the table does. */
static hx_value_id look_up(hx_rewrite *rewrite, hx_fact table) {
    const hx_value_id *inputs = rewrite->inputs;
    hx_value_id longest = table.long_value == HX_NO_VALUE ? table.value : table.long_value;
    rewrite->context = HX_MIN(rewrite->context, hx_rows(&rewrite->tensors[longest]));
    return hx_rewrite_emit(
               rewrite, HX_OP_ROPE_ANGLES,
               HX_INPUTS(inputs[HX_DECODER_POSITIONS], inputs[HX_DECODER_LENGTHS], table.value, table.long_value),
               (hx_attributes){.angles = {1, rewrite->long_above}})
        .value;
}

/* From the node's input `index` and the next. The rows are joined at each step, as joining the tables would copy tens
 * of megabytes at each start. */
static hx_value_id angles_of(hx_rewrite *rewrite, const hx_node *node, size_t index) {
    hx_fact *cosines = &rewrite->facts[node->inputs[index]], sines = hx_rewrite_input(rewrite, node, index + 1);
    if (cosines->angles && cosines->sines == node->inputs[index + 1]) /* value 0 is older than any angles */
        return cosines->angles;
    if (!is_table(rewrite, *cosines) || !is_table(rewrite, sines) ||
        !hx_shape_equal(&rewrite->tensors[cosines->value].shape, &rewrite->tensors[sines.value].shape)) {
        hx_rewrite_refuse(rewrite, "its rotary tables are not a pair of constant matrices");
        return HX_NO_VALUE;
    }
    hx_value_id first = look_up(rewrite, *cosines), second = look_up(rewrite, sines);
    cosines->sines = node->inputs[index + 1];
    cosines->angles =
        hx_rewrite_emit(rewrite, HX_OP_CONCAT, HX_INPUTS(first, second), (hx_attributes){.tensor.axis = 1}).value;
    return cosines->angles;
}

static hx_fact rope(hx_rewrite *rewrite, hx_fact rows, hx_value_id angles, size_t head_size, bool adjacent) {
    return hx_rewrite_emit(rewrite, HX_OP_ROPE, HX_INPUTS(rows.value, angles),
                           (hx_attributes){.rope = {head_size, adjacent}});
}

static bool rewrite_rotary(hx_rewrite *rewrite, const hx_node *node) {
    const hx_rotary_attributes *rotary = &node->attributes.exported.rotary;
    hx_fact x = hx_rewrite_input(rewrite, node, HX_ROTARY_INPUT);
    if (!is_one_row_each(rewrite, x) ||
        hx_rewrite_input(rewrite, node, HX_ROTARY_POSITIONS).meaning != HX_MEANS_POSITIONS)
        return false;
    hx_value_id angles = angles_of(rewrite, node, HX_ROTARY_COSINES);
    if (rewrite->error)
        return false;
    const hx_tensor *cosines = &rewrite->tensors[hx_rewrite_input(rewrite, node, HX_ROTARY_COSINES).value];
    size_t head_size = hx_rotary_head_size(rotary, &rewrite->tensors[x.value], cosines);
    if ((rotary->turned ? rotary->turned : head_size) != 2 * hx_columns(cosines))
        return false;
    rewrite->facts[node->outputs[0]] = rope(rewrite, x, angles, head_size, rotary->adjacent);
    return true;
}

/* A layer's part of the cache stands for one past, which nothing else may read. */
static void take_past(hx_rewrite *rewrite, const hx_node *node, size_t input, size_t output) {
    hx_fact past = hx_rewrite_input(rewrite, node, input);
    if (past.meaning != HX_MEANS_PAST || rewrite->past_is_read[past.pair]) {
        hx_rewrite_refuse(rewrite, "an attention node of it has no past of its own");
        return;
    }
    rewrite->past_is_read[past.pair] = true;
    rewrite->facts[node->outputs[output]] = (hx_fact){HX_MEANS_PRESENT, .pair = past.pair};
}

/* Finds the queries, keys and values, and returns the size of a head; 0 if they are not rows of heads. */
static size_t find_heads(hx_rewrite *rewrite, const hx_node *node, hx_fact heads[3]) {
    const hx_exported_attention *attention = &node->attributes.exported.attention;
    bool packed = node->inputs[HX_EXPORTED_KEYS] == HX_NO_VALUE;
    for (size_t i = 0; i < (packed ? 1 : 3); i++) {
        heads[i] = hx_rewrite_input(rewrite, node, i);
        if (!is_one_row_each(rewrite, heads[i]))
            return 0;
    }
    size_t size = hx_exported_head_size(attention, &rewrite->tensors[heads[0].value], packed);
    const size_t widths[] = {attention->heads * size, attention->kv_heads * size, attention->kv_heads * size};
    if (packed && size)
        hx_rewrite_split(rewrite, heads[0], widths, HX_COUNT(widths), heads);
    return size;
}

static bool rewrite_group_attention(hx_rewrite *rewrite, const hx_node *node) {
    const hx_exported_attention *old = &node->attributes.exported.attention;
    if (hx_rewrite_input(rewrite, node, HX_GROUP_LAST_POSITIONS).meaning != HX_MEANS_LAST_POSITION ||
        hx_rewrite_input(rewrite, node, HX_GROUP_LONGEST).meaning != HX_MEANS_LENGTH)
        hx_rewrite_refuse(rewrite, "its attention does not take its lengths from the attention mask");
    take_past(rewrite, node, HX_EXPORTED_PAST_KEYS, HX_EXPORTED_PRESENT_KEYS);
    take_past(rewrite, node, HX_EXPORTED_PAST_VALUES, HX_EXPORTED_PRESENT_VALUES);
    hx_fact heads[3];
    size_t head_size = find_heads(rewrite, node, heads);
    if (!head_size || rewrite->error)
        return false;
    if (node->inputs[HX_GROUP_COSINES] != HX_NO_VALUE) {
        hx_value_id angles = angles_of(rewrite, node, HX_GROUP_COSINES);
        heads[0] = rope(rewrite, heads[0], angles, head_size, old->adjacent);
        heads[1] = rope(rewrite, heads[1], angles, head_size, old->adjacent);
    }
    const hx_value_id *inputs = rewrite->inputs;
    hx_attention_attributes attention = {
        .layer = rewrite->layers++,
        .heads = old->heads,
        .kv_heads = old->kv_heads,
        .head_size = head_size,
        .window = old->window,
        .scale = hx_exported_scale(old, head_size),
        .softcap = old->softcap,
    };
    rewrite->facts[node->outputs[HX_EXPORTED_RESULT]] =
        hx_rewrite_emit(rewrite, HX_OP_ATTENTION,
                        HX_INPUTS(heads[0].value, heads[1].value, heads[2].value, inputs[HX_DECODER_POSITIONS],
                                  inputs[HX_DECODER_SEQUENCES], inputs[HX_DECODER_PAGE_TABLE]),
                        (hx_attributes){.attention = attention});
    return true;
}

bool hx_rewrite_attention(hx_rewrite *rewrite, const hx_node *node) {
    if (node->op == HX_OP_ROTARY)
        return rewrite_rotary(rewrite, node);
    return node->op == HX_OP_GROUP_ATTENTION && rewrite_group_attention(rewrite, node);
}
