/* The discrete Fourier transform, in doubles. A length with a large prime factor is done as a convolution of a padded
 * length, by Bluestein's algorithm. */
#include <math.h>
#include <string.h>

#include "providers/cpu/tensor/operators.h"

typedef struct complex_number {
    double parts[2];
} complex_number;

enum { REAL, IMAGINARY };
enum { LARGEST_FACTOR = 256, LINE_ARRAYS = 3 /* the values, the result and a spare */ };

typedef struct transform {
    size_t length, padded, axis;
    complex_number *roots;          /* of unity, [padded] */
    complex_number *chirp, *filter; /* [length] and [padded], if these differ */
} transform;

static complex_number times(complex_number left, complex_number right) {
    const double *a = left.parts, *b = right.parts;
    return (complex_number){
        {a[REAL] * b[REAL] - a[IMAGINARY] * b[IMAGINARY], a[REAL] * b[IMAGINARY] + a[IMAGINARY] * b[REAL]}};
}

static complex_number conjugate(complex_number value) {
    return (complex_number){{value.parts[REAL], -value.parts[IMAGINARY]}};
}

static complex_number at_angle(double angle) {
    return (complex_number){{cos(angle), sin(angle)}};
}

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
    size_t length = plan->padded / stride;
    if (length <= 1) {
        *result = *values;
        return;
    }
    size_t parts = smallest_factor(length), part_length = length / parts;
    for (size_t part = 0; part < parts; part++)
        transform_every(plan, stride * parts, values + part * stride, spare + part * part_length, result);
    for (size_t k = 0; k < length; k++) {
        complex_number sum = {{0, 0}};
        for (size_t part = 0, turn = 0; part < parts; part++, turn = (turn + k) % length) {
            complex_number term = times(spare[part * part_length + k % part_length], plan->roots[turn * stride]);
            sum.parts[REAL] += term.parts[REAL];
            sum.parts[IMAGINARY] += term.parts[IMAGINARY];
        }
        result[k] = sum;
    }
}

static size_t padded_length(size_t length) {
    size_t rest = length, padded = 1;
    for (size_t factor = 2; factor <= HX_MIN(rest, LARGEST_FACTOR); factor++)
        while (rest % factor == 0)
            rest /= factor;
    if (rest == 1)
        return length;
    while (padded / 2 < length && padded <= SIZE_MAX / 2)
        padded *= 2;
    return padded;
}

/* Uses the five arrays of the padded length that start at the roots. `step` is the angle of the length's first root. */
static void prepare_convolution(transform *plan, double step) {
    size_t padded = plan->padded;
    complex_number *mirrored = plan->roots + 3 * padded;
    plan->chirp = plan->roots + padded;
    plan->filter = plan->chirp + padded;
    for (size_t k = 0, square = 0; k < plan->length; square = (square + 2 * k + 1) % (2 * plan->length), k++) {
        plan->chirp[k] = at_angle(step / 2 * (double)square);
        mirrored[k] = mirrored[k ? padded - k : 0] =
            times(conjugate(plan->chirp[k]), (complex_number){{1 / (double)padded, 0}});
    }
    transform_every(plan, 1, mirrored, plan->filter, mirrored + padded);
}

/* As transform_every, but it overwrites the values too. A second transform undoes the first, in reverse order. */
static void convolve(const transform *plan, complex_number *values, complex_number *result, complex_number *spare) {
    for (size_t k = 0; k < plan->length; k++)
        values[k] = times(values[k], plan->chirp[k]);
    transform_every(plan, 1, values, result, spare);
    for (size_t k = 0; k < plan->padded; k++)
        result[k] = times(result[k], plan->filter[k]);
    transform_every(plan, 1, result, values, spare);
    for (size_t k = 0; k < plan->length; k++)
        result[k] = times(values[k ? plan->padded - k : 0], plan->chirp[k]);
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
    size_t length = plan->length, padded = plan->padded;
    complex_number *values = memset(spare, 0, padded * sizeof *values), *result = values + padded;
    for (size_t part = 0; part < hx_columns(x); part++)
        hx_lane_copy(part_lane(values, part), part_of(lines, x, plan->axis, line, part),
                     HX_MIN(x->shape.dims[plan->axis], length));
    for (size_t k = length / 2 + 1; attributes->fourier.inverse && attributes->fourier.one_sided && k < length; k++)
        values[k] = conjugate(values[length - k]);
    if (plan->chirp)
        convolve(plan, values, result, result + padded);
    else
        transform_every(plan, 1, values, result, result + padded);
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
    size_t padded = padded_length(length), arrays = padded == length ? 1 : 5;
    HX_TRY(hx_cpu_check_room(call, padded, (arrays + LINE_ARRAYS) * sizeof(complex_number)));
    transform plan = {length, padded, axis, .roots = hx_alloc(padded, arrays * sizeof *plan.roots)};
    if (!plan.roots)
        return hx_no_memory();
    double circle = (hx_tensor_attributes_of(call)->fourier.inverse ? 2 : -2) * acos(-1);
    for (size_t k = 0; k < padded; k++)
        plan.roots[k] = at_angle(circle / (double)padded * (double)k);
    if (padded != length)
        prepare_convolution(&plan, circle / (double)length);
    size_t inner = hx_dims_product(shape, axis + 1, shape->rank - 1);
    hx_lines lines = {call, hx_dims_product(shape, 0, axis) * inner, length, inner, &plan};
    hearth_error *error =
        hx_lines_run(&lines, LINE_ARRAYS * padded * sizeof *plan.roots / sizeof(double), transform_line);
    hx_free(plan.roots);
    return error;
}
