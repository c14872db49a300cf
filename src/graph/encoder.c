#include "graph/encoder.h"

void hx_add_encoder_inputs(hx_graph *graph, hx_value_id inputs[HX_ENCODER_INPUT_COUNT]) {
    static const char *const names[HX_ENCODER_INPUT_COUNT] = {"input_ids", "positions", "token_type_ids", "offsets",
                                                              "wanted_rows"};
    for (size_t i = 0; i < HX_ENCODER_INPUT_COUNT; i++)
        inputs[i] = hx_graph_add_input(graph, names[i], HX_I32);
}
