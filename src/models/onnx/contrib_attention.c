#include <math.h>

#include "base/memory.h"
#include "models/onnx/contrib_operators.h"

void hx_import_rotary_embedding(hx_import *import) {
    bool is_standard = !import->node->domain.size;
    hx_rotary_attributes rotary = {
        .heads = hx_import_size(import, "num_heads", 0, 0, INT32_MAX),
        .turned = hx_import_size(import, "rotary_embedding_dim", 0, 0, INT32_MAX),
        .adjacent = hx_import_int(import, "interleaved", 0) != 0,
    };
    hx_import_lack(import, hx_import_int(import, "is_packed_batching", 0) != 0, "packed batches (is_packed_batching)");
    hx_import_lack(import, hx_import_float(import, "scale", 1) != 1, "a rotary scale");
    const hx_value_id *tables = import->inputs + (is_standard ? 1 : 2);
    hx_value_id positions = hx_import_input(import, is_standard ? 3 : 1);
    import->outputs[0] =
        hx_import_emit(import, HX_OP_ROTARY, HX_INPUTS(import->inputs[0], tables[0], tables[1], positions),
                       (hx_attributes){.exported.rotary = rotary});
}

static bool has(const hx_import *import, size_t input) {
    return hx_import_input(import, input) != HX_NO_VALUE;
}

/* `features` names what each input from `first` on is for. */
static void refuse_inputs(hx_import *import, size_t first, const char *const *features, size_t count) {
    for (size_t i = first; i < first + count; i++)
        hx_import_lack(import, has(import, i), features[i - first]);
}

static float import_factor(hx_import *import, const char *name) {
    float factor = hx_import_float(import, name, 0);
    if (!isfinite(factor) || factor < 0)
        hx_import_fail(import, HEARTH_DAMAGED, "its attribute %s is out of range", name);
    return factor;
}

static void emit_attention(hx_import *import, hx_operator op, const hx_value_id *inputs, size_t input_count,
                           hx_exported_attention attention) {
    if ((inputs[HX_EXPORTED_KEYS] == HX_NO_VALUE) != (inputs[HX_EXPORTED_VALUES] == HX_NO_VALUE) ||
        (inputs[HX_EXPORTED_PAST_KEYS] == HX_NO_VALUE) != (inputs[HX_EXPORTED_PAST_VALUES] == HX_NO_VALUE))
        hx_import_fail(import, HEARTH_DAMAGED, "it needs both keys and values");
    hx_import_lack(import, hx_import_wants(import, HX_EXPORTED_OUTPUT_COUNT), "an output of attention scores");
    hx_value_id outputs[HX_EXPORTED_OUTPUT_COUNT];
    hx_import_emit_many(import, HX_F32, op, inputs, input_count, (hx_attributes){.exported.attention = attention},
                        outputs, HX_EXPORTED_OUTPUT_COUNT);
    for (size_t i = 0; i < HX_MIN(import->output_count, HX_EXPORTED_OUTPUT_COUNT); i++)
        import->outputs[i] = outputs[i];
}

static void refuse_group_extras(hx_import *import) {
    static const char *const features[] = {
        "position ids in this attention (position_ids)",
        "an attention bias (attention_bias)",
        "head sinks (head_sink)",
        "a quantised key and value cache (k_scale)",
        "a quantised key and value cache (v_scale)",
        "norms inside attention (q_norm_weight)",
        "norms inside attention (k_norm_weight)",
        "padded chunks (query_seqlens)",
    };
    refuse_inputs(import, HX_GROUP_INPUT_COUNT, features, HX_COUNT(features));
    hx_import_lack(import,
                   !hx_string_is(hx_import_string(import, "k_quant_type", "NONE"), "NONE") ||
                       !hx_string_is(hx_import_string(import, "v_quant_type", "NONE"), "NONE"),
                   "a quantised key and value cache (k_quant_type, v_quant_type)");
    hx_import_lack(import, hx_import_int(import, "smooth_softmax", 0) == 1, "a smooth softmax (smooth_softmax)");
    hx_import_lack(import, !hx_import_int(import, "causal", 1), "group attention that is not causal");
}

/* sliding_window_cache only lets the cache forget what the window hides, so a full cache gives the same result. */
void hx_import_group_query_attention(hx_import *import) {
    refuse_group_extras(import);
    int64_t window = hx_import_int(import, "local_window_size", -1);
    hx_exported_attention attention = {
        .heads = hx_import_size(import, "num_heads", 0, 1, INT32_MAX),
        .kv_heads = hx_import_size(import, "kv_num_heads", 0, 1, INT32_MAX),
        .window = window < 0 ? 0 : hx_import_size(import, "local_window_size", 0, 1, INT32_MAX),
        .scale = import_factor(import, "scale"),
        .softcap = import_factor(import, "softcap"),
        .causal = true,
        .adjacent = hx_import_int(import, "rotary_interleaved", 0) != 0,
    };
    size_t used = hx_import_int(import, "do_rotary", 0) ? HX_GROUP_INPUT_COUNT : HX_GROUP_COSINES;
    hx_value_id inputs[HX_GROUP_INPUT_COUNT];
    for (size_t i = 0; i < HX_GROUP_INPUT_COUNT; i++) {
        inputs[i] = i < used ? hx_import_input(import, i) : HX_NO_VALUE;
        if (i >= HX_GROUP_LAST_POSITIONS && i < used && !has(import, i))
            hx_import_fail(import, HEARTH_DAMAGED, "it lacks input %zu", i);
    }
    if (attention.heads % attention.kv_heads)
        hx_import_fail(import, HEARTH_DAMAGED, "num_heads is no multiple of kv_num_heads");
    emit_attention(import, HX_OP_GROUP_ATTENTION, inputs, HX_GROUP_INPUT_COUNT, attention);
}

enum { PROJECTION_BIAS = 3, PADDING_MASK, ATTENTION_BIAS, PAST_KEYS, PAST_VALUES, FIRST_EXTRA };

void hx_import_multi_head_attention(hx_import *import) {
    static const char *const features[] = {"a shared cache in this attention (past_sequence_length)",
                                           "beam indices (cache_indirection)"};
    refuse_inputs(import, FIRST_EXTRA, features, HX_COUNT(features));
    hx_import_lack(import, !has(import, HX_EXPORTED_KEYS) || !has(import, HX_EXPORTED_VALUES),
                   "packed keys and values in this attention");
    size_t heads = hx_import_size(import, "num_heads", 0, 1, INT32_MAX);
    hx_exported_attention attention = {
        .heads = heads,
        .kv_heads = heads,
        .scale = import_factor(import, "scale"),
        .padding_score = hx_import_float(import, "mask_filter_value", -10000),
        .causal = hx_import_int(import, "unidirectional", 0) != 0,
    };
    hx_value_id biases[] = {HX_NO_VALUE, HX_NO_VALUE, HX_NO_VALUE};
    if (has(import, PROJECTION_BIAS))
        hx_import_emit_many(import, HX_F32, HX_OP_SPLIT, HX_INPUTS(import->inputs[PROJECTION_BIAS]), HX_NO_ATTRIBUTES,
                            biases, HX_COUNT(biases));
    hx_value_id inputs[HX_MULTI_HEAD_INPUT_COUNT] = {
        [HX_EXPORTED_PAST_KEYS] = hx_import_input(import, PAST_KEYS),
        [HX_EXPORTED_PAST_VALUES] = hx_import_input(import, PAST_VALUES),
        [HX_MULTI_HEAD_MASK] = hx_import_input(import, PADDING_MASK),
        [HX_MULTI_HEAD_BIAS] = hx_import_input(import, ATTENTION_BIAS),
    };
    for (size_t i = 0; i < HX_COUNT(biases); i++)
        inputs[i] = hx_import_plus(import, hx_import_input(import, i), biases[i]);
    emit_attention(import, HX_OP_MULTI_HEAD_ATTENTION, inputs, HX_MULTI_HEAD_INPUT_COUNT, attention);
}
