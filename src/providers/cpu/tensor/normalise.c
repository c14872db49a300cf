/* Softmax and layer normalisation. */
#include <math.h>

#include "providers/cpu/tensor/operators.h"

static hx_lane input_line(const hx_lines *lines, size_t line) {
    return hx_line_of(lines, hx_cpu_input(lines->call, 0), lines->length, line);
}

static hx_lane output_line(const hx_lines *lines, size_t line) {
    return hx_line_of(lines, hx_cpu_output(lines->call, 0), lines->length, line);
}

static void softmax_of_doubles(const hx_lines *lines, size_t line, void *spare) {
    double *values = spare, sum = 0;
    bool logarithms = lines->call->node->op == HX_OP_LOG_SOFTMAX;
    hx_lane_copy(hx_dense_lane(HX_F64, values), input_line(lines, line), lines->length);
    double largest = hx_reduce_reals(HX_LARGEST, values, lines->length);
    for (size_t i = 0; i < lines->length; i++) {
        double weight = exp(values[i] - largest);
        values[i] = logarithms ? values[i] - largest : weight;
        sum += weight;
    }
    double log_sum = log(sum);
    for (size_t i = 0; i < lines->length; i++)
        values[i] = logarithms ? values[i] - log_sum : values[i] / sum;
    hx_lane_write(output_line(lines, line), lines->length, HX_F64, values);
}

static void softmax_of_floats(const hx_lines *lines, size_t line, void *spare) {
    float *scores = spare, largest;
    size_t length = lines->length, padded = hx_round_up(length, HX_TILE_POSITIONS);
    hx_lane_copy(hx_dense_lane(HX_F32, scores), input_line(lines, line), length);
    for (size_t i = length; i < padded; i++)
        scores[i] = -INFINITY;
    float sum = lines->call->cpu->kernels.exponentiate(scores, padded, &largest);
    hx_lane result = output_line(lines, line);
    float *shares = hx_lane_room(result, HX_F32, scores);
    lines->call->cpu->kernels.scale(scores, 1 / sum, length, shares);
    hx_lane_write(result, length, HX_F32, shares);
}

hearth_error *hx_cpu_softmax(const hx_cpu_call *call) {
    hx_lines lines = hx_lines_along(call, hx_tensor_attributes_of(call)->axis);
    bool tuned = call->node->op == HX_OP_SOFTMAX && hx_cpu_input(call, 0)->type == HX_F32;
    return hx_lines_run(&lines, hx_round_up(lines.length, HX_TILE_POSITIONS),
                        tuned ? softmax_of_floats : softmax_of_doubles);
}

static void standardise(const hx_lines *lines, size_t line, void *spare) {
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(lines->call);
    double *values = spare;
    size_t length = lines->length;
    hx_lane_copy(hx_dense_lane(HX_F64, values), input_line(lines, line), length);
    double mean = attributes->layer_norm.uncentred ? 0 : hx_reduce_reals(HX_MEAN, values, length);
    for (size_t i = 0; i < length; i++)
        values[i] -= mean;
    double variance = hx_reduce_reals(HX_SUM_OF_SQUARES, values, length) / (double)length;
    double factor = 1 / sqrt(variance + attributes->layer_norm.epsilon);
    for (size_t i = 0; i < length; i++)
        values[i] *= factor;
    hx_lane_write(output_line(lines, line), length, HX_F64, values);
    for (size_t i = 1; i < lines->call->node->output_count; i++)
        ((float *)hx_cpu_output(lines->call, i)->data)[line] = (float)(i == 1 ? mean : factor);
}

static void normalise_floats(const hx_lines *lines, size_t line, __attribute__((unused)) void *spare) {
    const hx_cpu_call *call = lines->call;
    call->cpu->kernels.layer_norm((const float *)hx_cpu_input_data(call, 0) + line * lines->length,
                                  hx_cpu_input_data(call, 1), hx_cpu_input_data(call, 2), lines->length,
                                  hx_tensor_attributes_of(call)->layer_norm.epsilon,
                                  (float *)hx_cpu_output(call, 0)->data + line * lines->length);
}

static bool is_one_line(const hx_tensor *tensor, size_t length) {
    return !tensor || (tensor->type == HX_F32 && hx_rows(tensor) == 1 && hx_columns(tensor) == length);
}

hearth_error *hx_cpu_layer_norm(const hx_cpu_call *call) {
    const hx_tensor *result = hx_cpu_output(call, 0), *bias = hx_node_input(call->node, call->tensors, 2);
    size_t axis = hx_place_of(hx_tensor_attributes_of(call)->layer_norm.axis, result->shape.rank);
    hx_lines lines = {call, hx_dims_product(&result->shape, 0, axis),
                      hx_dims_product(&result->shape, axis, result->shape.rank), .inner = 1};
    if (result->type == HX_F32 && call->node->output_count == 1 &&
        !hx_tensor_attributes_of(call)->layer_norm.uncentred && is_one_line(hx_cpu_input(call, 1), lines.length) &&
        is_one_line(bias, lines.length))
        return hx_lines_run(&lines, 0, normalise_floats);
    HX_TRY(hx_lines_run(&lines, lines.length, standardise));
    hx_combine_tensors(call->cpu, HX_MULTIPLY, result, result, hx_cpu_input(call, 1));
    if (bias)
        hx_combine_tensors(call->cpu, HX_ADD, result, result, bias);
    return NULL;
}
