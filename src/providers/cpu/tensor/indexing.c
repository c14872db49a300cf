/* The operators that take or give indices. */
#include <inttypes.h>
#include <string.h>

#include "graph/operator_info.h"
#include "providers/cpu/tensor/operators.h"

/* What the indices of a gather or a scatter select: a list of equally long blocks of elements. */
typedef struct selection {
    const hx_shape *shape;
    const hx_tensor *indices;
    size_t axis; /* the first that the indices give */
    size_t block, per_batch;
    /* Where a block starts, counted in blocks. */
    hearth_error *(*locate)(const struct selection *selected, size_t item, size_t *start);
} selection;

/* Goes one dimension further in, to where an index points. */
static hearth_error *descend(const selection *selected, size_t axis, size_t index, size_t *start) {
    size_t size = selected->shape->dims[axis], place = hx_place_of(hx_index_at(selected->indices, index), size);
    if (place >= size)
        return hx_error(HEARTH_INVALID_INPUT, "index %" PRId64 " is outside axis %zu of a tensor %s",
                        hx_index_at(selected->indices, index), axis, hx_format_shape(selected->shape).text);
    *start = *start * size + place;
    return NULL;
}

static hearth_error *locate_slab(const selection *selected, size_t item, size_t *start) {
    *start = item / selected->per_batch;
    return descend(selected, selected->axis, item % selected->per_batch, start);
}

static hearth_error *locate_by_row(const selection *selected, size_t item, size_t *start) {
    size_t coordinates = hx_columns(selected->indices);
    *start = item / selected->per_batch;
    for (size_t i = 0; i < coordinates; i++)
        HX_TRY(descend(selected, selected->axis + i, item * coordinates + i, start));
    return NULL;
}

static hearth_error *locate_element(const selection *selected, size_t item, size_t *start) {
    const hx_shape *shape = &selected->indices->shape;
    size_t step = 1;
    *start = 0;
    for (size_t axis = shape->rank, rest = item; axis--; rest /= shape->dims[axis]) {
        size_t place = axis == selected->axis ? 0 : rest % shape->dims[axis];
        if (axis == selected->axis)
            HX_TRY(descend(selected, axis, item, &place));
        *start += place * step;
        step *= selected->shape->dims[axis];
    }
    return NULL;
}

static selection selection_of(const hx_cpu_call *call) {
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(call);
    const hx_shape *x = &hx_cpu_input(call, 0)->shape;
    const hx_tensor *indices = hx_cpu_input(call, 1);
    hx_operator op = call->node->op;
    if (op == HX_OP_GATHER_ND || op == HX_OP_SCATTER_ND) {
        size_t axis = op == HX_OP_GATHER_ND ? (size_t)attributes->batch_rank : 0;
        return (selection){x,
                           indices,
                           axis,
                           hx_dims_product(x, axis + hx_columns(indices), x->rank),
                           hx_dims_product(&indices->shape, axis, indices->shape.rank - 1),
                           locate_by_row};
    }
    size_t axis = hx_place_of(op == HX_OP_SCATTER_ELEMENTS ? attributes->scatter.axis : attributes->axis, x->rank);
    if (op != HX_OP_GATHER)
        return (selection){x, indices, axis, .block = 1, .locate = locate_element};
    return (selection){
        x, indices, axis, hx_dims_product(x, axis + 1, x->rank), hx_shape_count(&indices->shape), locate_slab};
}

hearth_error *hx_cpu_gather(const hx_cpu_call *call) {
    selection selected = selection_of(call);
    const hx_tensor *result = hx_cpu_output(call, 0);
    const uint8_t *blocks = hx_cpu_input(call, 0)->data;
    size_t bytes = hx_type_bytes(result->type, selected.block), count = hx_tensor_bytes(result) / bytes;
    for (size_t item = 0, start; item < count; item++) {
        HX_TRY(selected.locate(&selected, item, &start));
        memcpy((uint8_t *)result->data + item * bytes, blocks + start * bytes, bytes);
    }
    return NULL;
}

hearth_error *hx_cpu_scatter(const hx_cpu_call *call) {
    selection selected = selection_of(call);
    const hx_tensor_attributes *attributes = hx_tensor_attributes_of(call);
    const hx_tensor *result = hx_cpu_output(call, 0), *updates = hx_cpu_input(call, 2);
    size_t count = hx_shape_count(&updates->shape) / selected.block;
    hx_copy_tensor(call->cpu, result, hx_cpu_input(call, 0));
    for (size_t item = 0, start; item < count; item++) {
        HX_TRY(selected.locate(&selected, item, &start));
        hx_lane target = hx_elements(result, start * selected.block);
        hx_lane update = hx_elements(updates, item * selected.block);
        if (attributes->scatter.combines)
            hx_combine_lanes(&attributes->scatter.function, (hx_lane[]){target, target, update}, selected.block);
        else
            hx_lane_copy(target, update, selected.block);
    }
    return NULL;
}

/* An index that is out of range leaves its whole line off. */
hearth_error *hx_cpu_one_hot(const hx_cpu_call *call) {
    const hx_tensor *indices = hx_cpu_input(call, 0), *values = hx_cpu_input(call, 2), *result = hx_cpu_output(call, 0);
    size_t axis = hx_place_of(hx_tensor_attributes_of(call)->axis, result->shape.rank);
    size_t depth = result->shape.dims[axis];
    hx_lines lines = {.inner = hx_dims_product(&result->shape, axis + 1, result->shape.rank)};
    hx_copy_tensor(call->cpu, result, &(hx_tensor){.type = values->type, .data = values->data});
    for (size_t line = 0, count = hx_shape_count(&indices->shape); line < count; line++) {
        size_t place = hx_place_of(hx_index_at(indices, line), depth);
        if (place < depth)
            hx_lane_copy(hx_lane_from(hx_line_of(&lines, result, depth, line), place), hx_elements(values, 1), 1);
    }
    return NULL;
}

hearth_error *hx_cpu_non_zero(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    const uint8_t *flags = x->data;
    if (x->type != HX_BOOL)
        return hx_node_refuse(call->node, call->tensors, "it needs BOOL");
    size_t size = hx_shape_count(&x->shape), count = 0;
    for (size_t i = 0; i < size; i++)
        count += flags[i] != 0;
    HX_TRY(hx_cpu_make_output(call, 0, HX_I64, hx_matrix(x->shape.rank, count)));
    int64_t *coordinates = hx_cpu_output(call, 0)->data;
    for (size_t i = 0, found = 0; i < size; found += flags[i++] != 0)
        for (size_t axis = x->shape.rank, rest = i; flags[i] && axis--; rest /= x->shape.dims[axis])
            coordinates[axis * count + found] = (int64_t)(rest % x->shape.dims[axis]);
    return NULL;
}
