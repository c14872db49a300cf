#include "arrays/array.h"

#include "arrays/context.h"
#include "base/memory.h"
#include "base/os/mapping.h"

hearth_array hx_array_without_memory, hx_array_without_context, hx_array_without_operand;

static hearth_array *refusal_to_lend(hearth_array_context *context) {
    if (!context || context->is_closed)
        return &hx_array_without_context;
    return hx_reserve((void *)&context->lent, &context->lent_capacity, context->lent_count + 1, sizeof(hearth_array *))
               ? NULL
               : &hx_array_without_memory;
}

hearth_array *hx_array_lend(hearth_array *array) {
    hearth_array_context *context = array->context;
    hearth_array *failed = context ? refusal_to_lend(context) : array;
    return failed ? failed : (context->lent[context->lent_count++] = hearth_array_keep(array));
}

hearth_array *hx_array_create(hearth_array_context *context, hearth_array *const *operands, size_t count) {
    hearth_array *failed = refusal_to_lend(context);
    if (failed)
        return failed;
    hearth_array *array = hx_alloc(1, sizeof *array + count * sizeof(hearth_array *));
    if (!array)
        return &hx_array_without_memory;
    atomic_init(&array->references, 1);
    atomic_fetch_add(&context->references, 1);
    array->context = context;
    array->operand_count = count;
    for (size_t i = 0; i < count; i++)
        array->operands[i] = hearth_array_keep(operands[i]);
    return context->lent[context->lent_count++] = array;
}

hearth_array *hx_array_fail(hearth_array_context *context, hearth_error *error) {
    hearth_array *array = hx_array_create(context, NULL, 0);
    if (array->context)
        array->error = error;
    else
        hearth_error_free(error);
    return array;
}

void hx_array_drop_operands(hearth_array *array) {
    while (array->operand_count)
        hearth_array_free(array->operands[--array->operand_count]);
}

void hx_array_settle(hearth_array *array, void *data) {
    array->view.data = array->tensor.data = array->release_user = data;
    array->release = hx_free;
    hx_array_drop_operands(array);
}

void hx_array_weights_release(hx_array_weights *weights) {
    if (weights && atomic_fetch_sub(&weights->references, 1) == 1)
        hx_free(weights);
}

hearth_array *hearth_array_keep(hearth_array *array) {
    if (array && array->context)
        atomic_fetch_add(&array->references, 1);
    return array;
}

static void let_go(hearth_array *array, hearth_array **dead) {
    if (array && array->context && atomic_fetch_sub(&array->references, 1) == 1) {
        array->next_dead = *dead;
        *dead = array;
    }
}

static void destroy(hearth_array *array) {
    if (array->weights) {
        if (array->weights->packed)
            hx_pages_free(array->weights->packed, array->weights->packed_size);
        atomic_store(&array->weights->is_gone, true);
        atomic_store(&array->context->has_lost_weights, true);
        hx_array_weights_release(array->weights);
    }
    if (array->release)
        array->release(array->release_user);
    hearth_error_free(array->error);
    hx_array_context_release(array->context);
    hx_free(array);
}

void hearth_array_free(hearth_array *array) {
    hearth_array *dead = NULL;
    let_go(array, &dead);
    while (dead) {
        array = dead;
        dead = array->next_dead;
        for (size_t i = 0; i < array->operand_count; i++)
            let_go(array->operands[i], &dead);
        destroy(array);
    }
}

hearth_error *hearth_array_check(const hearth_array *array) {
    if (array == &hx_array_without_memory)
        return hx_no_memory();
    if (array == &hx_array_without_context)
        return hx_error(HEARTH_INVALID_INPUT, "the array's context is NULL or has been freed");
    if (!array || array == &hx_array_without_operand)
        return hx_error(HEARTH_INVALID_INPUT, "an array that is needed is NULL; only a bias, a mask or a norm's scale "
                                              "may be left out");
    return array->error ? hx_error(hearth_error_status(array->error), "%s", hearth_error_message(array->error)) : NULL;
}

const hearth_tensor *hearth_array_tensor(const hearth_array *array) {
    return array ? &array->view : &hx_array_without_operand.view;
}
