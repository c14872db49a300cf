/* Random expressions of lazy arrays, against plain loops. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "hearth_array.h"
#include "support/test.h"

enum { RANK = 3, LARGEST_SIZE = 5, TERMS = 24, EXPRESSIONS = 4000 };
enum { MOST_ADDED = 2, LONGEST = LARGEST_SIZE + MOST_ADDED, MOST_ELEMENTS = LONGEST * LONGEST * LONGEST };

/* An array and what it should hold. Its shape is the last `rank` of `dims`, and the others are 1. */
typedef struct term {
    hearth_array *array;
    size_t rank;
    int64_t dims[RANK];
    float values[MOST_ELEMENTS];
} term;

typedef struct place {
    int64_t at[RANK];
} place;

/* Choices and data have separate seeds, so that an expression can be made again on other data. */
typedef struct maker {
    hearth_array_context *context;
    uint64_t choices, data;
    term terms[TERMS];
    size_t count;
} maker;

static int64_t choose(maker *make, int64_t limit) {
    return (int64_t)random_below(&make->choices, (size_t)limit);
}

static int64_t size_of(const term *x) {
    return x->dims[0] * x->dims[1] * x->dims[2];
}

static place place_of(const term *x, int64_t index) {
    return (place){{index / x->dims[2] / x->dims[1], index / x->dims[2] % x->dims[1], index % x->dims[2]}};
}

/* Broadcasts. */
static float value_at(const term *x, place where) {
    int64_t index = 0;
    for (size_t i = 0; i < RANK; i++)
        index = index * x->dims[i] + where.at[i] % x->dims[i];
    return x->values[index];
}

static float value_along(const term *x, place where, size_t axis, int64_t index) {
    where.at[axis] = index;
    return value_at(x, where);
}

static size_t choose_axis(maker *make, const term *x) {
    return RANK - 1 - (size_t)choose(make, (int64_t)x->rank);
}

/* As the API counts it, from either end. */
static int named_axis(maker *make, const term *x, size_t axis) {
    return (int)axis - RANK + (choose(make, 2) ? (int)x->rank : 0);
}

static void fill(maker *make, term *x) {
    for (int64_t i = 0; i < size_of(x); i++)
        x->values[i] = random_float(&make->data);
    x->array = hearth_array_copy(make->context,
                                 &(hearth_tensor){"", HEARTH_FLOAT32, x->rank, x->dims + RANK - x->rank, x->values});
}

/* Each operation starts with `y` as a copy of `x`. */
typedef void operation(maker *make, const term *x, term *y);

static void start_anew(maker *make, __attribute__((unused)) const term *x, term *y) {
    y->rank = 1 + (size_t)choose(make, RANK);
    for (size_t i = 0; i < RANK; i++)
        y->dims[i] = i < RANK - y->rank ? 1 : 1 + choose(make, LARGEST_SIZE);
    fill(make, y);
}

static void apply(maker *make, const term *x, term *y) {
    static const hearth_unary functions[] = {HEARTH_NEGATE,  HEARTH_ABS,  HEARTH_RELU, HEARTH_SIN,
                                             HEARTH_SIGMOID, HEARTH_TANH, HEARTH_SILU, HEARTH_GELU};
    int64_t which = choose(make, HX_COUNT(functions));
    y->array = hearth_array_unary(functions[which], x->array);
    for (int64_t i = 0; i < size_of(y); i++) {
        float v = x->values[i], sigmoid = 1 / (1 + expf(-v));
        float results[] = {-v,      fabsf(v), fmaxf(v, 0), sinf(v),
                           sigmoid, tanhf(v), v * sigmoid, v * (1 + erff(v / sqrtf(2))) / 2};
        y->values[i] = results[which];
    }
}

static bool broadcasts(const term *a, const term *b) {
    for (size_t i = 0; i < RANK; i++)
        if (a->dims[i] != b->dims[i] && a->dims[i] != 1 && b->dims[i] != 1)
            return false;
    return true;
}

static void combine(maker *make, const term *x, term *y) {
    static const hearth_binary functions[] = {HEARTH_ADD,      HEARTH_ADD,     HEARTH_MULTIPLY, HEARTH_MULTIPLY,
                                              HEARTH_SUBTRACT, HEARTH_MINIMUM, HEARTH_GREATER};
    const term *other = &make->terms[choose(make, (int64_t)make->count)];
    while (!broadcasts(x, other))
        other = other == make->terms ? &make->terms[make->count - 1] : other - 1;
    int64_t which = choose(make, HX_COUNT(functions));
    y->array = hearth_array_binary(functions[which], x->array, other->array);
    if (functions[which] == HEARTH_GREATER)
        y->array = hearth_array_where(y->array, x->array, other->array);
    y->rank = HX_MAX(x->rank, other->rank);
    for (size_t i = 0; i < RANK; i++)
        y->dims[i] = HX_MAX(x->dims[i], other->dims[i]);
    for (int64_t i = 0; i < size_of(y); i++) {
        float a = value_at(x, place_of(y, i)), b = value_at(other, place_of(y, i));
        y->values[i] = (float[]){a + b, a + b, a * b, a * b, a - b, fminf(a, b), fmaxf(a, b)}[which];
    }
}

static void reduce(maker *make, const term *x, term *y) {
    static const hearth_reduction functions[] = {HEARTH_SUM, HEARTH_MEAN, HEARTH_MAX, HEARTH_LOG_SUM_EXP};
    size_t axis = choose_axis(make, x);
    int64_t which = choose(make, HX_COUNT(functions)), count = x->dims[axis];
    y->array = hearth_array_reduce(functions[which], x->array, named_axis(make, x, axis), true);
    y->dims[axis] = 1;
    for (int64_t i = 0; i < size_of(y); i++) {
        double sum = 0, largest = -INFINITY, powers = 0;
        for (int64_t k = 0; k < count; k++) {
            double value = value_along(x, place_of(y, i), axis, k);
            sum += value;
            largest = fmax(largest, value);
            powers += exp(value);
        }
        y->values[i] = (float)(double[]){sum, sum / (double)count, largest, log(powers)}[which];
    }
}

static void softmax(maker *make, const term *x, term *y) {
    size_t axis = choose_axis(make, x);
    y->array = hearth_array_softmax(x->array, named_axis(make, x, axis));
    for (int64_t i = 0; i < size_of(y); i++) {
        float sum = 0;
        for (int64_t k = 0; k < x->dims[axis]; k++)
            sum += expf(value_along(x, place_of(y, i), axis, k) - x->values[i]);
        y->values[i] = 1 / sum;
    }
}

static void reshape(maker *make, const term *x, term *y) {
    if (x->dims[1] * x->dims[2] <= LARGEST_SIZE && choose(make, 2))
        memcpy(y->dims, (int64_t[]){1, x->dims[0], x->dims[1] * x->dims[2]}, sizeof y->dims);
    else
        memcpy(y->dims, (int64_t[]){x->dims[2], x->dims[0], x->dims[1]}, sizeof y->dims);
    int64_t shape[RANK] = {y->dims[0], y->dims[1], y->dims[2]};
    shape[choose(make, RANK)] = -1;
    y->rank = RANK;
    y->array = hearth_array_reshape(x->array, shape, RANK);
}

static void transpose(maker *make, const term *x, term *y) {
    size_t a = choose_axis(make, x), b = choose_axis(make, x);
    int axes[RANK];
    for (size_t i = 0; i < RANK; i++)
        axes[i] = named_axis(make, x, i == a ? b : i == b ? a : i);
    y->array = hearth_array_transpose(x->array, axes + RANK - x->rank, x->rank);
    y->dims[a] = x->dims[b];
    y->dims[b] = x->dims[a];
    for (int64_t i = 0; i < size_of(y); i++) {
        place to = place_of(y, i), from = to;
        from.at[a] = to.at[b];
        y->values[i] = value_along(x, from, b, to.at[a]);
    }
}

static void slice(maker *make, const term *x, term *y) {
    size_t axis = choose_axis(make, x);
    int64_t size = x->dims[axis], start = choose(make, size), stride = 1 + choose(make, 2);
    bool backwards = choose(make, 2);
    int64_t step = backwards ? -stride : stride, given_start = choose(make, 2) ? start : start - size;
    y->array =
        hearth_array_slice(x->array, named_axis(make, x, axis), given_start, backwards ? INT64_MIN : INT64_MAX, step);
    y->dims[axis] = 1 + (backwards ? start : size - 1 - start) / stride;
    for (int64_t i = 0; i < size_of(y); i++)
        y->values[i] = value_along(x, place_of(y, i), axis, start + place_of(y, i).at[axis] * step);
}

static void take(maker *make, const term *x, term *y) {
    size_t axis = choose_axis(make, x);
    int64_t indices[LARGEST_SIZE], size = x->dims[axis];
    for (size_t i = 0; i < LARGEST_SIZE; i++)
        indices[i] = choose(make, 2 * size) - size;
    y->dims[axis] = 1 + choose(make, LARGEST_SIZE);
    hearth_array *list =
        hearth_array_copy(make->context, &(hearth_tensor){"", HEARTH_INT64, 1, &y->dims[axis], indices});
    y->array = hearth_array_take(x->array, list, named_axis(make, x, axis));
    for (int64_t i = 0; i < size_of(y); i++)
        y->values[i] = value_along(x, place_of(y, i), axis, indices[place_of(y, i).at[axis]] + size);
}

static void concatenate(maker *make, const term *x, term *y) {
    static term more;
    size_t axis = choose_axis(make, x);
    if (x->dims[axis] > LARGEST_SIZE)
        return;
    more = *x;
    more.dims[axis] = choose(make, MOST_ADDED + 1);
    fill(make, &more);
    y->array = hearth_array_concatenate((hearth_array *[]){x->array, more.array}, 2, named_axis(make, x, axis));
    y->dims[axis] += more.dims[axis];
    for (int64_t i = 0; i < size_of(y); i++) {
        place to = place_of(y, i);
        y->values[i] =
            to.at[axis] < x->dims[axis] ? value_at(x, to) : value_along(&more, to, axis, to.at[axis] - x->dims[axis]);
    }
}

static void linear(maker *make, const term *x, term *y) {
    static term matrix, bias;
    int64_t columns = x->dims[2], outputs = choose(make, 4) ? columns : 1 + choose(make, LARGEST_SIZE);
    matrix = (term){.rank = 2, .dims = {1, outputs, columns}};
    bias = (term){.rank = 1, .dims = {1, 1, outputs}};
    fill(make, &matrix);
    if (choose(make, 2))
        fill(make, &bias);
    y->array = hearth_array_linear(x->array, choose(make, 8) ? hearth_array_weights(matrix.array, NULL) : matrix.array,
                                   bias.array);
    y->dims[2] = outputs;
    for (int64_t i = 0; i < size_of(y); i++) {
        y->values[i] = bias.values[i % outputs];
        for (int64_t k = 0; k < columns; k++)
            y->values[i] += x->values[i / outputs * columns + k] * matrix.values[i % outputs * columns + k];
    }
}

static void normalise(maker *make, const term *x, term *y) {
    bool centres = choose(make, 2);
    int64_t width = x->dims[2];
    y->array = centres ? hearth_array_layer_norm(x->array, NULL, NULL, 1) : hearth_array_rms_norm(x->array, NULL, 1);
    for (int64_t i = 0; i < size_of(y); i++) {
        const float *row = x->values + i - i % width;
        float mean = 0, variance = 0;
        for (int64_t k = 0; centres && k < width; k++)
            mean += row[k] / (float)width;
        for (int64_t k = 0; k < width; k++)
            variance += (row[k] - mean) * (row[k] - mean) / (float)width;
        y->values[i] = (x->values[i] - mean) / sqrtf(variance + 1);
    }
}

static float largest_of(const term *x) {
    float largest = 0;
    for (int64_t i = 0; i < size_of(x); i++)
        largest = fmaxf(largest, fabsf(x->values[i]));
    return largest;
}

static void check_some(maker *make) {
    const term *chosen[3] = {&make->terms[make->count - 1]};
    hearth_array *arrays[3] = {chosen[0]->array};
    size_t count = 1 + (size_t)choose(make, 3);
    for (size_t i = 1; i < count; i++) {
        chosen[i] = &make->terms[choose(make, (int64_t)make->count)];
        arrays[i] = chosen[i]->array;
    }
    assert_ok(hearth_array_eval(arrays, count));
    float largest = 1;
    for (size_t i = 0; i < make->count; i++)
        largest = fmaxf(largest, largest_of(&make->terms[i]));
    for (size_t i = 0; i < count; i++) {
        const hearth_tensor *result = hearth_array_tensor(arrays[i]);
        assert_int_equal(result->rank, chosen[i]->rank);
        assert_memory_equal(result->shape, chosen[i]->dims + RANK - result->rank, result->rank * sizeof(int64_t));
        for (int64_t k = 0; k < size_of(chosen[i]); k++)
            assert_true(fabsf(((const float *)result->data)[k] - chosen[i]->values[k]) <= 2e-5F * largest);
    }
}

static void check_expression(maker *make) {
    static operation *const operations[] = {start_anew,  apply,   apply,   combine,   combine,  combine,
                                            reduce,      softmax, reshape, transpose, slice,    take,
                                            concatenate, linear,  linear,  linear,    normalise};
    start_anew(make, NULL, make->terms);
    for (make->count = 1; make->count < TERMS;) {
        term *y = &make->terms[make->count];
        const term *x = y - 1 - choose(make, HX_MIN(2, (int64_t)make->count));
        *y = *x;
        operations[choose(make, HX_COUNT(operations))](make, x, y);
        if (++make->count == TERMS || !choose(make, 10))
            check_some(make);
    }
    hearth_array_context_sweep(make->context);
}

TEST(random_expressions_equal_plain_loops) {
    static maker make;
    hearth_options *options;
    assert_ok(hearth_options_create(&options));
    assert_ok(hearth_options_set_json(options, "{\"threads\": 1, \"provider\": \"cpu\"}"));
    assert_ok(hearth_array_context_create(options, &make.context));
    hearth_options_free(options);
    for (uint64_t seed = 0; seed < EXPRESSIONS; seed++) {
        make.choices = 1 + seed / 2;
        make.data = 1 + seed;
        check_expression(&make);
    }
    hearth_array_context_free(make.context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_expressions_equal_plain_loops)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
