/* Reductions and running sums. Floats are added up as doubles. */
#include <math.h>

#include "providers/cpu/tensor/operators.h"

enum { PARTIAL_SUMS = 8 };

/* Several partial sums keep the adder busy. */
static inline __attribute__((always_inline)) double sum_of(double (*term)(double), const double *values, size_t count) {
    double sums[PARTIAL_SUMS] = {0}, sum = 0;
    size_t whole = count - count % PARTIAL_SUMS;
    for (size_t start = 0; start < whole; start += PARTIAL_SUMS)
        for (size_t i = 0; i < PARTIAL_SUMS; i++)
            sums[i] += term(values[start + i]);
    for (size_t i = 0; whole && i < PARTIAL_SUMS; i++)
        sum += sums[i];
    for (size_t i = whole; i < count; i++)
        sum += term(values[i]);
    return sum;
}

static double itself(double x) {
    return x;
}

static double square(double x) {
    return x * x;
}

/* `direction` is 1 for the largest and -1 for the smallest. A NaN wins. */
static double extreme(const double *values, size_t count, double direction) {
    double best = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            return values[i];
        best = HX_MAX(direction * values[i], best);
    }
    return direction * best;
}

static double log_sum_exp(const double *values, size_t count) {
    double largest = extreme(values, count, 1), sum = 0;
    if (!isfinite(largest))
        return largest;
    for (size_t i = 0; i < count; i++)
        sum += exp(values[i] - largest);
    return largest + log(sum);
}

static double product_of(const double *values, size_t count) {
    double product = 1;
    for (size_t i = 0; i < count; i++)
        product *= values[i];
    return product;
}

double hx_reduce_reals(hx_reduction function, const double *values, size_t count) {
    switch (function) {
    case HX_SUM:
        return sum_of(itself, values, count);
    case HX_MEAN:
        return hx_reduce_reals(HX_SUM, values, count) / (double)count;
    case HX_PRODUCT:
        return product_of(values, count);
    case HX_SMALLEST:
        return extreme(values, count, -1);
    case HX_LARGEST:
        return extreme(values, count, 1);
    case HX_SUM_OF_SQUARES:
        return sum_of(square, values, count);
    case HX_L1_NORM:
        return sum_of(fabs, values, count);
    case HX_L2_NORM:
        return sqrt(hx_reduce_reals(HX_SUM_OF_SQUARES, values, count));
    case HX_LOG_SUM:
        return log(hx_reduce_reals(HX_SUM, values, count));
    default:
        return log_sum_exp(values, count);
    }
}

/* For at least one value. `sign` is the sign bit, or 0 if there is none. */
static uint64_t reduce_integers(hx_reduction function, const uint64_t *values, size_t count, uint64_t sign) {
    bool compares = function == HX_SMALLEST || function == HX_LARGEST;
    uint64_t total = compares ? values[0] : function == HX_PRODUCT;
    for (size_t i = 0; i < count; i++) {
        uint64_t x = values[i];
        if (compares)
            total = ((x ^ sign) > (total ^ sign)) == (function == HX_LARGEST) ? x : total;
        else if (function == HX_PRODUCT)
            total *= x;
        else
            total += function == HX_SUM_OF_SQUARES ? x * x : function == HX_L1_NORM && (x & sign) ? 0 - x : x;
    }
    if (function == HX_MEAN)
        return sign ? (uint64_t)((int64_t)total / (int64_t)count) : total / count;
    return total;
}

static void reduce_line(const hx_lines *lines, size_t line, void *spare) {
    hx_reduction function = hx_tensor_attributes_of(lines->call)->reduce.function;
    hx_lane values = hx_line_of(lines, lines->context, lines->length, line);
    hx_lane result = hx_elements(hx_cpu_output(lines->call, 0), line);
    if (!hx_type_is_real(values.type) && function < HX_L2_NORM && lines->length) {
        uint64_t total = reduce_integers(function, hx_lane_read(values, lines->length, HX_I64, spare), lines->length,
                                         values.type == HX_U64 ? 0 : (uint64_t)1 << 63);
        hx_lane_write(result, 1, HX_I64, &total);
        return;
    }
    /* Of no integers, the infinities saturate to the type's own extremes. */
    double total = hx_reduce_reals(function, hx_lane_read(values, lines->length, HX_F64, spare), lines->length);
    if (result.type == HX_BOOL)
        total = total > 0;
    hx_lane_write(result, 1, HX_F64, &total);
}

/* Finds the lines in `shape`. False if a dimension that stays lies between the reduced ones. */
static bool find_lines(const hx_shape *shape, const hx_axes *axes, hx_lines *lines) {
    bool adjacent = true;
    for (size_t i = 0; i < shape->rank; i++) {
        if (axes->has[i]) {
            adjacent &= lines->inner == 1 || shape->dims[i] == 1;
            lines->length *= shape->dims[i];
        } else if (lines->length != 1) {
            lines->inner *= shape->dims[i];
        }
    }
    return adjacent;
}

hearth_error *hx_cpu_reduce(const hx_cpu_call *call) {
    hx_tensor x = *hx_cpu_input(call, 0);
    hx_axes axes;
    hx_reduced_axes(call->node, call->tensors, &axes);
    hx_lines lines = {call, hx_shape_count(&hx_cpu_output(call, 0)->shape), .length = 1, .inner = 1, .context = &x};
    if (find_lines(&x.shape, &axes, &lines))
        return hx_lines_run(&lines, lines.length, reduce_line);

    size_t order[HX_MAX_RANK];
    for (size_t i = 0, kept = 0, reduced = x.shape.rank - axes.count; i < x.shape.rank; i++)
        order[axes.has[i] ? reduced++ : kept++] = i;
    x.data = hx_alloc(hx_tensor_bytes(&x), 1);
    if (!x.data)
        return hx_no_memory();
    hx_copy_permuted(call->cpu, x.data, hx_cpu_input(call, 0), order);
    lines.inner = 1;
    hearth_error *error = hx_lines_run(&lines, lines.length, reduce_line);
    hx_free(x.data);
    return error;
}

static hx_lane line_in_order(const hx_lines *lines, const hx_tensor *tensor, size_t line) {
    hx_lane lane = hx_line_of(lines, tensor, lines->length, line);
    if (hx_tensor_attributes_of(lines->call)->running_sum.reversed) {
        lane = hx_lane_from(lane, lines->length - 1);
        lane.step = -lane.step;
    }
    return lane;
}

/* The sums follow a zero and the products a one, so those that exclude their own element start one place earlier. */
static void sum_line(const hx_lines *lines, size_t line, void *spare) {
    hx_lane values = line_in_order(lines, hx_cpu_input(lines->call, 0), line);
    hx_lane sums = hx_dense_lane(hx_type_is_real(values.type) ? HX_F64 : HX_I64, spare);
    double *reals = spare;
    uint64_t *integers = spare;
    bool multiplies = hx_tensor_attributes_of(lines->call)->running_sum.multiplies;
    hx_lane_copy(hx_lane_from(sums, 1), values, lines->length);
    if (sums.type == HX_F64) {
        reals[0] = multiplies;
        for (size_t i = 0; i < lines->length; i++)
            reals[i + 1] = multiplies ? reals[i + 1] * reals[i] : reals[i + 1] + reals[i];
    } else {
        integers[0] = multiplies;
        for (size_t i = 0; i < lines->length; i++)
            integers[i + 1] = multiplies ? integers[i + 1] * integers[i] : integers[i + 1] + integers[i];
    }
    hx_lane_copy(line_in_order(lines, hx_cpu_output(lines->call, 0), line),
                 hx_lane_from(sums, !hx_tensor_attributes_of(lines->call)->running_sum.exclusive), lines->length);
}

hearth_error *hx_cpu_running_sum(const hx_cpu_call *call) {
    hx_lines lines = hx_lines_along(call, hx_index_at(hx_cpu_input(call, 1), 0));
    return hx_lines_run(&lines, lines.length + 1, sum_line);
}
