/* Runs an ONNX encoder as it was exported, on one text at a time: no padding is computed, and a graph that scales by
 * a whole tensor's range sees no other text. */

#include "generate/decoder_inputs.h"
#include "tasks/backbone.h"
#include "tensor/encoding.h"

typedef struct exported {
    hx_backbone backbone;
    const hx_encoder *encoder;
    const hx_exported_encoder *roles;
    hx_executor *executor;
} exported;

static size_t input_value(const exported *self, size_t port, const hx_text_input *text, size_t index, size_t *counted) {
    if (index >= text->count)
        return 0;
    if (port == self->roles->position_ids)
        return hx_next_position(self->encoder, text->tokens[index], counted);
    if (port == self->roles->token_type_ids)
        return (size_t)hx_token_type(self->encoder, text->types[index]);
    return port == self->roles->input_ids ? (size_t)text->tokens[index] : 1;
}

static hearth_error *run_text(const exported *self, hx_execution *execution, const hx_text_input *text, float *rows) {
    size_t length = HX_MAX(text->count, self->roles->padded_length), width = self->encoder->width;
    for (size_t port = 0; port < execution->graph->input_count; port++) {
        HX_TRY(hx_make_integer_input(execution, port, hx_matrix(1, length)));
        for (size_t i = 0, counted = 0; i < length; i++)
            hx_put_integer(hx_execution_input(execution, port), i, input_value(self, port, text, i, &counted));
    }
    HX_TRY(hx_execution_run(execution));
    const hx_tensor *output = &execution->run.tensors[execution->graph->outputs[self->roles->output]];
    if ((output->type != HX_F32 && output->type != HX_F16) || hx_columns(output) != width ||
        hx_rows(output) != (self->encoder->output == HX_TOKEN_STATES ? length : 1))
        return hx_refuse_encoder_output(output);
    hx_dequantize(output->type, (const uint8_t *)output->data + hx_type_bytes(output->type, text->first_wanted * width),
                  text->wanted * width, rows);
    return NULL;
}

static hearth_error *run(hx_backbone *backbone, const hx_text_input *text, __attribute__((unused)) size_t count,
                         float *rows) {
    const exported *self = (const exported *)backbone;
    hx_execution *execution;
    HX_TRY(hx_execution_begin(self->executor, &execution));
    hearth_error *error = run_text(self, execution, text, rows);
    hx_execution_end(execution);
    return error;
}

static void destroy(hx_backbone *backbone) {
    hx_free(backbone);
}

hearth_error *hx_exported_backbone_create(const hx_encoder *encoder, const hx_exported_encoder *roles,
                                          hx_executor *executor, hx_backbone **backbone) {
    exported *self = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    *self = (exported){{run, destroy, .step_texts = 1, encoder->vocabulary}, encoder, roles, executor};
    *backbone = &self->backbone;
    return NULL;
}
