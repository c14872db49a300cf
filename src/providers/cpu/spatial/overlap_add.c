/* Adds each window to the pixels that it covers. Windows overlap, so threads share out the images and the channels. */
#include <string.h>

#include "providers/cpu/spatial/spatial.h"

typedef struct overlap_job {
    const hx_cpu_call *call;
    hx_geometry geometry;
    size_t parts;
} overlap_job;

static void add_window(const overlap_job *job, const hx_window_walk *walk, const float *window, size_t channel,
                       size_t count) {
    size_t outputs = job->geometry.outputs, per_group = outputs / job->geometry.groups;
    size_t step = (size_t)job->geometry.axes[HX_WIDTH].dilation;
    float *output = (float *)hx_cpu_output(job->call, 0)->data + channel;
    window += (channel - channel % per_group) * job->geometry.taps + channel % per_group;
    for (hx_tap_line line = {0}; hx_next_line(walk, &line);)
        for (size_t i = 0; i < hx_taps_inside(walk); i++) {
            float *sums = output + (line.pixel + i * step) * outputs;
            job->call->cpu->kernels.add(sums, window + (line.tap + i) * per_group, count, sums);
        }
}

static void add_windows(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const overlap_job *job = context;
    const hx_tensor *x = hx_cpu_input(job->call, HX_OVERLAP_INPUT);
    size_t outputs = job->geometry.outputs, per_group = outputs / job->geometry.groups;
    size_t windows = hx_rows(x) / job->geometry.batch, first = task / job->parts * windows;
    size_t start = HX_PANEL_ROWS * hx_part_start(hx_panel_count(outputs), job->parts, task % job->parts);
    size_t end = HX_PANEL_ROWS * hx_part_start(hx_panel_count(outputs), job->parts, task % job->parts + 1);
    end = HX_MIN(end, outputs);
    hx_window_walk walk = hx_window_at(&job->geometry, first);
    for (size_t index = first; index < first + windows; index++, hx_next_window(&walk))
        for (size_t channel = start, count; channel < end; channel += count) {
            count = HX_MIN(end - channel, per_group - channel % per_group);
            add_window(job, &walk, (const float *)x->data + index * job->geometry.channels, channel, count);
        }
}

hearth_error *hx_cpu_overlap_add(const hx_cpu_call *call) {
    overlap_job job = {.call = call};
    hx_geometry_of(call->node, call->tensors, &job.geometry);
    memset(hx_cpu_output(call, 0)->data, 0, hx_tensor_bytes(hx_cpu_output(call, 0)));
    job.parts = HX_MIN(hx_panel_count(job.geometry.outputs), call->cpu->threads);
    if (hx_rows(hx_cpu_input(call, HX_OVERLAP_INPUT)))
        hx_pool_run(call->cpu->pool, add_windows, &job, job.geometry.batch * job.parts);
    return NULL;
}
