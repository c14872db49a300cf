/* Operators on rows of numbers. */
#include "providers/cpu/ml/ml.h"

static double norm_of(const hx_tensor *x, size_t start, size_t end, hx_row_norm norm) {
    double total = 0;
    for (size_t i = start; i < end; i++) {
        double size = fabs(hx_feature_at(x, i));
        if (norm == HX_ROW_MAX)
            total = size > total ? size : total;
        else
            total += norm == HX_ROW_L1 ? size : size * size;
    }
    return norm == HX_ROW_L2 ? sqrt(total) : total;
}

static void normalize_rows(const hx_cpu_call *call, size_t first_row, size_t end_row,
                           __attribute__((unused)) void *scratch) {
    const hx_tensor x = *hx_cpu_input(call, 0);
    float *y = hx_cpu_output(call, 0)->data;
    size_t width = hx_columns(&x);
    for (size_t start = first_row * width; start < end_row * width; start += width) {
        double norm = norm_of(&x, start, start + width, call->node->attributes.ml.norm);
        for (size_t i = start; i < start + width; i++)
            y[i] = (float)(hx_feature_at(&x, i) / (norm == 0 ? 1 : norm));
    }
}

hearth_error *hx_cpu_normalize_rows(const hx_cpu_call *call) {
    return hx_cpu_work_on_rows(call, (hx_row_work){normalize_rows, 2 * hx_columns(hx_cpu_input(call, 0)), 0});
}

static void distance_rows(const hx_cpu_call *call, size_t first_row, size_t end_row,
                          __attribute__((unused)) void *scratch) {
    const hx_tensor a = *hx_cpu_input(call, 0), b = *hx_cpu_input(call, 1), y = *hx_cpu_output(call, 0);
    size_t width = hx_columns(&a), others = hx_rows(&b);
    for (size_t row = first_row; row < end_row; row++)
        for (size_t other = 0; other < others; other++) {
            double sum = 0;
            for (size_t i = 0; i < width; i++) {
                double difference = hx_feature_at(&a, row * width + i) - hx_feature_at(&b, other * width + i);
                sum += difference * difference;
            }
            hx_set_float(&y, row * others + other, call->node->attributes.ml.squared ? sum : sqrt(sum));
        }
}

hearth_error *hx_cpu_distances(const hx_cpu_call *call) {
    return hx_cpu_work_on_rows(call, (hx_row_work){distance_rows, hx_shape_count(&hx_cpu_input(call, 1)->shape), 0});
}

hearth_error *hx_cpu_join_features(const hx_cpu_call *call) {
    const hx_tensor *output = hx_cpu_output(call, 0);
    float *y = output->data;
    for (size_t row = 0; row < hx_rows(output); row++)
        for (size_t input = 0; input < call->node->input_count; input++) {
            const hx_tensor *x = hx_cpu_input(call, input);
            size_t given = hx_columns(x), wanted = (size_t)call->node->attributes.ml.widths[input];
            for (size_t i = 0; i < wanted; i++)
                *y++ = i < given ? (float)hx_feature_at(x, row * given + i) : 0;
        }
    return NULL;
}
