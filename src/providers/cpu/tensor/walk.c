#include "providers/cpu/tensor/walk.h"

#include <string.h>

enum { SHORT_LANE = 8, CACHE_LINE_WORDS = 8 };

void hx_walk_start(hx_walk *walk, const hx_shape *shape) {
    walk->rank = shape->rank;
    memcpy(walk->dims, shape->dims, sizeof shape->dims);
    walk->operand_count = 0;
}

hx_operand *hx_walk_add(hx_walk *walk, const hx_tensor *tensor) {
    hx_operand *operand = &walk->operands[walk->operand_count++];
    *operand = (hx_operand){.type = tensor->type, .data = tensor->data};
    size_t step = hx_element_size(tensor->type);
    for (size_t back = 1; back <= tensor->shape.rank; back++) {
        size_t size = tensor->shape.dims[tensor->shape.rank - back];
        operand->steps[walk->rank - back] = size == 1 ? 0 : (ptrdiff_t)step;
        step *= size;
    }
    return operand;
}

void hx_walk_operands(hx_walk *walk, const hx_cpu_call *call) {
    hx_walk_start(walk, &hx_cpu_output(call, 0)->shape);
    hx_walk_add(walk, hx_cpu_output(call, 0));
    for (size_t i = 0; i < call->node->input_count; i++)
        hx_walk_add(walk, hx_cpu_input(call, i));
}

static void swap_dimensions(hx_walk *walk, size_t a, size_t b) {
    size_t size = walk->dims[a];
    walk->dims[a] = walk->dims[b];
    walk->dims[b] = size;
    for (hx_operand *operand = walk->operands; operand < walk->operands + walk->operand_count; operand++) {
        ptrdiff_t step = operand->steps[a];
        operand->steps[a] = operand->steps[b];
        operand->steps[b] = step;
    }
}

static bool continues(const hx_walk *walk, size_t outer, size_t inner) {
    for (const hx_operand *operand = walk->operands; operand < walk->operands + walk->operand_count; operand++)
        if (operand->steps[outer] != operand->steps[inner] * (ptrdiff_t)walk->dims[inner])
            return false;
    return true;
}

/* Leaves at least one dimension, and makes the last one long. */
static void lengthen_lanes(hx_walk *walk) {
    size_t rank = 0;
    for (size_t i = 0; i < walk->rank; i++) {
        if (walk->dims[i] == 1)
            continue;
        if (rank && continues(walk, rank - 1, i))
            walk->dims[i] *= walk->dims[--rank];
        swap_dimensions(walk, rank++, i);
    }
    if (!rank)
        walk->dims[rank++] = 1;
    walk->rank = rank;
    if (rank > 1 && walk->dims[rank - 1] < SHORT_LANE && walk->dims[rank - 2] > walk->dims[rank - 1])
        swap_dimensions(walk, rank - 2, rank - 1);
}

typedef struct walk_job {
    const hx_walk *walk;
    hx_lane_visitor *visit;
    const void *context;
    size_t count, tasks;
} walk_job;

static void walk_part(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const walk_job *job = context;
    const hx_walk *walk = job->walk;
    size_t next = hx_part_start(job->count, job->tasks, task), end = hx_part_start(job->count, job->tasks, task + 1);
    size_t place[HX_WALK_RANK] = {0}, last = walk->rank - 1;
    for (size_t i = walk->rank, rest = next; rest && i--; rest /= walk->dims[i])
        place[i] = rest % walk->dims[i];
    while (next < end) {
        hx_lane lanes[HX_WALK_OPERANDS];
        for (size_t i = 0; i < walk->operand_count; i++) {
            const hx_operand *operand = &walk->operands[i];
            lanes[i] = (hx_lane){operand->type, operand->data, operand->steps[last]};
            for (size_t axis = 0; axis <= last; axis++)
                lanes[i].data += (ptrdiff_t)place[axis] * operand->steps[axis];
        }
        size_t count = HX_MIN(walk->dims[last] - place[last], end - next);
        job->visit(job->context, lanes, count);
        next += count;
        place[last] = 0;
        for (size_t axis = last; axis-- && ++place[axis] == walk->dims[axis];)
            place[axis] = 0;
    }
}

void hx_walk_run(const hx_cpu *cpu, hx_walk *walk, hx_lane_visitor *visit, const void *context) {
    walk_job job = {walk, visit, context, .count = 1};
    for (size_t i = 0; i < walk->rank; i++)
        job.count *= walk->dims[i];
    if (!job.count)
        return;
    lengthen_lanes(walk);
    job.tasks = hx_cpu_light_tasks(cpu, job.count, job.count);
    hx_pool_run(cpu->pool, walk_part, &job, job.tasks);
}

static void copy_lanes(__attribute__((unused)) const void *context, const hx_lane *lanes, size_t count) {
    hx_lane_copy(lanes[0], lanes[1], count);
}

void hx_walk_copy(const hx_cpu *cpu, hx_walk *walk) {
    hx_walk_run(cpu, walk, copy_lanes, NULL);
}

void hx_copy_permuted(const hx_cpu *cpu, void *to, const hx_tensor *from, const size_t order[HX_MAX_RANK]) {
    hx_tensor permuted = {from->type, from->shape, to};
    for (size_t i = 0; i < from->shape.rank; i++)
        permuted.shape.dims[i] = from->shape.dims[order[i]];
    hx_walk walk;
    hx_walk_start(&walk, &permuted.shape);
    hx_walk_add(&walk, &permuted);
    hx_operand *source = hx_walk_add(&walk, from), stored = *source;
    for (size_t i = 0; i < from->shape.rank; i++)
        source->steps[i] = stored.steps[order[i]];
    hx_walk_copy(cpu, &walk);
}

void hx_copy_tensor(const hx_cpu *cpu, const hx_tensor *to, const hx_tensor *from) {
    hx_walk walk;
    hx_walk_start(&walk, &to->shape);
    hx_walk_add(&walk, to);
    hx_walk_add(&walk, from);
    hx_walk_copy(cpu, &walk);
}

hx_lines hx_lines_along(const hx_cpu_call *call, int64_t axis) {
    const hx_shape *shape = &hx_cpu_input(call, 0)->shape;
    size_t place = hx_place_of(axis, shape->rank), inner = hx_dims_product(shape, place + 1, shape->rank);
    return (hx_lines){call, hx_dims_product(shape, 0, place) * inner, shape->dims[place], inner, NULL};
}

hx_lane hx_line_of(const hx_lines *lines, const hx_tensor *tensor, size_t length, size_t line) {
    hx_lane lane = hx_dense_lane(tensor->type, tensor->data);
    if (length)
        lane =
            hx_lane_from(lane, lines->inner == 1 ? line * length
                                                 : line / lines->inner * length * lines->inner + line % lines->inner);
    lane.step *= (ptrdiff_t)lines->inner;
    return lane;
}

typedef struct lines_job {
    const hx_lines *lines;
    hx_line_visitor *visit;
    uint64_t *spare;
    size_t spare_words, tasks;
    bool spare_by_task;
} lines_job;

static void visit_lines(const void *context, size_t task, size_t thread) {
    const lines_job *job = context;
    void *spare = job->spare + (job->spare_by_task ? task : thread) * job->spare_words;
    size_t end = hx_part_start(job->lines->count, job->tasks, task + 1);
    for (size_t line = hx_part_start(job->lines->count, job->tasks, task); line < end; line++)
        job->visit(job->lines, line, spare);
}

hearth_error *hx_lines_run(const hx_lines *lines, size_t spare_words, hx_line_visitor *visit) {
    const hx_cpu *cpu = lines->call->cpu;
    lines_job job = {lines, visit, .spare_words = spare_words + CACHE_LINE_WORDS};
    job.tasks = hx_cpu_light_tasks(cpu, lines->count, lines->count * lines->length);
    job.spare_by_task = job.tasks < cpu->threads;
    size_t word_bytes = HX_MIN(job.tasks, cpu->threads) * sizeof *job.spare;
    HX_TRY(hx_cpu_check_room(lines->call, job.spare_words, word_bytes));
    /* From the heap, since callers on other threads would have to queue for the provider's scratch memory. */
    job.spare = hx_alloc(job.spare_words, word_bytes);
    if (!job.spare)
        return hx_no_memory();
    hx_pool_run(cpu->pool, visit_lines, &job, job.tasks);
    hx_free(job.spare);
    return NULL;
}
