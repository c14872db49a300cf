/* Gets a convolution's operands into the kernels' forms, and chooses how to run it. */
#include "providers/cpu/spatial/spatial.h"
#include "tensor/stored_matrix.h"

enum { ALIGNMENT = 64, SIGN_OFFSET = 128 };

/* As the zero of unsigned codes. */
static uint8_t zero_at(const hx_cpu_call *call, size_t codes, size_t zeros, size_t index) {
    const hx_tensor *given = hx_node_input(call->node, call->tensors, zeros);
    uint8_t zero = given ? ((const uint8_t *)given->data)[index % hx_shape_count(&given->shape)] : 0;
    return hx_cpu_input(call, codes)->type == HX_I8 ? zero ^ SIGN_OFFSET : zero;
}

/* A weight that the graph computes is packed at each run. */
static void pack_weight(const hx_conv *conv, uint8_t *panels) {
    const hx_tensor *weight = hx_cpu_input(conv->call, HX_CONV_WEIGHT);
    hx_stored_matrix stored = {weight->data, weight->type, .taps = conv->geometry.taps};
    hx_shape shape = hx_matrix(conv->geometry.outputs, conv->columns);
    for (size_t first = 0; first < shape.dims[0]; first += HX_PANEL_ROWS, panels += conv->panel_bytes) {
        size_t count = HX_MIN(HX_PANEL_ROWS, shape.dims[0] - first);
        const void *rows = hx_stored_rows(&stored, shape, first, count, hx_cpu_thread_scratch(conv->call->cpu, 0));
        hx_pack_panel(weight->type, rows, count, conv->columns, panels);
    }
}

static size_t coding_bytes(const hx_conv *conv) {
    const hx_tensor *x = hx_cpu_input(conv->call, HX_CONV_INPUT);
    size_t lanes = x->type == HX_F32 ? 0 : hx_round_up(conv->geometry.outputs, HX_PANEL_ROWS);
    return lanes * (sizeof(float) + sizeof(int16_t)) + (x->type == HX_I8 ? hx_tensor_bytes(x) : 0);
}

static void prepare_codes(hx_conv *conv, float *scales) {
    const hx_tensor *x = hx_cpu_input(conv->call, HX_CONV_INPUT);
    size_t lanes = hx_round_up(conv->geometry.outputs, HX_PANEL_ROWS);
    int16_t *zeros = (int16_t *)(scales + lanes);
    for (size_t i = 0; i < lanes; i++) {
        scales[i] = 1;
        zeros[i] = (int16_t)(zero_at(conv->call, HX_CONV_WEIGHT, HX_CONV_WEIGHT_ZERO, i) - SIGN_OFFSET);
    }
    conv->unit_scales = scales;
    conv->weight_zeros = zeros;
    conv->input_zero = zero_at(conv->call, HX_CONV_INPUT, HX_CONV_INPUT_ZERO, 0);
    if (x->type != HX_I8)
        return;
    const uint8_t *restrict codes = x->data;
    uint8_t *restrict flipped = (uint8_t *)(zeros + lanes);
    for (size_t i = 0, count = hx_tensor_bytes(x); i < count; i++)
        flipped[i] = codes[i] ^ SIGN_OFFSET;
    conv->input = (const uint8_t *)(zeros + lanes);
}

typedef struct method {
    size_t (*scratch)(const hx_conv *conv);
    void (*run)(const hx_conv *conv);
} method;

static method choose_method(const hx_conv *conv) {
    const hx_cpu_call *call = conv->call;
    const hx_geometry *geometry = &conv->geometry;
    bool is_float = hx_cpu_input(call, HX_CONV_INPUT)->type == HX_F32;
    if (is_float && geometry->groups > 1 && geometry->groups == geometry->channels &&
        geometry->groups == geometry->outputs && !hx_node_input(call->node, call->tensors, HX_CONV_RESIDUAL))
        return (method){hx_depthwise_scratch, hx_run_depthwise};
    if (is_float && hx_suits_winograd(conv))
        return (method){hx_winograd_scratch, hx_run_winograd};
    return (method){hx_conv_product_scratch, hx_run_conv_product};
}

static hearth_error *convolve(const hx_cpu_call *call) {
    hx_cpu *cpu = call->cpu;
    const hx_tensor *x = hx_cpu_input(call, HX_CONV_INPUT), *weight = hx_cpu_input(call, HX_CONV_WEIGHT);
    const hx_conv_finish *finish = &call->node->attributes.spatial.finish;
    hx_conv conv = {.call = call,
                    .input = x->data,
                    .finish = {hx_cpu_input_data(call, HX_CONV_SCALE), hx_cpu_input_data(call, HX_CONV_BIAS),
                               finish->gate_slope, finish->gate_offset, finish->lowest, finish->highest}};
    const hx_geometry *geometry = &conv.geometry;
    hx_geometry_of(call->node, call->tensors, &conv.geometry);
    conv.columns = geometry->taps * (geometry->channels / geometry->groups);
    conv.panel_bytes = hx_panel_bytes(weight->type, conv.columns);

    const hx_tensor *residual = hx_node_input(call->node, call->tensors, HX_CONV_RESIDUAL);
    conv.gives_codes = finish->coding.scale != 0;
    conv.repeats_residual = residual && hx_rows(residual) != hx_rows(hx_cpu_output(call, 0));

    method chosen = choose_method(&conv);
    size_t panels = hx_panel_count(geometry->outputs);
    size_t packed_bytes = weight->data ? hx_round_up(panels * conv.panel_bytes, ALIGNMENT) : 0;
    size_t thread_bytes = chosen.scratch(&conv);
    HX_TRY(hx_cpu_reserve_scratch(call, packed_bytes + coding_bytes(&conv),
                                  HX_MAX(thread_bytes, weight->data ? conv.panel_bytes : 0)));
    if (weight->data)
        pack_weight(&conv, cpu->scratch);
    conv.panels = weight->data ? cpu->scratch : hx_cpu_panels(cpu, call->node->inputs[HX_CONV_WEIGHT]);
    if (x->type != HX_F32)
        prepare_codes(&conv, (float *)(cpu->scratch + packed_bytes));
    chosen.run(&conv);
    return NULL;
}

hearth_error *hx_cpu_conv(const hx_cpu_call *call) {
    return hx_cpu_with_scratch(call, convolve);
}
