#include "api/array_record.h"

#include <string.h>

#include "api/tensors.h"
#include "arrays/walk.h"
#include "base/memory.h"
#include "graph/operator_info.h"

enum { FEW_OPERANDS = 5, MOST_NAMED_OPERANDS = 8 };

static hearth_array_context *context_of(const hx_array_call *call) {
    return call->operands[0]->context;
}

hearth_array *hx_array_refuse(const hx_array_call *call, const char *reason, ...) {
    hearth_array_context *context = context_of(call);
    hx_buffer text = {0};
    for (size_t i = 0; i < HX_MIN(call->count, MOST_NAMED_OPERANDS); i++) {
        const hearth_array *operand = call->operands[i];
        if (operand)
            hx_buffer_format(&text, "%s%s %s", i ? ", " : "",
                             operand->weights ? "weights" : hearth_type_name(operand->view.type),
                             hx_format_shape(&operand->tensor.shape).text);
    }
    hx_buffer_append_text(&text, call->count > MOST_NAMED_OPERANDS ? " and more: " : ": ");
    va_list arguments;
    va_start(arguments, reason);
    hx_buffer_vformat(&text, reason, arguments);
    va_end(arguments);
    hearth_error *error = text.failed
                              ? hx_no_memory()
                              : hx_error(HEARTH_INVALID_INPUT, "%s cannot take %s", call->name, hx_buffer_text(&text));
    hx_buffer_free(&text);
    return hx_array_fail(context, error);
}

static hearth_array *first_failed(hearth_array *const *operands, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (operands[i] && hx_array_has_failed(operands[i]))
            return hx_array_lend(operands[i]);
    return NULL;
}

hearth_array *hx_array_call_failure(const hx_array_call *call, size_t required, hearth_array *const *weights) {
    hearth_array *failed = first_failed(call->operands, call->count);
    if (failed)
        return failed;
    if (!call->operands[0])
        return &hx_array_without_operand;
    for (size_t i = 1; i < required; i++)
        if (!call->operands[i])
            return &hx_array_without_operand;
    for (size_t i = 0; i < call->count; i++) {
        const hearth_array *operand = call->operands[i];
        if (operand && operand->context != context_of(call))
            return hx_array_refuse(call, "they belong to different contexts");
        if (operand && operand->weights && &call->operands[i] != weights)
            return hx_array_refuse(call, "weights can only be multiplied by linear, or have rows taken");
    }
    return NULL;
}

hearth_array *hx_array_shaped(hearth_array_context *context, hx_type type, hx_shape shape,
                              hearth_array *const *operands, size_t count) {
    /* The limit of the shape rules, under which no product of sizes overflows. */
    size_t bytes = sizeof(hx_string);
    for (size_t i = 0; i < shape.rank; i++)
        if (!hx_multiply(bytes, HX_MAX(shape.dims[i], 1), &bytes) || bytes > PTRDIFF_MAX)
            return hx_array_fail(context, hx_error(HEARTH_INVALID_INPUT, "an array of shape %s is too large",
                                                   hx_format_shape(&shape).text));
    hearth_array *array = hx_array_create(context, operands, count);
    if (hx_array_has_failed(array))
        return array;
    array->tensor = (hx_tensor){type, shape, NULL};
    array->view = (hearth_tensor){"", hx_public_type(type), shape.rank, array->view_shape, NULL};
    for (size_t i = 0; i < shape.rank; i++)
        array->view_shape[i] = (int64_t)shape.dims[i];
    return array;
}

/* A rule's message names the graph's operator and inputs, which the user never saw, and then gives its reason. */
static hearth_array *refuse_as_rule_did(const hx_array_call *call, hearth_error *error) {
    const char *reason = strstr(hearth_error_message(error), ": ");
    if (hearth_error_status(error) != HEARTH_INVALID_INPUT || !reason)
        return hx_array_fail(context_of(call), error);
    hearth_array *failed = hx_array_refuse(call, "%s", reason + 2);
    hearth_error_free(error);
    return failed;
}

/* `tensors` and `values` have room for the operands and the result. */
static hearth_array *record(const hx_array_call *call, hx_step step, hearth_array *const *operands, size_t count,
                            hx_tensor *tensors, hx_value_id *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] = operands[i] ? (hx_value_id)i : HX_NO_VALUE;
        if (operands[i])
            tensors[i] = operands[i]->tensor;
    }
    values[count] = (hx_value_id)count;
    hx_node node = {step.op, count, 1, values, values + count, hx_step_attributes(&step)};
    hearth_error *error = hx_operator_info_of(step.op)->rule(&node, tensors);
    if (error)
        return refuse_as_rule_did(call, error);
    hearth_array *result =
        hx_array_shaped(context_of(call), tensors[count].type, tensors[count].shape, operands, count);
    if (!hx_array_has_failed(result))
        result->step = step;
    return result;
}

hearth_array *hx_array_record(const hx_array_call *call, hx_step step, hearth_array *const *operands, size_t count) {
    hearth_array *result = first_failed(operands, count);
    if (result)
        return result;
    if (count <= FEW_OPERANDS)
        return record(call, step, operands, count, (hx_tensor[FEW_OPERANDS + 1]){0},
                      (hx_value_id[FEW_OPERANDS + 1]){0});
    hx_tensor *tensors = count < INT32_MAX ? hx_alloc(count + 1, sizeof *tensors) : NULL;
    hx_value_id *values = hx_alloc(count + 1, sizeof *values);
    result = tensors && values ? record(call, step, operands, count, tensors, values) : &hx_array_without_memory;
    hx_free(tensors);
    hx_free(values);
    return result;
}

hearth_array *hx_array_integers(const hx_array_call *call, const int64_t *values, size_t count) {
    return hearth_array_copy(context_of(call),
                             &(hearth_tensor){"", HEARTH_INT64, 1, &(int64_t){(int64_t)count}, values});
}

hearth_array *hx_array_table(const hx_array_call *call, hx_table table, hx_type type, hx_shape shape) {
    hearth_array *array = hx_array_shaped(context_of(call), type, shape, NULL, 0);
    if (!hx_array_has_failed(array))
        array->table = table;
    return array;
}

hearth_array *hx_array_reshaped(const hx_array_call *call, hearth_array *x, hx_shape shape) {
    /* A reshape is a copy, and layers undo their callers'. */
    if (x->step.op == HX_OP_RESHAPE && hx_array_is_step(x))
        x = x->operands[0];
    if (!hx_array_has_failed(x) && hx_shape_equal(&x->tensor.shape, &shape))
        return x;
    int64_t sizes[HX_MAX_RANK];
    for (size_t i = 0; i < shape.rank; i++)
        sizes[i] = (int64_t)shape.dims[i];
    return hx_array_record(call, (hx_step){.op = HX_OP_RESHAPE},
                           HX_ARRAYS(x, hx_array_integers(call, sizes, shape.rank)));
}
