/* Turns a node into launches. */
#include <inttypes.h>

#include "graph/tensor_geometry.h"
#include "providers/gpu/gpu.h"

/* Up to so many tokens, reading the weights again for each beats filling a tile with mostly nothing. */
enum { FEW_TOKENS = 8 };

_Static_assert(HX_GPU_RELU == HX_RELU && HX_GPU_SIGMOID == HX_SIGMOID && HX_GPU_TANH == HX_TANH &&
                   HX_GPU_SILU == HX_SILU && HX_GPU_GELU == HX_GELU && HX_GPU_GELU_TANH == HX_GELU_TANH &&
                   HX_ACTIVATION_COUNT == HX_GELU_TANH + 1,
               "the kernels know every activation by its number");
_Static_assert(HX_GPU_ADD == HX_ADD && HX_GPU_SUBTRACT == HX_SUBTRACT && HX_GPU_MULTIPLY == HX_MULTIPLY &&
                   HX_GPU_DIVIDE == HX_DIVIDE && HX_GPU_RANK == HX_MAX_RANK,
               "likewise for broadcasting");

static uint32_t count_of(const hx_tensor *tensor) {
    return (uint32_t)hx_shape_count(&tensor->shape);
}

/* How many elements lie in the dimensions from `axis` on. */
static uint32_t count_from(const hx_tensor *tensor, int64_t axis) {
    return (uint32_t)hx_dims_product(&tensor->shape, hx_place_of(axis, tensor->shape.rank), tensor->shape.rank);
}

/* ---- Weights ---- */

static const hx_gpu_value *value_of(const hx_gpu_call *call, size_t index) {
    return &call->self->values[call->node->inputs[index]];
}

/* Ids that the device has made are a selection of those that an earlier look-up has checked. */
static hearth_error *check_ids(const hx_gpu_call *call, int64_t rows) {
    const hx_tensor *ids = hx_gpu_operand(call, 1);
    for (size_t i = 0, count = value_of(call, 1)->made_on_device ? 0 : count_of(ids); i < count; i++) {
        int64_t id = hx_index_at(ids, i);
        if (id < -rows || id >= rows)
            return hx_error(HEARTH_INVALID_INPUT, "index %" PRId64 " is outside a table of %" PRId64 " rows", id, rows);
    }
    return NULL;
}

static hearth_error *embed(const hx_gpu_call *call) {
    const hx_gpu_value *table = value_of(call, 0);
    const hx_tensor *ids = hx_gpu_operand(call, 1);
    HX_TRY(check_ids(call, table->matrix.rows));
    hx_embed_arguments job = {table->matrix, hx_gpu_from(call, 1), hx_gpu_to(call, 0), count_of(ids),
                              ids->type == HX_I32 ? 1 : 2};
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_embed, table->format,
                  hx_gpu_groups_for(job.count * hx_divide_up(job.table.columns, 4)), job);
    return NULL;
}

/* The second product of a gated pair multiplies into what the first has left. */
static void linear(const hx_gpu_call *call) {
    bool gated = call->node->attributes.linear.gated;
    size_t count = hx_linear_weight_count(call->node), tokens = hx_rows(hx_gpu_output(call));
    for (size_t i = 0; i < count; i++) {
        const hx_gpu_value *weight = value_of(call, HX_LINEAR_WEIGHT + 2 * i);
        hx_product_arguments job = {
            .weight = weight->matrix,
            .x = hx_gpu_from(call, HX_LINEAR_INPUT),
            .bias = hx_gpu_from(call, HX_LINEAR_BIAS + 2 * i),
            .factors = gated && i ? hx_gpu_to(call, 0) : 0,
            .residual = i + 1 == count ? hx_gpu_from(call, HX_LINEAR_RESIDUAL) : 0,
            .result = hx_gpu_to(call, gated ? 0 : i),
            .tokens = (uint32_t)tokens,
            .activation = gated && i ? HX_NO_ACTIVATION : call->node->attributes.linear.activation,
        };
        bool is_few = tokens <= FEW_TOKENS;
        size_t groups = is_few ? tokens * hx_divide_up(job.weight.rows, HX_FEW_OUTPUTS)
                               : hx_divide_up(tokens, HX_TILE_TOKENS) * hx_divide_up(job.weight.rows, HX_TILE_OUTPUTS);
        HX_GPU_LAUNCH(&call->self->queue, is_few ? hx_gpu_few : hx_gpu_many, weight->format, groups, job);
    }
}

/* ---- Copies ---- */

static void select_rows(const hx_gpu_call *call) {
    uint32_t width = count_from(hx_gpu_output(call), 1);
    hx_gpu_copy_rows(&call->self->queue,
                     (hx_copy_arguments){hx_gpu_from(call, 0), hx_gpu_to(call, 0), hx_gpu_from(call, 1),
                                         count_of(hx_gpu_operand(call, 1)), width, width, width});
}

static void select_columns(const hx_gpu_call *call) {
    hx_column_runs runs = call->node->attributes.columns;
    uint32_t width = (uint32_t)runs.count;
    hx_gpu_copy_rows(&call->self->queue,
                     (hx_copy_arguments){hx_gpu_from(call, 0) + runs.first * sizeof(float), hx_gpu_to(call, 0), 0,
                                         count_of(hx_gpu_output(call)) / width, width, (uint32_t)runs.stride, width});
}

static void concatenate(const hx_gpu_call *call) {
    int64_t axis = call->node->attributes.tensor.axis;
    uint32_t stride = count_from(hx_gpu_output(call), axis);
    hx_address target = hx_gpu_to(call, 0);
    for (size_t i = 0; stride && i < call->node->input_count; i++) {
        uint32_t width = count_from(hx_gpu_operand(call, i), axis), rows = count_of(hx_gpu_output(call)) / stride;
        hx_gpu_copy_rows(&call->self->queue,
                         (hx_copy_arguments){hx_gpu_from(call, i), target, 0, rows, width, width, stride});
        target += width * sizeof(float);
    }
}

/* ---- Element by element ---- */

static void map(const hx_gpu_call *call, hx_map_arguments job) {
    job.x = hx_gpu_from(call, 0);
    job.result = hx_gpu_to(call, 0);
    job.count = count_of(hx_gpu_output(call));
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_map, 0, hx_gpu_groups_for(job.count), job);
}

static void set_steps(const hx_shape *shape, uint32_t steps[HX_GPU_RANK]) {
    size_t step = 1;
    for (size_t i = 0; i < shape->rank; i++) {
        size_t size = shape->dims[shape->rank - 1 - i];
        steps[i] = size == 1 ? 0 : (uint32_t)step;
        step *= size;
    }
}

/* Combines `first`, which has that shape, with an input, into the output. */
static void broadcast(const hx_gpu_call *call, hx_binary function, hx_address first, const hx_shape *shape,
                      size_t input) {
    const hx_tensor *result = hx_gpu_output(call);
    hx_broadcast_arguments job = {first, hx_gpu_from(call, input), hx_gpu_to(call, 0), count_of(result),
                                  .rank = (uint32_t)result->shape.rank};
    for (size_t i = 0; i < job.rank; i++)
        job.sizes[i] = (uint32_t)result->shape.dims[job.rank - 1 - i];
    set_steps(shape, job.first_steps);
    set_steps(&hx_gpu_operand(call, input)->shape, job.second_steps);
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_broadcast, function, hx_gpu_groups_for(job.count), job);
}

/* ---- Rows ---- */

static bool is_row_or_absent(const hx_tensor *tensor, uint32_t width) {
    return !tensor || (count_of(tensor) == width && hx_columns(tensor) == width);
}

static void norm(const hx_gpu_call *call, uint32_t variant, uint32_t width, float epsilon) {
    const hx_tensor *result = hx_gpu_output(call);
    bool is_fused = is_row_or_absent(hx_gpu_input(call, 1), width) && is_row_or_absent(hx_gpu_input(call, 2), width);
    hx_norm_arguments job = {
        hx_gpu_from(call, 0), is_fused ? hx_gpu_from(call, 1) : 0, is_fused ? hx_gpu_from(call, 2) : 0,
        hx_gpu_to(call, 0),   count_of(result) / HX_MAX(width, 1), width,
        .epsilon = epsilon};
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_norm, variant, job.rows, job);
    for (size_t i = 1; !is_fused && i <= 2; i++)
        if (hx_gpu_input(call, i))
            broadcast(call, i == 1 ? HX_MULTIPLY : HX_ADD, job.result, &result->shape, i);
}

static uint32_t table_rows(const hx_tensor *table) {
    return table && table->shape.rank > 1 ? (uint32_t)hx_rows(table) : 0;
}

static void angles(const hx_gpu_call *call) {
    const hx_tensor *result = hx_gpu_output(call);
    hx_angles_arguments job = {hx_gpu_from(call, HX_ANGLES_POSITIONS),
                               hx_gpu_from(call, HX_ANGLES_LENGTHS),
                               hx_gpu_from(call, HX_ANGLES_FREQUENCIES),
                               hx_gpu_from(call, HX_ANGLES_LONG_FREQUENCIES),
                               hx_gpu_to(call, 0),
                               (uint32_t)hx_rows(result),
                               (uint32_t)hx_columns(result),
                               table_rows(hx_gpu_input(call, HX_ANGLES_FREQUENCIES)),
                               table_rows(hx_gpu_input(call, HX_ANGLES_LONG_FREQUENCIES)),
                               (uint32_t)HX_MIN(call->node->attributes.angles.long_above, UINT32_MAX),
                               call->node->attributes.angles.magnitude};
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_angles, 0, hx_gpu_groups_for(count_of(result)), job);
}

static void rope(const hx_gpu_call *call) {
    const hx_tensor *result = hx_gpu_output(call);
    hx_rope_arguments job = {hx_gpu_from(call, 0),
                             hx_gpu_from(call, 1),
                             hx_gpu_to(call, 0),
                             (uint32_t)hx_rows(result),
                             (uint32_t)hx_columns(result),
                             (uint32_t)call->node->attributes.rope.head_size,
                             (uint32_t)hx_columns(hx_gpu_operand(call, 1)) / 2,
                             .adjacent = call->node->attributes.rope.adjacent};
    HX_GPU_LAUNCH(&call->self->queue, hx_gpu_rope, 0, hx_gpu_groups_for(count_of(result)), job);
}

hearth_error *hx_gpu_launch_node(const hx_gpu_call *call) {
    const hx_attributes *attributes = &call->node->attributes;
    switch (call->node->op) {
    case HX_OP_EMBED:
        return embed(call);
    case HX_OP_ATTENTION:
    case HX_OP_TEXT_ATTENTION:
    case HX_OP_BATCH_ATTENTION:
        return hx_gpu_launch_attention(call);
    case HX_OP_LINEAR:
        linear(call);
        break;
    case HX_OP_SELECT_ROWS:
        select_rows(call);
        break;
    case HX_OP_SELECT_COLUMNS:
        select_columns(call);
        break;
    case HX_OP_CONCAT:
        concatenate(call);
        break;
    case HX_OP_SCALE:
        map(call, (hx_map_arguments){.factor = attributes->scale.factor, .cap = attributes->scale.cap});
        break;
    case HX_OP_ADD:
        map(call, (hx_map_arguments){.terms = hx_gpu_from(call, 1), .factor = 1});
        break;
    case HX_OP_ACTIVATE:
    case HX_OP_GATE:
        map(call,
            (hx_map_arguments){.factors = hx_gpu_from(call, 1), .activation = attributes->activation, .factor = 1});
        break;
    case HX_OP_BINARY:
        broadcast(call, attributes->tensor.binary, hx_gpu_from(call, 0), &hx_gpu_operand(call, 0)->shape, 1);
        break;
    case HX_OP_RMS_NORM:
        norm(call, HX_GPU_RMS_NORM, count_of(hx_gpu_operand(call, 1)), attributes->norm.epsilon);
        break;
    case HX_OP_LAYER_NORM:
        norm(call, attributes->tensor.layer_norm.uncentred ? HX_GPU_RMS_NORM : HX_GPU_LAYER_NORM,
             count_from(hx_gpu_output(call), attributes->tensor.layer_norm.axis),
             attributes->tensor.layer_norm.epsilon);
        break;
    case HX_OP_ROPE_ANGLES:
        angles(call);
        break;
    case HX_OP_ROPE:
        rope(call);
        break;
    default: /* a view */
        hx_gpu_copy_bytes(&call->self->queue, hx_gpu_to(call, 0), hx_gpu_from(call, 0),
                          hx_tensor_bytes(hx_gpu_output(call)));
    }
    return NULL;
}
