#include "graph/decoder.h"

void hx_add_decoder_inputs(hx_graph *graph, hx_value_id inputs[HX_DECODER_INPUT_COUNT]) {
    static const char *const names[HX_DECODER_INPUT_COUNT] = {"input_ids",  "positions",   "sequences", "lengths",
                                                              "page_table", "wanted_rows", "adapters",  "states"};
    for (size_t i = 0; i < HX_DECODER_INPUT_COUNT; i++)
        inputs[i] = hx_graph_add_input(graph, names[i], HX_I32);
}
