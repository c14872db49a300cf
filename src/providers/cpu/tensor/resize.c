/* Resizing, one axis after another. Each element of a pass is a weighted sum of a few of its input's. */
#include <math.h>
#include <string.h>

#include "providers/cpu/tensor/operators.h"

double hx_interpolation_weight(hx_interpolation interpolation, double cubic_slope, double distance) {
    double x = fabs(distance), a = cubic_slope;
    if (interpolation == HX_LINEAR)
        return fmax(1 - x, 0);
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

typedef struct tap {
    size_t place; /* OUTSIDE in an element's first tap, if the region has left the input there */
    float weight;
} tap;

#define OUTSIDE SIZE_MAX

/* From [outer, from_size, inner] to [outer, to_size, inner]. */
typedef struct pass {
    const hx_resize_attributes *attributes;
    double scale, start, end;
    size_t outer, from_size, to_size, inner;
    hx_tensor from, to;
    tap *taps; /* [to_size, tap_count] */
    size_t tap_count, tasks;
} pass;

static double source_of(const pass *job, double place) {
    double last = (double)job->from_size - 1, exact_size = job->scale * (double)job->from_size;
    double centred = (place + 0.5) / job->scale - 0.5;
    switch (job->attributes->alignment) {
    case HX_ALIGN_CENTRES:
        return centred;
    case HX_ALIGN_CENTRES_SYMMETRIC:
        return centred + (double)job->from_size / 2 * (1 - (double)job->to_size / exact_size);
    case HX_ALIGN_CENTRES_OR_FIRST:
        return job->to_size > 1 ? centred : 0;
    case HX_ALIGN_CENTRES_TO_EDGES:
        return centred + 0.5;
    case HX_ALIGN_CORNERS:
        return job->to_size > 1 ? place * last / (exact_size - 1) : 0;
    case HX_ALIGN_STARTS:
        return place / job->scale;
    default:
        return last * (job->start + (job->end - job->start) * (job->to_size > 1 ? place / (exact_size - 1) : 0.5));
    }
}

static double nearest(const pass *job, double source) {
    hx_rounding rounding = job->attributes->rounding;
    if (rounding <= HX_HALF_UP)
        return rounding == HX_HALF_UP ? floor(source + 0.5) : ceil(source - 0.5);
    return rounding == HX_UP || (rounding == HX_UP_IF_SHRINKING && job->scale < 1) ? ceil(source) : floor(source);
}

static size_t within(const pass *job, double place) {
    return (size_t)fmin(fmax(place, 0), (double)job->from_size - 1);
}

/* Antialiasing widens the filter by as much as the axis shrinks. */
static double narrowing(const pass *job) {
    return job->attributes->antialias ? fmin(job->scale, 1) : 1;
}

static void weigh(const pass *job, double source, tap *taps) {
    const hx_resize_attributes *attributes = job->attributes;
    double first = floor(source) + 1 - (double)job->tap_count / 2, total = 0;
    for (size_t i = 0; i < job->tap_count; i++) {
        double place = first + (double)i;
        double weight = hx_interpolation_weight(attributes->interpolation, attributes->cubic_slope,
                                                (place - source) * narrowing(job));
        taps[i].place = within(job, place);
        total += taps[i].weight = attributes->excludes_outside && (double)taps[i].place != place ? 0 : (float)weight;
    }
    for (size_t i = 0; total != 0 && i < job->tap_count; i++)
        taps[i].weight = (float)(taps[i].weight / total);
}

static hearth_error *make_taps(const hx_cpu_call *call, pass *job) {
    hx_interpolation interpolation = job->attributes->interpolation;
    size_t reach = (size_t)ceil((interpolation == HX_CUBIC ? 2 : 1) / narrowing(job));
    job->tap_count = interpolation == HX_NEAREST ? 1 : 2 * reach;
    HX_TRY(hx_cpu_check_room(call, job->to_size, job->tap_count * sizeof *job->taps));
    job->taps = hx_alloc(job->to_size, job->tap_count * sizeof *job->taps);
    if (!job->taps)
        return hx_no_memory();
    for (size_t i = 0; i < job->to_size; i++) {
        /* As a float, so that the rounding of a scale does not push a whole or half position to one side. */
        double source = (float)source_of(job, (double)i);
        tap *taps = job->taps + i * job->tap_count;
        if (job->attributes->alignment == HX_ALIGN_REGION && !(source >= 0 && source <= (double)job->from_size - 1))
            taps->place = OUTSIDE;
        else if (interpolation == HX_NEAREST)
            *taps = (tap){within(job, nearest(job, source)), 1};
        else
            weigh(job, source, taps);
    }
    return NULL;
}

static void blend(const pass *job, const tap *taps, const float *restrict from, float *restrict to) {
    size_t inner = job->inner;
    for (size_t i = 0; i < inner; i++)
        to[i] = taps->place == OUTSIDE ? job->attributes->outside : 0;
    for (size_t t = 0; t < job->tap_count && taps->place != OUTSIDE; t++) {
        const float *row = from + taps[t].place * inner, weight = taps[t].weight;
        for (size_t i = 0; weight != 0 && i < inner; i++)
            to[i] += weight * row[i];
    }
}

static void resize_part(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const pass *job = context;
    size_t bytes = hx_type_bytes(job->to.type, job->inner), rows = job->outer * job->to_size;
    size_t row = hx_part_start(rows, job->tasks, task), end = hx_part_start(rows, job->tasks, task + 1);
    const uint8_t *from = (const uint8_t *)job->from.data + row / job->to_size * job->from_size * bytes;
    for (size_t place = row % job->to_size; row < end; row++) {
        const tap *taps = job->taps + place * job->tap_count;
        uint8_t *to = (uint8_t *)job->to.data + row * bytes;
        if (job->tap_count > 1 || taps->place == OUTSIDE)
            blend(job, taps, (const float *)from, (float *)to);
        else if (bytes == sizeof(float))
            memcpy(to, from + taps->place * sizeof(float), sizeof(float));
        else
            memcpy(to, from + taps->place * bytes, bytes);
        if (++place == job->to_size) {
            place = 0;
            from += job->from_size * bytes;
        }
    }
}

static hearth_error *resize_axis(const hx_cpu_call *call, const hx_resizing *resizing, size_t axis, hx_tensor from,
                                 hx_tensor to) {
    pass job = {&hx_tensor_attributes_of(call)->resize,
                resizing->scales[axis],
                resizing->starts[axis],
                resizing->ends[axis],
                hx_dims_product(&to.shape, 0, axis),
                from.shape.dims[axis],
                to.shape.dims[axis],
                hx_dims_product(&to.shape, axis + 1, to.shape.rank),
                from,
                .to = to};
    HX_TRY(make_taps(call, &job));
    job.tasks = hx_cpu_light_tasks(call->cpu, job.outer * job.to_size, hx_shape_count(&to.shape) * job.tap_count);
    hx_pool_run(call->cpu->pool, resize_part, &job, job.tasks);
    hx_free(job.taps);
    return NULL;
}

/* Shrinking comes first, so nothing in between is larger than both the input and the output. Of the axes that grow, the
 * last goes first: its pass has no long rows to copy. */
static size_t order_axes(const hx_resizing *resizing, size_t order[HX_MAX_RANK]) {
    size_t count = 0, rank = resizing->shape.rank;
    for (size_t axis = 0; axis < rank; axis++)
        if (resizing->scales[axis] < 1)
            order[count++] = axis;
    for (size_t axis = rank; axis--;)
        if (resizing->scales[axis] > 1 ||
            (resizing->scales[axis] == 1 && (resizing->starts[axis] != 0 || resizing->ends[axis] != 1)))
            order[count++] = axis;
    return count;
}

hearth_error *hx_cpu_resize(const hx_cpu_call *call) {
    const hx_tensor *result = hx_cpu_output(call, 0);
    hx_tensor from = *hx_cpu_input(call, 0);
    hx_resizing resizing;
    hx_resizing_of(call->node, call->tensors, &resizing);
    size_t order[HX_MAX_RANK], count = order_axes(&resizing, order);
    if (!count)
        hx_copy_tensor(call->cpu, result, &from);
    hearth_error *error = NULL;
    void *between = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        hx_tensor to = from;
        to.shape.dims[order[i]] = result->shape.dims[order[i]];
        void *spent = between;
        between = i + 1 < count ? hx_realloc(NULL, hx_tensor_bytes(&to), 1) : NULL;
        to.data = i + 1 < count ? between : result->data;
        error = to.data ? resize_axis(call, &resizing, order[i], from, to) : hx_no_memory();
        hx_free(spent);
        from = to;
    }
    hx_free(between);
    return error;
}
