/* The operators that put elements in other places, or make them from nothing. */
#include <string.h>

#include "providers/cpu/tensor/operators.h"

hearth_error *hx_cpu_view(const hx_cpu_call *call) {
    const hx_tensor *from = hx_cpu_input(call, 0), *to = hx_cpu_output(call, 0);
    if (to->data != from->data)
        memcpy(to->data, from->data, hx_tensor_bytes(to));
    return NULL;
}

hearth_error *hx_cpu_shape(const hx_cpu_call *call) {
    const hx_shape *shape = &hx_cpu_input(call, 0)->shape;
    int64_t *sizes = hx_cpu_output(call, 0)->data;
    for (size_t i = 0; i < shape->rank; i++)
        sizes[i] = (int64_t)shape->dims[i];
    return NULL;
}

hearth_error *hx_cpu_transpose(const hx_cpu_call *call) {
    size_t order[HX_MAX_RANK];
    hx_permutation_of(call->node, call->tensors, order);
    hx_copy_permuted(call->cpu, hx_cpu_output(call, 0)->data, hx_cpu_input(call, 0), order);
    return NULL;
}

/* Copies between a whole and its parts, which follow each other along the node's axis. */
static void copy_parts(const hx_cpu_call *call, const hx_tensor *whole, const hx_value_id *parts, size_t count) {
    bool joins = call->node->op == HX_OP_CONCAT;
    size_t axis = hx_place_of(hx_tensor_attributes_of(call)->axis, whole->shape.rank), start = 0;
    for (size_t i = 0; i < count; i++) {
        const hx_tensor *part = &call->tensors[parts[i]];
        hx_walk walk;
        hx_walk_start(&walk, &part->shape);
        hx_walk_add(&walk, joins ? whole : part);
        hx_walk_add(&walk, joins ? part : whole);
        hx_operand *within = &walk.operands[joins ? 0 : 1];
        within->data += (ptrdiff_t)start * within->steps[axis];
        hx_walk_copy(call->cpu, &walk);
        start += part->shape.dims[axis];
    }
}

hearth_error *hx_cpu_concat(const hx_cpu_call *call) {
    copy_parts(call, hx_cpu_output(call, 0), call->node->inputs, call->node->input_count);
    return NULL;
}

hearth_error *hx_cpu_split(const hx_cpu_call *call) {
    copy_parts(call, hx_cpu_input(call, 0), call->node->outputs, call->node->output_count);
    return NULL;
}

hearth_error *hx_cpu_slice(const hx_cpu_call *call) {
    hx_slice slice;
    hx_slice_of(call->node, call->tensors, &slice);
    hx_walk walk;
    hx_walk_start(&walk, &slice.shape);
    hx_walk_add(&walk, hx_cpu_output(call, 0));
    hx_operand *source = hx_walk_add(&walk, hx_cpu_input(call, 0));
    for (size_t axis = 0; axis < walk.rank; axis++) {
        source->data += (ptrdiff_t)slice.starts[axis] * source->steps[axis];
        source->steps[axis] *= slice.steps[axis];
    }
    hx_walk_copy(call->cpu, &walk);
    return NULL;
}

hearth_error *hx_cpu_expand(const hx_cpu_call *call) {
    hx_copy_tensor(call->cpu, hx_cpu_output(call, 0), hx_cpu_input(call, 0));
    return NULL;
}

hearth_error *hx_cpu_tile(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    hx_walk walk;
    hx_walk_start(&walk, &x->shape);
    hx_operand *to = hx_walk_add(&walk, hx_cpu_output(call, 0)), *from = hx_walk_add(&walk, x);
    /* Each dimension becomes its repeats, and then itself. */
    walk.rank *= 2;
    for (size_t axis = x->shape.rank; axis--;) {
        walk.dims[2 * axis + 1] = x->shape.dims[axis];
        to->steps[2 * axis + 1] = to->steps[axis];
        from->steps[2 * axis + 1] = from->steps[axis];
        walk.dims[2 * axis] = (size_t)hx_index_at(hx_cpu_input(call, 1), axis);
        to->steps[2 * axis] = to->steps[axis] * (ptrdiff_t)x->shape.dims[axis];
        from->steps[2 * axis] = 0;
    }
    hx_walk_copy(call->cpu, &walk);
    return NULL;
}

/* Which of the kept elements is repeated at `place`, in a margin. */
static size_t repeated_place(hx_padding padding, const hx_margins *margins, size_t place) {
    int64_t kept = (int64_t)margins->kept, offset = (int64_t)place - (int64_t)margins->before;
    if (padding == HX_PAD_EDGE || kept == 1)
        return offset < 0 ? 0 : margins->kept - 1;
    int64_t period = padding == HX_PAD_WRAP ? kept : 2 * kept - 2, phase = (offset % period + period) % period;
    return (size_t)(phase < kept ? phase : period - phase);
}

/* Repeats whole slabs. What they hold in the margins of later axes is put right when those have their turn. */
static void fill_margins(const hx_tensor *padded, hx_padding padding, const hx_margins *margins, size_t axis) {
    size_t length = padded->shape.dims[axis], bytes = hx_tensor_bytes(padded);
    size_t slab = hx_type_bytes(padded->type, hx_dims_product(&padded->shape, axis + 1, padded->shape.rank));
    for (size_t start = 0; start < bytes; start += length * slab) {
        uint8_t *slabs = (uint8_t *)padded->data + start;
        for (size_t i = 0; i < margins->before + margins->after; i++) {
            size_t place = i < margins->before ? i : i + margins->kept;
            memcpy(slabs + place * slab, slabs + (margins->before + repeated_place(padding, margins, place)) * slab,
                   slab);
        }
    }
}

hearth_error *hx_cpu_pad(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0), *padded = hx_cpu_output(call, 0);
    void *value = (void *)hx_cpu_input_data(call, 2);
    hx_padding padding = hx_tensor_attributes_of(call)->padding;
    hx_string empty = hx_string_of("");
    uint64_t zero = 0;
    void *filler = value ? value : x->type == HX_STRING ? (void *)&empty : &zero;
    hx_copy_tensor(call->cpu, padded, &(hx_tensor){.type = x->type, .data = filler});
    if (!hx_shape_count(&x->shape))
        return NULL;

    hx_margins margins[HX_MAX_RANK];
    hx_margins_of(call->node, call->tensors, margins);
    hx_walk walk;
    hx_walk_start(&walk, &x->shape);
    hx_operand *to = hx_walk_add(&walk, padded), *from = hx_walk_add(&walk, x);
    for (size_t axis = 0; axis < x->shape.rank; axis++) {
        walk.dims[axis] = margins[axis].kept;
        to->data += (ptrdiff_t)margins[axis].before * to->steps[axis];
        from->data += (ptrdiff_t)margins[axis].first * from->steps[axis];
    }
    hx_walk_copy(call->cpu, &walk);
    for (size_t axis = 0; padding != HX_PAD_CONSTANT && axis < x->shape.rank; axis++)
        fill_margins(padded, padding, &margins[axis], axis);
    return NULL;
}

hearth_error *hx_cpu_triangle(const hx_cpu_call *call) {
    const hx_tensor *result = hx_cpu_output(call, 0), *shift = hx_node_input(call->node, call->tensors, 1);
    bool upper = hx_tensor_attributes_of(call)->upper;
    int64_t columns = (int64_t)hx_columns(result),
            height = (int64_t)result->shape.dims[HX_MAX(result->shape.rank, 2) - 2];
    int64_t diagonal = shift ? hx_index_at(shift, 0) : 0;
    diagonal = HX_MIN(HX_MAX(diagonal, -height), columns);
    hx_copy_tensor(call->cpu, result, hx_cpu_input(call, 0));
    for (int64_t row = 0, rows = (int64_t)hx_rows(result); row < rows; row++) {
        int64_t border = row % height + diagonal + !upper;
        border = HX_MIN(HX_MAX(border, 0), columns);
        memset(hx_elements(result, (size_t)(row * columns + (upper ? 0 : border))).data, 0,
               hx_type_bytes(result->type, (size_t)(upper ? border : columns - border)));
    }
    return NULL;
}

hearth_error *hx_cpu_range(const hx_cpu_call *call) {
    const hx_tensor *result = hx_cpu_output(call, 0);
    hx_type type = hx_type_is_real(result->type) ? HX_F64 : HX_U64;
    union {
        double real;
        uint64_t bits;
    } start, step, value;
    hx_lane_copy(hx_dense_lane(type, &start), hx_elements(hx_cpu_input(call, 0), 0), 1);
    hx_lane_copy(hx_dense_lane(type, &step), hx_elements(hx_cpu_input(call, 2), 0), 1);
    for (size_t i = 0; i < result->shape.dims[0]; i++) {
        if (type == HX_F64)
            value.real = start.real + (double)i * step.real;
        else
            value.bits = start.bits + i * step.bits;
        hx_lane_write(hx_elements(result, i), 1, type, &value);
    }
    return NULL;
}
