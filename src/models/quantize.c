#include "models/quantize.h"

#include "base/options.h"

hx_type hx_quantize_type(const hearth_options *options) {
    if (hx_option_is(options, HX_OPTION_QUANTIZE, "Q4_0"))
        return HX_Q4_0;
    return hx_option_is(options, HX_OPTION_QUANTIZE, "Q8_0") ? HX_Q8_0 : HX_NO_TYPE;
}

bool hx_quantize_weights(hx_graph *graph, hx_type type, size_t vocabulary) {
    bool any = false;
    for (size_t i = 0; type != HX_NO_TYPE && i < graph->value_count; i++) {
        hx_tensor *weight = &graph->values[i].tensor;
        if (graph->values[i].kind != HX_VALUE_WEIGHT || graph->values[i].stored->taps ||
            !hx_type_is_float(weight->type) || hx_columns(weight) % hx_type_info_of(type)->block_values)
            continue;
        weight->type = hx_rows(weight) == vocabulary ? HX_Q8_0 : type;
        any = true;
    }
    return any;
}

void hx_notice_nothing_quantized(const hearth_options *options) {
    if (hx_quantize_type(options) != HX_NO_TYPE)
        hx_notice(options,
                  "`quantize` changes nothing: it applies only to float weights whose rows are a multiple of 32 long");
}
