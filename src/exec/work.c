#include "exec/work.h"

static const hx_tensor *input(const hx_node *node, const hx_run *run, size_t index) {
    return &run->tensors[node->inputs[index]];
}

static double count_of(const hx_tensor *tensor) {
    return (double)hx_shape_count(&tensor->shape);
}

static double bytes_of(const hx_run *run, const hx_value_id *values, size_t count) {
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != HX_NO_VALUE)
            bytes += (double)hx_tensor_bytes(&run->tensors[values[i]]);
    return bytes;
}

static hearth_error *read_integer(hx_provider *provider, const hx_tensor *tensor, size_t index, int32_t *value) {
    return provider->calls->download(provider, value, (const int32_t *)tensor->data + index, sizeof *value);
}

static double within(double positions, size_t window) {
    return window ? HX_MIN(positions, (double)window) : positions;
}

/* The tokens of one sequence share one reading of its keys and values. */
static hearth_error *add_paged_attention(hx_provider *provider, const hx_node *node, const hx_run *run, hx_work *work) {
    const hx_attention_attributes *attention = &node->attributes.attention;
    double position_bytes = (double)hx_layer_page_bytes(run->cache->layout->type, attention) / HX_PAGE_POSITIONS;
    int32_t position, sequence, previous = -1;
    for (size_t row = 0; row < hx_rows(input(node, run, HX_ATTENTION_QUERIES)); row++, previous = sequence) {
        HX_TRY(read_integer(provider, input(node, run, HX_ATTENTION_POSITIONS), row, &position));
        HX_TRY(read_integer(provider, input(node, run, HX_ATTENTION_SEQUENCES), row, &sequence));
        double seen = within(position + 1.0, attention->window);
        work->multiply_adds += 2 * seen * (double)(attention->heads * attention->head_size);
        work->bytes += (sequence == previous ? 1 : seen) * position_bytes;
    }
    return NULL;
}

static hearth_error *add_text_attention(hx_provider *provider, const hx_node *node, const hx_run *run, hx_work *work) {
    const hx_tensor *offsets = input(node, run, HX_TEXT_ATTENTION_OFFSETS);
    double width = (double)hx_columns(input(node, run, HX_ATTENTION_QUERIES));
    int32_t start = 0, end;
    for (size_t text = 1; text < hx_columns(offsets); text++, start = end) {
        HX_TRY(read_integer(provider, offsets, text, &end));
        work->multiply_adds += 2 * width * (end - start) * (end - start);
    }
    return NULL;
}

static hearth_error *add_exported_attention(hx_provider *provider, const hx_node *node, const hx_run *run,
                                            hx_work *work) {
    const hx_exported_attention *attention = &node->attributes.exported.attention;
    const size_t *result = run->tensors[node->outputs[HX_EXPORTED_RESULT]].shape.dims;
    int32_t keys = (int32_t)run->tensors[node->outputs[HX_EXPORTED_PRESENT_KEYS]].shape.dims[2];
    bool is_group = node->op == HX_OP_GROUP_ATTENTION;
    if (is_group)
        HX_TRY(read_integer(provider, input(node, run, HX_GROUP_LONGEST), 0, &keys));
    for (size_t later = 0; later < result[1]; later++) {
        double seen = is_group || attention->causal ? HX_MAX(keys - (double)later, 0) : keys;
        work->multiply_adds += 2 * within(seen, attention->window) * (double)(result[0] * result[2]);
    }
    return NULL;
}

static double batch_attention_products(const hx_node *node, const hx_run *run, const hx_tensor *result) {
    const size_t *keys = input(node, run, HX_ATTENTION_KEYS)->shape.dims;
    return (double)hx_rows(result) * (double)keys[1] * (double)(keys[3] + hx_columns(result));
}

/* As if the rows chose as many different experts as they can. */
static hx_work experts_work(const hx_node *node, const hx_run *run, const hx_tensor *result) {
    size_t uses = hx_rows(result) * node->attributes.experts.chosen;
    size_t experts = HX_MIN(uses, (node->input_count - HX_EXPERTS_WEIGHTS) / HX_EXPERT_PARTS);
    return (hx_work){bytes_of(run, node->inputs, HX_EXPERTS_WEIGHTS + experts * HX_EXPERT_PARTS) +
                         (double)hx_tensor_bytes(result),
                     (double)uses * HX_EXPERT_PARTS * count_of(input(node, run, HX_EXPERTS_WEIGHTS))};
}

hearth_error *hx_work_of(hx_provider *provider, const hx_node *node, const hx_run *run, hx_work *work) {
    const hx_tensor *result = &run->tensors[node->outputs[0]];
    double written = bytes_of(run, node->outputs, node->output_count);
    *work = (hx_work){written + bytes_of(run, node->inputs, node->input_count), 0};
    switch (node->op) {
    case HX_OP_EMBED:
        work->bytes = written + (double)hx_type_bytes(input(node, run, 0)->type, hx_shape_count(&result->shape));
        return NULL;
    case HX_OP_SELECT_ROWS:
    case HX_OP_SELECT_COLUMNS:
    case HX_OP_ROPE_ANGLES:
    case HX_OP_ROTARY:
    case HX_OP_SHAPE:
    case HX_OP_SLICE:
    case HX_OP_GATHER:
    case HX_OP_GATHER_ELEMENTS:
    case HX_OP_GATHER_ND:
        work->bytes = 2 * written; /* they read only a part of what they are given */
        return NULL;
    case HX_OP_LINEAR:
        for (size_t i = 0; i < hx_linear_weight_count(node); i++)
            work->multiply_adds += (double)hx_rows(result) * count_of(input(node, run, HX_LINEAR_WEIGHT + 2 * i));
        return NULL;
    case HX_OP_EXPERTS:
        *work = experts_work(node, run, result);
        return NULL;
    case HX_OP_CONV:
        work->multiply_adds = (double)hx_rows(result) * count_of(input(node, run, HX_CONV_WEIGHT));
        return NULL;
    case HX_OP_MATMUL:
        work->multiply_adds = count_of(result) * (double)hx_columns(input(node, run, 0));
        return NULL;
    case HX_OP_ATTENTION:
        return add_paged_attention(provider, node, run, work);
    case HX_OP_TEXT_ATTENTION:
        return add_text_attention(provider, node, run, work);
    case HX_OP_BATCH_ATTENTION:
        work->multiply_adds = batch_attention_products(node, run, result);
        return NULL;
    case HX_OP_GROUP_ATTENTION:
    case HX_OP_MULTI_HEAD_ATTENTION:
        return add_exported_attention(provider, node, run, work);
    default:
        return NULL;
    }
}
