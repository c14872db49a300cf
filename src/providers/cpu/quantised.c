/* Between floats and integer codes. */
#include <math.h>

#include "graph/operator_info.h"
#include "providers/cpu/tensor/walk.h"

/* ---- With given scales ---- */

/* Beyond any code, and small enough for the rounding below. NaN becomes the lowest code. */
static float rounded(float value) {
    value = HX_MAX(value, -0x1p20F);
    return HX_MIN(value, 0x1p20F) + 0x1.8p23F - 0x1.8p23F;
}

/* The usual case: bytes, with one scale and zero. Signed codes are the unsigned ones with their top bit flipped. */
static bool convert_bytes(const hx_cpu_call *call, const hx_lane *lanes, size_t count) {
    bool quantises = call->node->op == HX_OP_QUANTISE;
    hx_lane codes = lanes[!quantises], floats = lanes[quantises];
    if (!hx_type_is_byte(codes.type) || codes.step != 1 || floats.type != HX_F32 || floats.step != sizeof(float) ||
        lanes[2].step || lanes[3].step)
        return false;
    uint8_t flip = codes.type == HX_I8 ? 128 : 0, zero = lanes[3].type == HX_F32 ? 0 : *lanes[3].data;
    hx_coding coding = {*(const float *)lanes[2].data, zero ^ flip};
    float *values = (float *)floats.data;
    if (quantises)
        call->cpu->kernels.round_to_codes(values, count, coding, codes.data);
    for (size_t i = 0; quantises && flip && i < count; i++)
        codes.data[i] ^= flip;
    for (size_t i = 0; !quantises && flip && i < count; i++)
        values[i] = (float)((codes.data[i] ^ flip) - coding.zero) * coding.scale;
    if (!quantises && !flip)
        call->cpu->kernels.decode(codes.data, count, coding, false, values);
    return true;
}

/* The lanes are the result, the values, the scales and the zeros. Writing saturates. */
static void convert_lanes(const void *context, const hx_lane *lanes, size_t count) {
    bool quantises = ((const hx_cpu_call *)context)->node->op == HX_OP_QUANTISE;
    if (convert_bytes(context, lanes, count))
        return;
    for (size_t first = 0; first < count; first += HX_CHUNK) {
        float spare[HX_WALK_OPERANDS][HX_CHUNK];
        size_t size = HX_MIN(HX_CHUNK, count - first);
        const float *values = hx_lane_read(hx_lane_from(lanes[1], first), size, HX_F32, spare[1]);
        const float *scales = hx_lane_read(hx_lane_from(lanes[2], first), size, HX_F32, spare[2]);
        const float *zeros = hx_lane_read(hx_lane_from(lanes[3], first), size, HX_F32, spare[3]);
        float *results = hx_lane_room(hx_lane_from(lanes[0], first), HX_F32, spare[0]);
        for (size_t i = 0; i < size; i++)
            results[i] = quantises ? rounded(values[i] / scales[i]) + zeros[i] : (values[i] - zeros[i]) * scales[i];
        hx_lane_write(hx_lane_from(lanes[0], first), size, HX_F32, results);
    }
}

static hearth_error *convert(const hx_cpu_call *call) {
    const hx_tensor *values = hx_cpu_input(call, HX_QUANTISED_VALUES);
    float otherwise[] = {[HX_QUANTISED_SCALE] = 1, [HX_QUANTISED_ZERO] = 0};
    hx_walk walk;
    hx_walk_start(&walk, &values->shape);
    hx_walk_add(&walk, hx_cpu_output(call, 0));
    hx_walk_add(&walk, values);
    for (size_t i = HX_QUANTISED_SCALE; i <= HX_QUANTISED_ZERO; i++) {
        const hx_tensor *given = hx_node_input(call->node, call->tensors, i);
        hx_tensor parameter = given ? *given : (hx_tensor){HX_F32, .data = &otherwise[i]};
        if (given)
            hx_quantised_parameter_shape(&values->shape, &given->shape, call->node->attributes.quantised.axis,
                                         &parameter.shape);
        hx_walk_add(&walk, &parameter);
    }
    hx_walk_run(call->cpu, &walk, convert_lanes, call);
    return NULL;
}

static void add_lanes(const void *context, const hx_lane *lanes, size_t count) {
    const hx_cpu_call *call = context;
    const hx_quantised_attributes *codings = &call->node->attributes.quantised;
    for (size_t first = 0; first < count; first += HX_CHUNK) {
        size_t size = HX_MIN(HX_CHUNK, count - first);
        _Alignas(64) float sums[HX_CHUNK];
        uint8_t repeated[HX_CHUNK];
        for (size_t side = 0; side < 2; side++) {
            hx_lane codes = hx_lane_from(lanes[1 + side], first);
            for (size_t i = 0; codes.step != 1 && i < size; i++)
                repeated[i] = *hx_lane_from(codes, i).data;
            call->cpu->kernels.decode(codes.step == 1 ? codes.data : repeated, size, codings->addends[side], side > 0,
                                      sums);
        }
        call->cpu->kernels.round_to_codes(sums, size, codings->coding, lanes[0].data + first);
    }
}

static hearth_error *add_codes(const hx_cpu_call *call) {
    hx_walk walk;
    hx_walk_operands(&walk, call);
    hx_walk_run(call->cpu, &walk, add_lanes, call);
    return NULL;
}

/* ---- With scales that follow the values ---- */

/* The range holds 0. */
static hx_coding coding_for(const float range[2]) {
    float scale = range[0] == range[1] ? 1 : (range[1] - range[0]) / UINT8_MAX;
    float zero = HX_MAX(-range[0] / scale, 0);
    return (hx_coding){scale, (int32_t)rintf(HX_MIN(zero, UINT8_MAX))};
}

static hearth_error *quantise_dynamically(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0);
    float range[2] = {0};
    call->cpu->kernels.widen_range(x->data, hx_shape_count(&x->shape), range);
    hx_coding coding = coding_for(range);
    call->cpu->kernels.round_to_codes(x->data, hx_shape_count(&x->shape), coding, hx_cpu_output(call, 0)->data);
    *(float *)hx_cpu_output(call, HX_QUANTISED_SCALE)->data = coding.scale;
    *(uint8_t *)hx_cpu_output(call, HX_QUANTISED_ZERO)->data = (uint8_t)coding.zero;
    return NULL;
}

typedef struct rows_job {
    const hx_kernels *kernels;
    const float *values;
    uint8_t *coded;
    size_t rows, columns, tasks;
} rows_job;

static uint8_t *coded_row(const rows_job *job, size_t row) {
    return job->coded + row * hx_coded_row_bytes(job->columns);
}

static hx_coding *coding_at(const rows_job *job, size_t row) {
    return hx_coding_of(coded_row(job, row), job->columns);
}

/* Each row's range waits in the place of its coding. */
static void measure_rows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const rows_job *job = context;
    size_t end = hx_part_start(job->rows, job->tasks, task + 1);
    for (size_t row = hx_part_start(job->rows, job->tasks, task); row < end; row++) {
        float range[2] = {0};
        _Static_assert(sizeof range == sizeof(hx_coding), "a range takes the place of a coding");
        job->kernels->widen_range(job->values + row * job->columns, job->columns, range);
        memcpy(coding_at(job, row), range, sizeof range);
    }
}

static void set_coding(const rows_job *job, size_t first, size_t end, hx_coding coding) {
    for (size_t row = first; row < end; row++)
        *coding_at(job, row) = coding;
}

static void choose_coding(const rows_job *job, size_t first, size_t end) {
    float range[2] = {0};
    for (size_t row = first; row < end; row++) {
        float own[2];
        memcpy(own, coding_at(job, row), sizeof own);
        range[0] = HX_MIN(range[0], own[0]);
        range[1] = HX_MAX(range[1], own[1]);
    }
    set_coding(job, first, end, coding_for(range));
}

/* From the last task back, since the rows that were measured last are still cached. */
static void round_rows(const void *context, size_t turn, __attribute__((unused)) size_t thread) {
    const rows_job *job = context;
    size_t task = job->tasks - 1 - turn;
    size_t end = hx_part_start(job->rows, job->tasks, task + 1);
    for (size_t row = hx_part_start(job->rows, job->tasks, task); row < end; row++) {
        job->kernels->round_to_codes(job->values + row * job->columns, job->columns, *coding_at(job, row),
                                     coded_row(job, row));
        for (size_t column = job->columns; column % HX_CODE_WORD; column++)
            coded_row(job, row)[column] = 0;
    }
}

static hearth_error *code_rows(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0), *offsets = hx_node_input(call->node, call->tensors, 1);
    hx_coding given = call->node->attributes.quantised.coding;
    rows_job job = {&call->cpu->kernels, x->data, hx_cpu_output(call, 0)->data, hx_rows(x), .columns = hx_columns(x)};
    job.tasks = hx_cpu_light_tasks(call->cpu, job.rows, job.rows * job.columns);
    if (offsets)
        HX_TRY(hx_cpu_check_offsets(call, offsets, job.rows));
    if (given.scale != 0) {
        set_coding(&job, 0, job.rows, given);
    } else {
        hx_pool_run(call->cpu->pool, measure_rows, &job, job.tasks);
        if (!offsets)
            choose_coding(&job, 0, job.rows);
        for (size_t text = 1; offsets && text < hx_columns(offsets); text++)
            choose_coding(&job, (size_t)hx_index_at(offsets, text - 1), (size_t)hx_index_at(offsets, text));
    }
    hx_pool_run(call->cpu->pool, round_rows, &job, job.tasks);
    return NULL;
}

hx_cpu_operator *const hx_cpu_quantised_operators[HX_OP_COUNT] = {
    [HX_OP_QUANTISE] = convert,    [HX_OP_DEQUANTISE] = convert,  [HX_OP_DYNAMIC_QUANTISE] = quantise_dynamically,
    [HX_OP_ADD_CODES] = add_codes, [HX_OP_CODE_ROWS] = code_rows,
};
