/* Pooling: each window gives one pixel. */
#include <math.h>

#include "providers/cpu/spatial/spatial.h"

typedef struct pool_job {
    const hx_cpu_call *call;
    hx_geometry geometry;
    size_t pixels, tasks;
} pool_job;

/* The place of a value in the input as it was channels-first. */
static int64_t planar_index(const pool_job *job, size_t pixel, size_t channel) {
    const hx_slide *axes = job->geometry.axes;
    int64_t width = axes[HX_WIDTH].pixels, height = axes[HX_HEIGHT].pixels, depth = axes[HX_DEPTH].pixels;
    int64_t plane = depth * height * width, image = (int64_t)pixel / plane, place = (int64_t)pixel % plane;
    if (job->call->node->attributes.spatial.pool.column_major)
        place = (place % width * height + place / width % height) * depth + place / width / height;
    return (image * (int64_t)job->geometry.channels + (int64_t)channel) * plane + place;
}

static void take_line(const pool_job *job, size_t pixel, size_t count, float *result, int64_t *indices) {
    const hx_spatial_attributes *attributes = &job->call->node->attributes.spatial;
    const hx_spatial_kernels *kernels = &job->call->cpu->kernels.spatial;
    size_t channels = job->geometry.channels, step = (size_t)job->geometry.axes[HX_WIDTH].dilation;
    const float *line = (const float *)hx_cpu_input_data(job->call, 0) + pixel * channels;
    if (!indices && attributes->pool.function != HX_WINDOW_NORM) {
        bool is_largest = attributes->pool.function == HX_WINDOW_LARGEST;
        (is_largest ? kernels->keep_largest : kernels->add_pixels)(line, step * channels, count, channels, result);
        return;
    }
    for (size_t tap = 0; tap < count; tap++)
        for (size_t i = 0; i < channels; i++) {
            float value = line[tap * step * channels + i];
            if (!indices) {
                result[i] += powf(fabsf(value), attributes->pool.order);
            } else if (value > result[i] || (value == result[i] && indices[i] < 0)) {
                result[i] = value;
                indices[i] = planar_index(job, pixel + tap * step, i);
            }
        }
}

static float taps_counted(const hx_window_walk *walk, bool with_padding) {
    float count = 1;
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++) {
        hx_slide padded = walk->geometry->axes[i];
        padded.pixels += padded.before + padded.after;
        padded.before = 0;
        hx_reach reach = with_padding ? hx_reach_of(&padded, walk->at[i]) : walk->reach[i];
        count *= (float)(reach.end - reach.first);
    }
    return count;
}

static void pool_window(const pool_job *job, const hx_window_walk *walk, float *result, int64_t *indices) {
    const hx_spatial_attributes *attributes = &job->call->node->attributes.spatial;
    hx_window_function function = attributes->pool.function;
    size_t channels = job->geometry.channels;
    for (size_t i = 0; i < channels; i++)
        result[i] = function == HX_WINDOW_LARGEST ? -INFINITY : 0;
    for (size_t i = 0; indices && i < channels; i++)
        indices[i] = -1;
    for (hx_tap_line line = {0}; hx_next_line(walk, &line);)
        take_line(job, line.pixel, hx_taps_inside(walk), result, indices);
    if (function == HX_WINDOW_NORM)
        for (size_t i = 0; i < channels; i++)
            result[i] = powf(result[i], 1 / attributes->pool.order);
    else if (function != HX_WINDOW_LARGEST)
        job->call->cpu->kernels.scale(result, 1 / taps_counted(walk, function == HX_WINDOW_MEAN_WITH_PADDING), channels,
                                      result);
}

static void pool_windows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const pool_job *job = context;
    float *results = hx_cpu_output(job->call, 0)->data;
    int64_t *indices = job->call->node->output_count > 1 ? hx_cpu_output(job->call, 1)->data : NULL;
    size_t pixel = hx_part_start(job->pixels, job->tasks, task), end = hx_part_start(job->pixels, job->tasks, task + 1);
    for (hx_window_walk walk = hx_window_at(&job->geometry, pixel); pixel < end; pixel++, hx_next_window(&walk)) {
        size_t offset = pixel * job->geometry.channels;
        pool_window(job, &walk, results + offset, indices ? indices + offset : NULL);
    }
}

hearth_error *hx_cpu_pool_windows(const hx_cpu_call *call) {
    pool_job job = {call, .pixels = hx_rows(hx_cpu_output(call, 0))};
    hx_geometry_of(call->node, call->tensors, &job.geometry);
    job.tasks = hx_cpu_light_tasks(call->cpu, job.pixels, hx_shape_count(&hx_cpu_input(call, 0)->shape));
    hx_pool_run_shares(call->cpu->pool, pool_windows, &job, job.tasks);
    return NULL;
}
