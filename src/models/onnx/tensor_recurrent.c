/* ONNX's layers that carry a state. RNN, GRU and LSTM become one scan for each direction. */
#include "models/onnx/tensor_operators.h"

enum { INPUT, INPUT_WEIGHTS, STATE_WEIGHTS, BIASES, LENGTHS, FIRST_HIDDEN, FIRST_CELL, PEEPHOLES };
enum { HIDDEN, CELL, MOST_STATES, MOST_ACTIVATIONS = 3 };

typedef struct activation {
    const char *name;
    hx_unary function;
    size_t parameter_count;
    float parameters[2];
} activation;

/* One direction of a layer. */
typedef struct layer {
    size_t gate_count, state_count;
    hx_value_id weights[HX_LSTM], biases[HX_LSTM]; /* of the hidden state, by gate */
    hx_value_id peepholes[3];
    const activation *activations;
} layer;

static void split(hx_import *import, hx_value_id x, hx_value_id *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        parts[i] = HX_NO_VALUE;
    if (x != HX_NO_VALUE)
        hx_import_emit_many(import, hx_import_type(import, x), HX_OP_SPLIT, HX_INPUTS(x),
                            HX_TENSOR_ATTRIBUTES(.axis = -1), parts, count);
}

static hx_value_id times(hx_import *import, hx_value_id a, hx_value_id b) {
    return a == HX_NO_VALUE ? a : hx_emit_binary(import, HX_MULTIPLY, a, b);
}

static hx_value_id apply(hx_import *import, const activation *chosen, hx_value_id x) {
    return chosen->parameter_count
               ? hx_emit_unary_with(import, chosen->function, x, chosen->parameters[0], chosen->parameters[1])
               : hx_emit_unary(import, chosen->function, x);
}

static hx_value_id open_gate(hx_import *import, const activation *chosen, hx_value_id sum, hx_value_id addend) {
    sum = hx_import_plus(import, sum, addend);
    if (hx_import_has(import, "clip")) {
        float limit = hx_import_float(import, "clip", 0);
        sum = hx_emit_with_number(import, HX_MINIMUM, hx_emit_with_number(import, HX_MAXIMUM, sum, -limit), limit);
    }
    return apply(import, chosen, sum);
}

static hx_value_id recur(hx_import *import, const layer *cell, size_t gate, hx_value_id hidden) {
    return hx_import_plus(import, HX_EMIT(import, HX_OP_MATMUL, hidden, cell->weights[gate]), cell->biases[gate]);
}

static hx_value_id complement(hx_import *import, hx_value_id gate) {
    return hx_emit_binary(import, HX_SUBTRACT, hx_emit_number(import, 1, gate), gate);
}

static hx_value_id step_gru(hx_import *import, const layer *cell, const hx_value_id *sums, hx_value_id hidden) {
    enum { UPDATE, RESET, CANDIDATE };
    hx_value_id update = open_gate(import, cell->activations, sums[UPDATE], recur(import, cell, UPDATE, hidden));
    hx_value_id reset = open_gate(import, cell->activations, sums[RESET], recur(import, cell, RESET, hidden));
    hx_value_id recalled = hx_import_int(import, "linear_before_reset", 0)
                               ? times(import, reset, recur(import, cell, CANDIDATE, hidden))
                               : recur(import, cell, CANDIDATE, times(import, reset, hidden));
    hx_value_id candidate = open_gate(import, &cell->activations[1], sums[CANDIDATE], recalled);
    return hx_import_plus(import, times(import, complement(import, update), candidate), times(import, update, hidden));
}

static void step_lstm(hx_import *import, const layer *cell, hx_value_id *sums, hx_value_id *states) {
    enum { IN, OUT, FORGET, CANDIDATE };
    const activation *gating = cell->activations;
    for (size_t gate = 0; gate < HX_LSTM; gate++)
        sums[gate] = hx_import_plus(import, sums[gate], recur(import, cell, gate, states[HIDDEN]));
    hx_value_id in = open_gate(import, gating, sums[IN], times(import, cell->peepholes[IN], states[CELL]));
    hx_value_id forget =
        hx_import_int(import, "input_forget", 0)
            ? complement(import, in)
            : open_gate(import, gating, sums[FORGET], times(import, cell->peepholes[FORGET], states[CELL]));
    hx_value_id candidate = open_gate(import, &cell->activations[1], sums[CANDIDATE], HX_NO_VALUE);
    states[CELL] = hx_import_plus(import, times(import, forget, states[CELL]), times(import, in, candidate));
    hx_value_id out = open_gate(import, gating, sums[OUT], times(import, cell->peepholes[OUT], states[CELL]));
    states[HIDDEN] = times(import, out, apply(import, &cell->activations[2], states[CELL]));
}

/* After the states come the input's share of every gate and, with lengths, which rows have not ended. */
static void step(hx_import *import, const void *context, hx_value_id *values) {
    const layer *cell = context;
    hx_value_id sums[HX_LSTM], states[MOST_STATES] = {values[HIDDEN], values[CELL]};
    split(import, values[cell->state_count], sums, cell->gate_count);
    if (cell->gate_count == HX_LSTM)
        step_lstm(import, cell, sums, states);
    else if (cell->gate_count == HX_GRU)
        states[HIDDEN] = step_gru(import, cell, sums, states[HIDDEN]);
    else
        states[HIDDEN] = open_gate(import, cell->activations, sums[0], recur(import, cell, 0, states[HIDDEN]));
    hx_value_id live = hx_import_input(import, LENGTHS) == HX_NO_VALUE ? HX_NO_VALUE : values[cell->state_count + 1];
    for (size_t i = 0; i < HX_MIN(cell->state_count, MOST_STATES); i++)
        values[i] = live == HX_NO_VALUE ? states[i] : hx_emit_where(import, live, states[i], values[i]);
    values[cell->state_count] =
        live == HX_NO_VALUE ? states[HIDDEN]
                            : hx_emit_where(import, live, states[HIDDEN], hx_emit_number(import, 0, states[HIDDEN]));
}

static activation activation_named(hx_import *import, hx_string name) {
    static const activation known[] = {
        {"Sigmoid", HX_LOGISTIC, 0, {0}},
        {"Tanh", HX_HYPERBOLIC_TANGENT, 0, {0}},
        {"Relu", HX_RECTIFY, 0, {0}},
        {"Softsign", HX_SOFTSIGN, 0, {0}},
        {"Softplus", HX_SOFTPLUS, 0, {0}},
        {"HardSigmoid", HX_HARD_SIGMOID, 2, {0.2F, 0.5F}},
        {"LeakyRelu", HX_LEAKY_RELU, 1, {0.01F}},
        {"ThresholdedRelu", HX_THRESHOLD, 1, {1}},
        {"Elu", HX_ELU, 1, {1, 1}},
    };
    for (size_t i = 0; i < HX_COUNT(known); i++)
        if (hx_string_equal_any_case(name, hx_string_of(known[i].name)))
            return known[i];
    hx_import_fail(import, HEARTH_UNSUPPORTED, "Hearth lacks the activation \"%.*s\"; use another", HX_QUOTE(name));
    return known[0];
}

/* Those that have an alpha or a beta take the next of the node's. */
static void read_activations(hx_import *import, size_t per_direction, size_t count, activation *activations) {
    size_t name_count, counts[2], used[2] = {0};
    const hx_string *names = hx_import_strings(import, "activations", &name_count);
    const float *given[] = {hx_import_floats(import, "activation_alpha", &counts[0]),
                            hx_import_floats(import, "activation_beta", &counts[1])};
    if (name_count && name_count < count)
        hx_import_fail(import, HEARTH_DAMAGED, "it needs %zu activations", count);
    for (size_t i = 0; i < count; i++) {
        const char *usual = per_direction > 1 && i % per_direction == 0 ? "Sigmoid" : "Tanh";
        activations[i] = activation_named(import, i < name_count ? names[i] : hx_string_of(usual));
        for (size_t p = 0; p < HX_COUNT(used); p++)
            if (p < activations[i].parameter_count && used[p] < counts[p])
                activations[i].parameters[p] = given[p][used[p]++];
    }
}

static hx_value_id of_direction(hx_import *import, size_t input, int64_t axis, int64_t direction) {
    hx_value_id all = hx_import_input(import, input);
    if (all == HX_NO_VALUE)
        return all;
    return HX_EMIT_ALONG(import, HX_OP_GATHER, axis, all,
                         hx_import_add_constant(import, HX_I64, (hx_shape){0}, &direction));
}

static hx_value_id weights_of(hx_import *import, size_t input, int64_t direction) {
    return HX_EMIT(import, HX_OP_TRANSPOSE, of_direction(import, input, 0, direction));
}

/* Gives the last states, and then the hidden states of all steps. Directions lie along the states' time axis. */
static void scan_direction(hx_import *import, layer cell, int64_t direction, hx_scan_axis time, hx_value_id *values) {
    hx_value_id x = import->inputs[INPUT], biases[2], lengths = hx_import_input(import, LENGTHS);
    split(import, of_direction(import, BIASES, 0, direction), biases, 2);
    split(import, biases[1], cell.biases, cell.gate_count);
    split(import, weights_of(import, STATE_WEIGHTS, direction), cell.weights, cell.gate_count);
    split(import, of_direction(import, PEEPHOLES, 0, direction), cell.peepholes, HX_COUNT(cell.peepholes));
    hx_value_id shape = HX_EMIT(import, HX_OP_CONCAT, hx_emit_size(import, x, 1 - time.axis),
                                hx_emit_size(import, import->inputs[STATE_WEIGHTS], -1));
    size_t count = 0;
    for (; count < cell.state_count; count++) {
        hx_value_id first = of_direction(import, FIRST_HIDDEN + count, time.axis, direction);
        values[count] =
            first != HX_NO_VALUE ? first : HX_EMIT(import, HX_OP_EXPAND, hx_emit_number(import, 0, x), shape);
    }
    values[count++] = hx_import_plus(
        import, HX_EMIT(import, HX_OP_MATMUL, x, weights_of(import, INPUT_WEIGHTS, direction)), biases[0]);
    if (lengths != HX_NO_VALUE) {
        hx_value_id steps =
            hx_emit_along(import, hx_emit_count_up(import, hx_emit_size(import, x, time.axis)), time.axis, x);
        lengths = hx_emit_along(import, hx_emit_cast(import, lengths, HX_I64), 1 - time.axis, x);
        values[count++] = hx_emit_binary(import, HX_LESS, steps, lengths);
    }
    hx_emit_scan(import, values, cell.state_count, count, time, step, &cell);
}

void hx_onnx_recurrent(hx_import *import) {
    enum { FORWARD, REVERSE, BOTH };
    size_t way = hx_import_choice(import, "direction", (const char *[]){"forward", "reverse", "bidirectional", NULL});
    layer cell = {(size_t)import->variant, .state_count = import->variant == HX_LSTM ? 2 : 1};
    size_t directions = way == BOTH ? 2 : 1, per_direction = HX_MAX(cell.gate_count - 1, 1);
    int64_t time_axis = hx_import_int(import, "layout", 0) != 0;
    activation activations[2 * MOST_ACTIVATIONS];
    read_activations(import, per_direction, directions * per_direction, activations);
    for (size_t direction = 0; direction < directions; direction++) {
        hx_value_id values[MOST_STATES + 2];
        cell.activations = activations + direction * per_direction;
        scan_direction(import, cell, (int64_t)direction, (hx_scan_axis){time_axis, way == REVERSE || direction},
                       values);
        for (size_t i = 0; i < import->output_count; i++) {
            int64_t axis = i ? time_axis : time_axis + 1;
            hx_value_id own =
                HX_EMIT(import, HX_OP_UNSQUEEZE, values[i ? i - 1 : cell.state_count], hx_emit_int(import, axis));
            import->outputs[i] = direction ? HX_EMIT_ALONG(import, HX_OP_CONCAT, axis, import->outputs[i], own) : own;
        }
    }
}

void hx_onnx_causal_conv(hx_import *import) {
    hx_value_id x = import->inputs[0], weights = import->inputs[1], past = hx_import_input(import, 3);
    hx_value_id width = hx_emit_size(import, weights, 2), time = hx_emit_int(import, 2);
    hx_value_id margins =
        HX_EMIT(import, HX_OP_CONCAT, hx_emit_with_number(import, HX_SUBTRACT, width, 1), hx_emit_int(import, 0));
    hx_value_id whole = past == HX_NO_VALUE ? HX_EMIT(import, HX_OP_PAD, x, margins, HX_NO_VALUE, time)
                                            : HX_EMIT_ALONG(import, HX_OP_CONCAT, 2, past, x);
    hx_value_id products = times(import, hx_emit_windows(import, whole, 2, width, hx_emit_int(import, 1)), weights);
    hx_value_id y = hx_emit_reduce(import, HX_SUM, products, hx_emit_int(import, -1), false);
    if (hx_import_input(import, 2) != HX_NO_VALUE)
        y = hx_import_plus(import, y, hx_emit_along(import, import->inputs[2], 1, y));
    if (hx_import_choice(import, "activation", (const char *[]){"none", "silu", "swish", NULL}))
        y = times(import, y, hx_emit_unary(import, HX_LOGISTIC, y));
    hx_value_id present =
        HX_EMIT(import, HX_OP_SLICE, whole, hx_emit_size(import, x, 2), hx_emit_int(import, INT64_MAX), time);
    hx_import_give(import, HX_INPUTS(y, present));
}
