/* The operations on lazy arrays of any type: element by element, along an axis, and rearranging. */
#include "api/array_record.h"
#include "api/tensors.h"
#include "arrays/walk.h"
#include "base/memory.h"
#include "graph/tensor_geometry.h"

static hearth_array *record_call(const hx_array_call *call, hx_step step) {
    return hx_array_record(call, step, call->operands, call->count);
}

static const struct {
    const char *name;
    hx_activation activation; /* for float32, so that it can become part of a linear node */
    hx_unary function;
    bool only_float32;
} unaries[] = {
    [HEARTH_NEGATE] = {"negate", .function = HX_NEGATE},
    [HEARTH_ABS] = {"abs", .function = HX_ABSOLUTE},
    [HEARTH_RELU] = {"relu", HX_RELU, .function = HX_RECTIFY},
    [HEARTH_SQRT] = {"sqrt", .function = HX_SQRT},
    [HEARTH_EXP] = {"exp", .function = HX_EXP},
    [HEARTH_LOG] = {"log", .function = HX_LOG},
    [HEARTH_SIN] = {"sin", .function = HX_SIN},
    [HEARTH_COS] = {"cos", .function = HX_COS},
    [HEARTH_ERF] = {"erf", .function = HX_ERF},
    [HEARTH_FLOOR] = {"floor", .function = HX_FLOOR},
    [HEARTH_CEIL] = {"ceil", .function = HX_CEIL},
    [HEARTH_ROUND] = {"round", .function = HX_ROUND},
    [HEARTH_TANH] = {"tanh", HX_TANH, .function = HX_HYPERBOLIC_TANGENT},
    [HEARTH_SIGMOID] = {"sigmoid", HX_SIGMOID, .function = HX_LOGISTIC},
    [HEARTH_SILU] = {"silu", HX_SILU, .only_float32 = true},
    [HEARTH_GELU] = {"gelu", HX_GELU, .only_float32 = true},
    [HEARTH_GELU_TANH] = {"gelu_tanh", HX_GELU_TANH, .only_float32 = true},
    [HEARTH_NOT] = {"not", .function = HX_NOT},
};

typedef struct named_function {
    const char *name;
    int32_t function;
} named_function;

static const named_function binaries[] = {
    [HEARTH_ADD] = {"add", HX_ADD},
    [HEARTH_SUBTRACT] = {"subtract", HX_SUBTRACT},
    [HEARTH_MULTIPLY] = {"multiply", HX_MULTIPLY},
    [HEARTH_DIVIDE] = {"divide", HX_DIVIDE},
    [HEARTH_POWER] = {"power", HX_POWER},
    [HEARTH_MINIMUM] = {"minimum", HX_MINIMUM},
    [HEARTH_MAXIMUM] = {"maximum", HX_MAXIMUM},
    [HEARTH_EQUAL] = {"equal", HX_EQUAL},
    [HEARTH_NOT_EQUAL] = {"not_equal", HX_EQUAL},
    [HEARTH_LESS] = {"less", HX_LESS},
    [HEARTH_LESS_EQUAL] = {"less_equal", HX_LESS_OR_EQUAL},
    [HEARTH_GREATER] = {"greater", HX_GREATER},
    [HEARTH_GREATER_EQUAL] = {"greater_equal", HX_GREATER_OR_EQUAL},
    [HEARTH_AND] = {"and", HX_AND},
    [HEARTH_OR] = {"or", HX_OR},
};

static const named_function reductions[] = {
    [HEARTH_SUM] = {"sum", HX_SUM},
    [HEARTH_MEAN] = {"mean", HX_MEAN},
    [HEARTH_PRODUCT] = {"product", HX_PRODUCT},
    [HEARTH_MIN] = {"min", HX_SMALLEST},
    [HEARTH_MAX] = {"max", HX_LARGEST},
    [HEARTH_LOG_SUM_EXP] = {"log_sum_exp", HX_LOG_SUM_EXP},
    [HEARTH_ARGMIN] = {"argmin", HX_SMALLEST},
    [HEARTH_ARGMAX] = {"argmax", HX_LARGEST},
};

#define IS_LISTED(table, function) ((function) > 0 && (size_t)(function) < HX_COUNT(table))

static hearth_array *refuse_function(const hx_array_call *call, int function) {
    return hx_array_refuse(call, "there is no function %d", function);
}

static bool has_axis(const hearth_array *x, int axis) {
    return hx_place_of(axis, x->tensor.shape.rank) < x->tensor.shape.rank;
}

static hearth_array *refuse_axis(const hx_array_call *call, int axis) {
    return hx_array_refuse(call, "there is no axis %d", axis);
}

hearth_array *hearth_array_unary(hearth_unary function, hearth_array *x) {
    hx_array_call call = {IS_LISTED(unaries, function) ? unaries[function].name : "unary", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!IS_LISTED(unaries, function))
        return refuse_function(&call, (int)function);
    if (unaries[function].activation && x->tensor.type == HX_F32)
        return record_call(&call, (hx_step){HX_OP_ACTIVATE, .function = (int32_t)unaries[function].activation});
    return unaries[function].only_float32
               ? hx_array_refuse(&call, "it needs float32; cast it")
               : record_call(&call, (hx_step){HX_OP_UNARY, .function = (int32_t)unaries[function].function});
}

hearth_array *hearth_array_binary(hearth_binary function, hearth_array *a, hearth_array *b) {
    hx_array_call call = {IS_LISTED(binaries, function) ? binaries[function].name : "binary", HX_ARRAYS(a, b)};
    HX_CHECK_CALL(&call, 2, NULL);
    if (!IS_LISTED(binaries, function))
        return refuse_function(&call, (int)function);
    if (a->tensor.type != b->tensor.type)
        return hx_array_refuse(&call, "their types differ; cast one");
    if (function == HEARTH_ADD && a->tensor.type == HX_F32 && hx_shape_equal(&a->tensor.shape, &b->tensor.shape))
        return record_call(&call, (hx_step){.op = HX_OP_ADD});
    hearth_array *result = record_call(&call, (hx_step){HX_OP_BINARY, .function = binaries[function].function});
    return function == HEARTH_NOT_EQUAL ? hearth_array_unary(HEARTH_NOT, result) : result;
}

hearth_array *hearth_array_where(hearth_array *condition, hearth_array *a, hearth_array *b) {
    hx_array_call call = {"where", HX_ARRAYS(condition, a, b)};
    HX_CHECK_CALL(&call, 3, NULL);
    return record_call(&call, (hx_step){.op = HX_OP_WHERE});
}

hearth_array *hearth_array_cast(hearth_array *x, hearth_type type) {
    hx_array_call call = {"cast", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!hx_private_type(type) || type == HEARTH_STRING)
        return hx_array_refuse(&call, "an array holds numbers or bool, which type %d is not", (int)type);
    return record_call(&call, (hx_step){HX_OP_CAST, .function = (int32_t)hx_private_type(type)});
}

static hearth_array *find_best(const hx_array_call *call, int32_t function, int axis, bool keep_axis) {
    hearth_array *x = call->operands[0];
    if (axis != HEARTH_ALL_AXES)
        return record_call(call, (hx_step){HX_OP_ARG_BEST, function, axis, .flag = keep_axis});
    hx_shape ones = {.rank = keep_axis ? x->tensor.shape.rank : 0};
    for (size_t i = 0; i < ones.rank; i++)
        ones.dims[i] = 1;
    hearth_array *all = hx_array_reshaped(call, x, hx_vector(hx_shape_count(&x->tensor.shape)));
    return hx_array_reshaped(call, hx_array_record(call, (hx_step){HX_OP_ARG_BEST, .function = function}, &all, 1),
                             ones);
}

hearth_array *hearth_array_reduce(hearth_reduction function, hearth_array *x, int axis, bool keep_axis) {
    hx_array_call call = {IS_LISTED(reductions, function) ? reductions[function].name : "reduce", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!IS_LISTED(reductions, function))
        return refuse_function(&call, (int)function);
    if (axis != HEARTH_ALL_AXES && !has_axis(x, axis))
        return refuse_axis(&call, axis);
    if ((function == HEARTH_MEAN || function == HEARTH_LOG_SUM_EXP) && !hx_type_is_real(x->tensor.type))
        return hx_array_refuse(&call, "it needs floats; cast it");
    if (x->tensor.type == HX_BOOL && function != HEARTH_MIN && function != HEARTH_MAX)
        return hx_array_refuse(&call, "it needs numbers; cast it");
    if (function == HEARTH_ARGMIN || function == HEARTH_ARGMAX)
        return find_best(&call, reductions[function].function, axis, keep_axis);
    hearth_array *axes = axis == HEARTH_ALL_AXES ? NULL : hx_array_integers(&call, &(int64_t){axis}, 1);
    return hx_array_record(&call, (hx_step){HX_OP_REDUCE, reductions[function].function, .flag = keep_axis},
                           HX_ARRAYS(x, axes));
}

hearth_array *hearth_array_softmax(hearth_array *x, int axis) {
    hx_array_call call = {"softmax", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    return record_call(&call, (hx_step){HX_OP_SOFTMAX, .integer = axis});
}

hearth_array *hearth_array_reshape(hearth_array *x, const int64_t *shape, size_t rank) {
    hx_array_call call = {"reshape", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (rank > HX_MAX_RANK || (rank && !shape))
        return hx_array_refuse(&call, "it needs a shape of at most %d sizes", HX_MAX_RANK);
    hearth_array *source = x->step.op == HX_OP_RESHAPE && hx_array_is_step(x) ? x->operands[0] : x;
    return hx_array_record(&call, (hx_step){.op = HX_OP_RESHAPE},
                           HX_ARRAYS(source, hx_array_integers(&call, shape, rank)));
}

hearth_array *hearth_array_transpose(hearth_array *x, const int *axes, size_t count) {
    hx_array_call call = {"transpose", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!count)
        return record_call(&call, (hx_step){.op = HX_OP_TRANSPOSE});
    if (!axes || count != x->tensor.shape.rank)
        return hx_array_refuse(&call, "it needs each axis once, or none");
    int64_t order[HX_MAX_RANK];
    for (size_t i = 0; i < count; i++)
        order[i] = axes[i];
    return hx_array_record(&call, (hx_step){.op = HX_OP_TRANSPOSE},
                           HX_ARRAYS(x, hx_array_integers(&call, order, count)));
}

hearth_array *hearth_array_slice(hearth_array *x, int axis, int64_t start, int64_t stop, int64_t step) {
    hx_array_call call = {"slice", HX_ARRAYS(x)};
    HX_CHECK_CALL(&call, 1, NULL);
    if (!has_axis(x, axis))
        return refuse_axis(&call, axis);
    if (!step)
        return hx_array_refuse(&call, "the step is 0");
    /* Going backwards from before the first element, the operator would start at that element. */
    if (step < 0 && start < -x->view_shape[hx_place_of(axis, x->tensor.shape.rank)])
        start = stop = 0;
    return hx_array_record(&call, (hx_step){.op = HX_OP_SLICE},
                           HX_ARRAYS(x, hx_array_integers(&call, &start, 1), hx_array_integers(&call, &stop, 1),
                                     hx_array_integers(&call, &(int64_t){axis}, 1),
                                     hx_array_integers(&call, &step, 1)));
}

hearth_array *hearth_array_concatenate(hearth_array *const *arrays, size_t count, int axis) {
    if (!arrays || !count)
        return &hx_array_without_operand;
    hx_array_call call = {"concatenate", arrays, count};
    HX_CHECK_CALL(&call, count, NULL);
    return record_call(&call, (hx_step){HX_OP_CONCAT, .integer = axis});
}

hearth_array *hearth_array_take(hearth_array *x, hearth_array *indices, int axis) {
    hx_array_call call = {"take", HX_ARRAYS(x, indices)};
    HX_CHECK_CALL(&call, 2, &call.operands[0]);
    if (!hx_holds_indices(&indices->tensor))
        return hx_array_refuse(&call, "the indices must be int32 or int64");
    if (!x->weights)
        return record_call(&call, (hx_step){HX_OP_GATHER, .integer = axis});
    return hx_place_of(axis, 2) == 0 ? record_call(&call, (hx_step){.op = HX_OP_EMBED})
                                     : hx_array_refuse(&call, "of weights it takes only rows, along axis 0");
}

hearth_array *hearth_array_matmul(hearth_array *a, hearth_array *b) {
    hx_array_call call = {"matmul", HX_ARRAYS(a, b)};
    HX_CHECK_CALL(&call, 2, NULL);
    return record_call(&call, (hx_step){.op = HX_OP_MATMUL});
}
