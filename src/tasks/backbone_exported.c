/* Runs an ONNX encoder as it was exported. Each text has an execution of its own, so no padding is computed, and a
 * graph that scales by a whole tensor's range sees no other text. The executions run in step, and share each product.
 */

#include "exec/together.h"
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

static size_t padded_length(const exported *self, const hx_text_input *text) {
    return HX_MAX(text->count, self->roles->padded_length);
}

static hearth_error *write_inputs(const exported *self, hx_execution *execution, const hx_text_input *text) {
    size_t length = padded_length(self, text);
    for (size_t port = 0; port < execution->graph->input_count; port++) {
        HX_TRY(hx_make_integer_input(execution, port, hx_matrix(1, length)));
        for (size_t i = 0, counted = 0; i < length; i++)
            hx_put_integer(hx_execution_input(execution, port), i, input_value(self, port, text, i, &counted));
    }
    return NULL;
}

static hearth_error *read_rows(const exported *self, const hx_execution *execution, const hx_text_input *text,
                               float *rows) {
    const hx_tensor *output = &execution->run.tensors[execution->graph->outputs[self->roles->output]];
    size_t width = self->encoder->width;
    if ((output->type != HX_F32 && output->type != HX_F16) || hx_columns(output) != width ||
        hx_rows(output) != (self->encoder->output == HX_TOKEN_STATES ? padded_length(self, text) : 1))
        return hx_refuse_encoder_output(output);
    hx_dequantize(output->type, (const uint8_t *)output->data + hx_type_bytes(output->type, text->first_wanted * width),
                  text->wanted * width, rows);
    return NULL;
}

static hearth_error *run_texts(const exported *self, hx_execution *const *executions, const hx_text_input *texts,
                               size_t count, float *rows) {
    for (size_t i = 0; i < count; i++)
        HX_TRY(write_inputs(self, executions[i], &texts[i]));
    HX_TRY(hx_run_together(executions, count));
    for (size_t i = 0; i < count; rows += texts[i++].wanted * self->encoder->width)
        HX_TRY(read_rows(self, executions[i], &texts[i], rows));
    return NULL;
}

/* The execution that ended last begins first. It goes last, where the memory of a group is kept. */
static hearth_error *run(hx_backbone *backbone, const hx_text_input *texts, size_t count, float *rows) {
    const exported *self = (const exported *)backbone;
    hx_execution *executions[HX_MOST_TOGETHER];
    hearth_error *error = NULL;
    size_t first = count;
    while (first && (error = hx_execution_begin(self->executor, &executions[first - 1])) == NULL)
        first--;
    if (!error)
        error = run_texts(self, executions, texts, count, rows);
    while (first < count)
        hx_execution_end(executions[first++]);
    return error;
}

static void destroy(hx_backbone *backbone) {
    hx_free(backbone);
}

hearth_error *hx_exported_backbone_create(const hx_encoder *encoder, const hx_exported_encoder *roles,
                                          hx_executor *executor, size_t step_tokens, hx_backbone **backbone) {
    exported *self = hx_alloc(1, sizeof *self);
    if (!self)
        return hx_no_memory();
    size_t step_texts = HX_MIN(HX_MOST_TOGETHER, hx_divide_up(step_tokens, HX_MAX(roles->padded_length, 1)));
    *self = (exported){{run, destroy, step_tokens, step_texts, encoder->vocabulary}, encoder, roles, executor};
    *backbone = &self->backbone;
    return NULL;
}
