/* Convolution in which each channel has its own filter, run by run of windows that the edges cut alike. */
#include "providers/cpu/spatial/spatial.h"

typedef struct depthwise_job {
    const hx_conv *conv;
    size_t pixels, tasks;
} depthwise_job;

/* Gives the run its input and its taps. */
static void list_taps(const hx_window_walk *walk, hx_tap *taps, hx_depthwise_run *run) {
    size_t step = (size_t)walk->geometry->axes[HX_WIDTH].dilation, first_pixel = 0;
    for (hx_tap_line line = {0}; hx_next_line(walk, &line);) {
        first_pixel = run->tap_count ? first_pixel : line.pixel;
        for (size_t i = 0; i < hx_taps_inside(walk); i++)
            taps[run->tap_count++] =
                (hx_tap){(line.pixel + i * step - first_pixel) * run->channels, (line.tap + i) * HX_PANEL_ROWS};
    }
    run->input += first_pixel * run->channels;
    run->step = run->tap_count ? run->step : 0;
    run->taps = taps;
}

/* For a line of values that are to become codes. */
static size_t spare_floats(const hx_conv *conv) {
    size_t line = (size_t)conv->geometry.axes[HX_WIDTH].windows * conv->geometry.channels;
    return conv->gives_codes ? hx_round_up(line, HX_PANEL_ROWS) : 0;
}

static void run_task(const void *context, size_t task, size_t thread) {
    const depthwise_job *job = context;
    const hx_conv *conv = job->conv;
    const hx_cpu_call *call = conv->call;
    float *spare = hx_cpu_thread_scratch(call->cpu, thread);
    size_t channels = conv->geometry.channels, pixel = hx_part_start(job->pixels, job->tasks, task);
    size_t end = hx_part_start(job->pixels, job->tasks, task + 1);
    for (hx_window_walk walk = hx_window_at(&conv->geometry, pixel); pixel < end; hx_next_window(&walk)) {
        hx_depthwise_run run = {
            .input = (const float *)conv->input,
            .step = (size_t)conv->geometry.axes[HX_WIDTH].stride * channels,
            .weights = (const float *)conv->panels,
            .panel_floats = conv->panel_bytes / sizeof(float),
            .pixels = HX_MIN(hx_run_length(&walk), end - pixel),
            .channels = channels,
            .output = conv->gives_codes ? spare : (float *)hx_cpu_output(call, 0)->data + pixel * channels,
        };
        list_taps(&walk, (hx_tap *)(spare + spare_floats(conv)), &run);
        call->cpu->kernels.spatial.depthwise(&run, &conv->finish);
        hx_activate_and_code(conv, run.output, run.pixels * channels, pixel * channels);
        pixel += run.pixels;
        walk.at[HX_WIDTH] += (int64_t)run.pixels - 1;
    }
}

size_t hx_depthwise_scratch(const hx_conv *conv) {
    return spare_floats(conv) * sizeof(float) + conv->geometry.taps * sizeof(hx_tap);
}

void hx_run_depthwise(const hx_conv *conv) {
    depthwise_job job = {conv, .pixels = hx_rows(hx_cpu_output(conv->call, 0))};
    job.tasks = hx_cpu_light_tasks(conv->call->cpu, job.pixels, job.pixels * conv->geometry.channels * 2);
    hx_pool_run_shares(conv->call->cpu->pool, run_task, &job, job.tasks);
}
