/* The inputs of an exported decoder that follow from its tokens and its past. */
#ifndef HX_GENERATE_DECODER_INPUTS_H
#define HX_GENERATE_DECODER_INPUTS_H

#include "exec/executor.h"
#include "graph/exported_decoder.h"

static inline hx_tensor *hx_execution_input(const hx_execution *execution, size_t port) {
    return &execution->run.tensors[execution->graph->inputs[port]];
}

/* Makes an input of the type that the graph declares, for hx_put_integer to fill. */
hearth_error *hx_make_integer_input(hx_execution *execution, size_t port, hx_shape shape);
void hx_put_integer(const hx_tensor *tensor, size_t index, size_t value);

/* Makes input_ids for one sequence. */
hearth_error *hx_set_decoder_tokens(hx_execution *execution, const hx_exported_decoder *decoder, const int32_t *tokens,
                                    size_t count);
/* Makes each input that has no data: an empty past, a full mask, and positions that follow the past. The logits of the
 * last `kept_rows` tokens are asked for. input_ids is set, and so are all the pasts or none. */
hearth_error *hx_complete_decoder_inputs(hx_execution *execution, const hx_exported_decoder *decoder, size_t kept_rows);

#endif
