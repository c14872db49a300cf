#include "generate/decoder_inputs.h"

void hx_put_integer(const hx_tensor *tensor, size_t index, size_t value) {
    if (tensor->type == HX_I64)
        ((int64_t *)tensor->data)[index] = (int64_t)value;
    else if (tensor->type == HX_I32)
        ((int32_t *)tensor->data)[index] = (int32_t)value;
    else if (tensor->type == HX_F32)
        ((float *)tensor->data)[index] = (float)value;
    else
        ((uint8_t *)tensor->data)[index] = value != 0;
}

hearth_error *hx_make_integer_input(hx_execution *execution, size_t port, hx_shape shape) {
    hx_value_id value = execution->graph->inputs[port];
    const hx_value *declared = &execution->graph->values[value];
    hx_type type = declared->tensor.type;
    if (hx_shape_count(&shape) && type != HX_I64 && type != HX_I32 && type != HX_F32 && type != HX_BOOL)
        return hx_error(HEARTH_UNSUPPORTED, "the model takes %s as %s; export it with integers there", declared->name,
                        hx_type_name(type));
    return hx_execution_make(execution, value, type, shape);
}

hearth_error *hx_set_decoder_tokens(hx_execution *execution, const hx_exported_decoder *decoder, const int32_t *tokens,
                                    size_t count) {
    HX_TRY(hx_make_integer_input(execution, decoder->input_ids, hx_matrix(1, count)));
    for (size_t i = 0; i < count; i++)
        hx_put_integer(hx_execution_input(execution, decoder->input_ids), i, (size_t)tokens[i]);
    return NULL;
}

/* Each row counts from `first` by `step`. */
static hearth_error *complete(hx_execution *execution, size_t port, hx_shape shape, size_t first, size_t step) {
    if (port == HX_NO_PORT || hx_execution_input(execution, port)->data)
        return NULL;
    HX_TRY(hx_make_integer_input(execution, port, shape));
    const hx_tensor *input = hx_execution_input(execution, port);
    for (size_t i = 0, count = hx_shape_count(&shape), columns = hx_columns(input); i < count; i++)
        hx_put_integer(input, i, first + i % columns * step);
    return NULL;
}

hearth_error *hx_complete_decoder_inputs(hx_execution *execution, const hx_exported_decoder *decoder,
                                         size_t kept_rows) {
    const hx_tensor *ids = hx_execution_input(execution, decoder->input_ids);
    size_t batch = hx_rows(ids), tokens = hx_columns(ids), past = 0;
    for (size_t i = 0; i < decoder->past_count; i++) {
        const hx_past_pair *pair = &decoder->pasts[i];
        const hx_shape *given = &hx_execution_input(execution, pair->past)->shape;
        hx_shape empty = pair->empty;
        empty.dims[pair->batch_axis] = batch;
        HX_TRY(complete(execution, pair->past, empty, 0, 0));
        past = pair->length_axis < given->rank ? given->dims[pair->length_axis] : 0;
    }
    HX_TRY(complete(execution, decoder->attention_mask, hx_matrix(batch, past + tokens), 1, 0));
    HX_TRY(complete(execution, decoder->position_ids, hx_matrix(batch, tokens), past, 1));
    HX_TRY(complete(execution, decoder->use_cache_branch, hx_vector(1), past > 0, 0));
    return complete(execution, decoder->logits_to_keep, (hx_shape){0}, kept_rows, 0);
}
