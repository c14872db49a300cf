/* If, Loop and Scan. Between two iterations the states and the stacks so far wait in the node's own outputs. */
#include "exec/control.h"

#include <string.h>

#include "graph/operator_info.h"

enum { LOOP_TRIPS, LOOP_CONDITION, LOOP_STATES };

static hx_tensor *tensor_of(const hx_execution *execution, hx_value_id value) {
    return &execution->run.tensors[value];
}

static hearth_error *refuse(const hx_execution *execution, const hx_node *node, const char *reason) {
    hx_node own = *node;
    own.input_count = node->attributes.control->own_input_count;
    return hx_node_refuse(&own, execution->run.tensors, reason);
}

static bool is_single(const hx_tensor *tensor, hx_type type) {
    return tensor->type == type && hx_shape_count(&tensor->shape) == 1;
}

static hearth_error *read_condition(const hx_execution *execution, const hx_node *node, hx_value_id value,
                                    bool *holds) {
    const hx_tensor *condition = tensor_of(execution, value);
    if (!is_single(condition, HX_BOOL))
        return refuse(execution, node, "its condition must be one boolean");
    *holds = *(const uint8_t *)condition->data != 0;
    return NULL;
}

static void share_all(hx_execution *execution, const hx_value_id *to, const hx_value_id *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        hx_execution_share(execution, to[i], from[i]);
}

static void leave_body(hx_execution *execution, const hx_body *body) {
    hx_execution_release(execution, body->inputs, body->input_count);
    for (size_t n = 0; n < body->node_count; n++)
        hx_execution_release(execution, body->nodes[n].outputs, body->nodes[n].output_count);
}

static hearth_error *run_if(hx_execution *execution, const hx_node *node) {
    bool holds = false;
    HX_TRY(read_condition(execution, node, node->inputs[0], &holds));
    const hx_body *body = holds ? &node->attributes.control->body : &node->attributes.control->otherwise;
    HX_TRY(hx_execution_run_nodes(execution, body->nodes, body->node_count));
    share_all(execution, node->outputs, body->outputs, node->output_count);
    leave_body(execution, body);
    return NULL;
}

/* ---- Slices and stacks ---- */

/* A tensor seen as [outer][length][inner bytes] around one axis. */
typedef struct slicing {
    size_t axis, outer, length, inner;
} slicing;

static bool slice_along(const hx_tensor *tensor, int64_t axis, slicing *around) {
    int64_t rank = (int64_t)tensor->shape.rank;
    if (axis < -rank || axis >= rank)
        return false;
    *around = (slicing){(size_t)(axis < 0 ? axis + rank : axis), 1, 0, hx_type_bytes(tensor->type, 1)};
    around->length = tensor->shape.dims[around->axis];
    for (size_t i = 0; i < tensor->shape.rank; i++)
        if (i != around->axis)
            *(i < around->axis ? &around->outer : &around->inner) *= tensor->shape.dims[i];
    if (!around->inner)
        around->outer = 0;
    return true;
}

static hx_shape without_axis(hx_shape shape, size_t axis) {
    memmove(shape.dims + axis, shape.dims + axis + 1, (--shape.rank - axis) * sizeof *shape.dims);
    return shape;
}

static hx_shape with_axis(hx_shape shape, size_t axis, size_t length) {
    memmove(shape.dims + axis + 1, shape.dims + axis, (shape.rank++ - axis) * sizeof *shape.dims);
    shape.dims[axis] = length;
    return shape;
}

static hearth_error *take_slice(hx_execution *execution, hx_value_id to, hx_value_id from, slicing around,
                                size_t index) {
    const hx_tensor *whole = tensor_of(execution, from);
    hx_tensor *slice = tensor_of(execution, to);
    uint8_t *start = (uint8_t *)whole->data + (around.outer ? index * around.inner : 0);
    if (around.outer <= 1) {
        hx_execution_share(execution, to, from);
        *slice = (hx_tensor){whole->type, without_axis(whole->shape, around.axis), start};
        return NULL;
    }
    HX_TRY(hx_execution_make(execution, to, whole->type, without_axis(whole->shape, around.axis)));
    for (size_t i = 0; i < around.outer; i++)
        memcpy((uint8_t *)slice->data + i * around.inner, start + i * around.length * around.inner, around.inner);
    return NULL;
}

static hearth_error *grow_stack(hx_execution *execution, hx_value_id stack, size_t used, size_t needed) {
    hx_block *old = execution->blocks[stack];
    if (needed <= old->capacity)
        return NULL;
    HX_TRY(hx_block_take(&execution->store, HX_MAX(needed, used + used / 2), &execution->blocks[stack]));
    tensor_of(execution, stack)->data = memcpy(execution->blocks[stack]->data, old->data, used);
    hx_block_drop(&execution->store, old);
    return NULL;
}

static hearth_error *push(hx_execution *execution, const hx_node *node, hx_value_id stack_id, const hx_tensor *item,
                          size_t index) {
    hx_tensor *stack = tensor_of(execution, stack_id);
    size_t bytes = hx_tensor_bytes(item);
    if (item->shape.rank == HX_MAX_RANK)
        return refuse(execution, node, "a stacked output would have too many dimensions");
    hx_shape expected = with_axis(item->shape, 0, index);
    if (!index)
        HX_TRY(hx_execution_make(execution, stack_id, item->type, expected));
    if (stack->type != item->type || !hx_shape_equal(&stack->shape, &expected))
        return refuse(execution, node, "a stacked output changes its shape between iterations");
    HX_TRY(grow_stack(execution, stack_id, index * bytes, (index + 1) * bytes));
    if (bytes)
        memcpy((uint8_t *)stack->data + index * bytes, item->data, bytes);
    stack->shape.dims[0]++;
    return NULL;
}

/* Moves the first axis of a finished stack to where the scan wants it. */
static hearth_error *arrange_stack(hx_execution *execution, const hx_node *node, hx_value_id value,
                                   hx_scan_axis order) {
    hx_tensor stack = *tensor_of(execution, value), arranged = stack;
    slicing around;
    if (!slice_along(&stack, order.axis, &around))
        return refuse(execution, node, "an output has no such axis");
    if (!around.axis && !order.reversed)
        return NULL;
    arranged.shape = with_axis(without_axis(stack.shape, 0), around.axis, stack.shape.dims[0]);
    slice_along(&arranged, order.axis, &around);
    hx_held source;
    HX_TRY(hx_execution_hold(execution, value, &source));
    hearth_error *error = hx_execution_make(execution, value, arranged.type, arranged.shape);
    uint8_t *to = tensor_of(execution, value)->data;
    for (size_t item = 0; !error && item < around.length; item++) {
        size_t place = order.reversed ? around.length - 1 - item : item;
        for (size_t i = 0; i < around.outer; i++)
            memcpy(to + (i * around.length + place) * around.inner,
                   (const uint8_t *)stack.data + (item * around.outer + i) * around.inner, around.inner);
    }
    hx_block_drop(&execution->store, source.block);
    return error;
}

/* ---- Iterations ---- */

/* `states` and `results` are the body's inputs and outputs from the first state on. */
static hearth_error *iterate(hx_execution *execution, const hx_node *node, const hx_value_id *states,
                             const hx_value_id *results, size_t index) {
    const hx_control *control = node->attributes.control;
    if (++execution->iterations > HX_MOST_ITERATIONS)
        return hx_error(HEARTH_INVALID_INPUT, "the model's loops did not end within %d iterations; check the inputs",
                        HX_MOST_ITERATIONS);
    share_all(execution, states, node->outputs, control->state_count);
    HX_TRY(hx_execution_run_nodes(execution, control->body.nodes, control->body.node_count));
    share_all(execution, node->outputs, results, control->state_count);
    for (size_t i = control->state_count; i < node->output_count; i++)
        HX_TRY(push(execution, node, node->outputs[i], tensor_of(execution, results[i]), index));
    return NULL;
}

/* Nothing tells the shape of an item that was never made. */
static hearth_error *make_empty_stacks(hx_execution *execution, const hx_node *node, const hx_value_id *results) {
    for (size_t i = node->attributes.control->state_count; i < node->output_count; i++) {
        hx_type type = execution->graph->values[results[i]].tensor.type;
        HX_TRY(hx_execution_make(execution, node->outputs[i], type ? type : HX_F32, hx_vector(0)));
    }
    return NULL;
}

static hearth_error *make_scalar(hx_execution *execution, hx_value_id value, hx_type type, const void *data) {
    HX_TRY(hx_execution_make(execution, value, type, (hx_shape){0}));
    memcpy(tensor_of(execution, value)->data, data, hx_type_bytes(type, 1));
    return NULL;
}

static hearth_error *run_loop(hx_execution *execution, const hx_node *node) {
    const hx_control *control = node->attributes.control;
    const hx_body *body = &control->body;
    const hx_tensor *trip_count = hx_node_input(node, execution->run.tensors, LOOP_TRIPS);
    if (trip_count && !is_single(trip_count, HX_I64))
        return refuse(execution, node, "its trip count must be one int64");
    int64_t trips = trip_count ? *(const int64_t *)trip_count->data : INT64_MAX, index = 0;
    bool goes_on = true;
    if (node->inputs[LOOP_CONDITION] != HX_NO_VALUE)
        HX_TRY(read_condition(execution, node, node->inputs[LOOP_CONDITION], &goes_on));
    share_all(execution, node->outputs, node->inputs + LOOP_STATES, control->state_count);
    for (; goes_on && index < trips; index++) {
        HX_TRY(make_scalar(execution, body->inputs[LOOP_TRIPS], HX_I64, &index));
        HX_TRY(make_scalar(execution, body->inputs[LOOP_CONDITION], HX_BOOL, &goes_on));
        HX_TRY(iterate(execution, node, body->inputs + LOOP_STATES, body->outputs + 1, (size_t)index));
        HX_TRY(read_condition(execution, node, body->outputs[0], &goes_on));
        leave_body(execution, body);
    }
    return index ? NULL : make_empty_stacks(execution, node, body->outputs + 1);
}

static hearth_error *scan_length(const hx_execution *execution, const hx_node *node, size_t *length) {
    const hx_control *control = node->attributes.control;
    for (size_t i = control->state_count; i < control->own_input_count; i++) {
        slicing around;
        if (!slice_along(tensor_of(execution, node->inputs[i]), control->input_axes[i - control->state_count].axis,
                         &around))
            return refuse(execution, node, "an input has no such axis");
        if (i > control->state_count && around.length != *length)
            return refuse(execution, node, "the scanned inputs differ in length");
        *length = around.length;
    }
    return NULL;
}

static hearth_error *slice_inputs(hx_execution *execution, const hx_node *node, size_t index) {
    const hx_control *control = node->attributes.control;
    for (size_t i = control->state_count; i < control->own_input_count; i++) {
        hx_scan_axis order = control->input_axes[i - control->state_count];
        slicing around = {0};
        slice_along(tensor_of(execution, node->inputs[i]), order.axis, &around);
        HX_TRY(take_slice(execution, control->body.inputs[i], node->inputs[i], around,
                          order.reversed ? around.length - 1 - index : index));
    }
    return NULL;
}

static hearth_error *run_scan(hx_execution *execution, const hx_node *node) {
    const hx_control *control = node->attributes.control;
    const hx_body *body = &control->body;
    size_t length = 0;
    HX_TRY(scan_length(execution, node, &length));
    share_all(execution, node->outputs, node->inputs, control->state_count);
    if (!length)
        return make_empty_stacks(execution, node, body->outputs);
    for (size_t index = 0; index < length; index++) {
        HX_TRY(slice_inputs(execution, node, index));
        HX_TRY(iterate(execution, node, body->inputs, body->outputs, index));
        leave_body(execution, body);
    }
    for (size_t i = control->state_count; i < node->output_count; i++)
        HX_TRY(arrange_stack(execution, node, node->outputs[i], control->output_axes[i - control->state_count]));
    return NULL;
}

hearth_error *hx_run_control(hx_execution *execution, const hx_node *node) {
    if (node->op == HX_OP_IF)
        return run_if(execution, node);
    return node->op == HX_OP_LOOP ? run_loop(execution, node) : run_scan(execution, node);
}
