/* The discrete Fourier transform, in doubles. It is fast for a length whose prime factors are small. */
#include <math.h>
#include <string.h>

#include "providers/cpu/tensor/operators.h"

typedef struct complex_number {
    double parts[2];
} complex_number;

enum { REAL, IMAGINARY };

typedef struct transform {
    size_t length, axis;
    complex_number *roots; /* of unity, [length] */
} transform;

static size_t smallest_factor(size_t number) {
    for (size_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

/* Transforms every `stride`-th value, from the transforms of its interleaved parts. It overwrites as many of `spare`.
 */
static void transform_every(const transform *plan, size_t stride, const complex_number *values, complex_number *result,
                            complex_number *spare) {
    size_t length = plan->length / stride, parts = smallest_factor(length), part_length = length / parts;
    if (length == 1) {
        *result = *values;
        return;
    }
    for (size_t part = 0; part < parts; part++)
        transform_every(plan, stride * parts, values + part * stride, spare + part * part_length, result);
    for (size_t k = 0; k < length; k++) {
        complex_number sum = {{0, 0}};
        for (size_t part = 0, turn = 0; part < parts; part++, turn = (turn + k) % length) {
            const double *a = spare[part * part_length + k % part_length].parts, *b = plan->roots[turn * stride].parts;
            sum.parts[REAL] += a[REAL] * b[REAL] - a[IMAGINARY] * b[IMAGINARY];
            sum.parts[IMAGINARY] += a[REAL] * b[IMAGINARY] + a[IMAGINARY] * b[REAL];
        }
        result[k] = sum;
    }
}

/* The real or the imaginary parts of one signal. */
static hx_lane part_of(const hx_lines *lines, const hx_tensor *tensor, size_t axis, size_t line, size_t part) {
    size_t parts = hx_columns(tensor);
    return hx_line_of(&(hx_lines){.inner = lines->inner * parts}, tensor, tensor->shape.dims[axis],
                      line * parts + part);
}

static hx_lane part_lane(complex_number *values, size_t part) {
    return (hx_lane){HX_F64, (uint8_t *)&values->parts[part], sizeof *values};
}

static void transform_line(const hx_lines *lines, size_t line, void *spare) {
    const transform *plan = lines->context;
    const hx_tensor *x = hx_cpu_input(lines->call, 0), *y = hx_cpu_output(lines->call, 0);
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(lines->call);
    size_t length = plan->length;
    complex_number *values = memset(spare, 0, length * sizeof *values), *result = values + length;
    for (size_t part = 0; part < hx_columns(x); part++)
        hx_lane_copy(part_lane(values, part), part_of(lines, x, plan->axis, line, part),
                     HX_MIN(x->shape.dims[plan->axis], length));
    for (size_t k = length / 2 + 1; attributes->fourier.inverse && attributes->fourier.one_sided && k < length; k++)
        values[k] = (complex_number){{values[length - k].parts[REAL], -values[length - k].parts[IMAGINARY]}};
    transform_every(plan, 1, values, result, result + length);
    for (size_t part = 0; part < hx_columns(y); part++) {
        for (size_t k = 0; attributes->fourier.inverse && k < length; k++)
            result[k].parts[part] /= (double)length;
        hx_lane_copy(part_of(lines, y, plan->axis, line, part), part_lane(result, part), y->shape.dims[plan->axis]);
    }
}

hearth_error *hx_cpu_fourier(const hx_cpu_call *call) {
    const hx_shape *shape = &hx_cpu_input(call, 0)->shape;
    size_t axis = hx_place_of(hx_index_at(hx_cpu_input(call, 2), 0), shape->rank);
    size_t length = hx_fourier_length(call->node, call->tensors, shape->dims[axis]);
    transform plan = {length, axis, hx_alloc(length, sizeof *plan.roots)};
    if (!plan.roots)
        return hx_no_memory();
    double step = (hx_tensor_attributes_of(call)->fourier.inverse ? 2 : -2) * acos(-1) / (double)length;
    for (size_t k = 0; k < length; k++)
        plan.roots[k] = (complex_number){{cos(step * (double)k), sin(step * (double)k)}};
    size_t inner = hx_dims_product(shape, axis + 1, shape->rank - 1);
    hx_lines lines = {call, hx_dims_product(shape, 0, axis) * inner, length, inner, &plan};
    hearth_error *error = hx_lines_run(&lines, 3 * length * sizeof *plan.roots / sizeof(double), transform_line);
    hx_free(plan.roots);
    return error;
}
