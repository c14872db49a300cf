/* Convolution as a matrix product. A task gathers the windows of a band of output pixels into rows, unless the input
 * already is those rows, multiplies them by some panels, and finishes each tile of sums while it is in cache. */
#include <string.h>

#include "providers/cpu/spatial/spatial.h"

enum { BAND_PIXELS = 96, MOST_PIXELS = 256, TILE_FLOATS = MOST_PIXELS * 4 * HX_PANEL_ROWS };

typedef struct product_job {
    const hx_conv *conv;
    hx_geometry geometry; /* with the windows that a wider residual repeats */
    bool repeats_image, gathers;
    size_t element_bytes, row_stride; /* of the product's input, the second in elements */
    size_t pixels, bands, parts;
} product_job;

typedef struct band {
    size_t first, pixels, group;
    const uint8_t *rows;
    size_t stride;
} band;

static bool is_pointwise(const hx_geometry *geometry) {
    for (const hx_slide *axis = geometry->axes; axis < geometry->axes + HX_SPATIAL_AXES; axis++)
        if (axis->kernel != 1 || axis->stride != 1 || axis->pixels != axis->windows)
            return false;
    return true;
}

static void repeat_windows(product_job *job, const hx_shape *output) {
    job->repeats_image = job->geometry.batch != output->dims[0];
    for (size_t i = 1; i + 1 < output->rank; i++) {
        hx_slide *axis = &job->geometry.axes[i + HX_SPATIAL_AXES + 1 - output->rank];
        axis->stride = axis->windows == (int64_t)output->dims[i] ? axis->stride : 0;
        axis->windows = (int64_t)output->dims[i];
    }
}

/* Threads share out the pixels, which so stay in their caches from layer to layer, and each reads all the weights. With
 * too few pixels for that, they share out the weights. */
static product_job plan(const hx_conv *conv) {
    const hx_tensor *output = hx_cpu_output(conv->call, 0);
    bool is_float = hx_cpu_input(conv->call, HX_CONV_INPUT)->type == HX_F32;
    product_job job = {conv, conv->geometry, .element_bytes = is_float ? sizeof(float) : 1, .pixels = hx_rows(output)};
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    job.row_stride = is_float ? (hx_divide_up(conv->columns, 16) | 1) * 16 : hx_coded_row_bytes(conv->columns);
    repeat_windows(&job, &output->shape);
    job.gathers = !is_pointwise(&job.geometry) || job.repeats_image || !is_float;
    size_t threads = conv->call->cpu->threads, panels = hx_panel_count(job.geometry.outputs / job.geometry.groups);
    if (job.pixels < HX_MIN(job.geometry.outputs / job.geometry.groups, threads * BAND_PIXELS))
        job.bands = hx_divide_up(job.pixels, MOST_PIXELS);
    else
        job.bands = HX_MIN(hx_round_up(hx_divide_up(job.pixels, BAND_PIXELS), threads), hx_divide_up(job.pixels, 12));
    job.parts = HX_MIN(panels, hx_divide_up(threads, job.bands * job.geometry.groups));
    if (job.bands < 4 * threads && job.bands * job.geometry.groups % threads)
        job.parts = HX_MIN(panels, threads);
    return job;
}

static const uint8_t *group_input(const product_job *job, size_t group) {
    return job->conv->input + group * (job->geometry.channels / job->geometry.groups) * job->element_bytes;
}

static bool is_inside(const hx_window_walk *walk) {
    for (size_t i = 0; i < HX_SPATIAL_AXES; i++)
        if (walk->reach[i].first || walk->reach[i].end < walk->geometry->axes[i].kernel)
            return false;
    return true;
}

static void end_coded_row(const hx_conv *conv, uint8_t *row) {
    for (size_t column = conv->columns; column % HX_CODE_WORD; column++)
        row[column] = 0;
    *hx_coding_of(row, conv->columns) = (hx_coding){1, conv->input_zero};
}

/* Of neighbouring windows that the edges cut alike. */
static void gather_run(const product_job *job, const uint8_t *input, const hx_window_walk *walk, size_t pixels,
                       uint8_t *rows) {
    const hx_slide *axis = &job->geometry.axes[HX_WIDTH];
    size_t pixel_bytes = job->geometry.channels * job->element_bytes, tap_bytes = pixel_bytes / job->geometry.groups;
    size_t tap_step = (size_t)axis->dilation * pixel_bytes, window_step = (size_t)axis->stride * pixel_bytes;
    size_t row_bytes = job->row_stride * job->element_bytes, count = hx_taps_inside(walk);
    size_t joined = tap_step == tap_bytes ? count : 1;
    for (size_t i = 0; job->conv->unit_scales && i < pixels; i++)
        end_coded_row(job->conv, rows + i * row_bytes);
    for (size_t i = 0, cut = is_inside(walk) ? 0 : pixels; i < cut; i++)
        memset(rows + i * row_bytes, job->conv->input_zero, job->geometry.taps * tap_bytes);
    for (hx_tap_line line = {0}; hx_next_line(walk, &line);)
        for (size_t tap = 0; tap < count; tap += joined)
            for (size_t i = 0; i < pixels; i++)
                memcpy(rows + i * row_bytes + (line.tap + tap) * tap_bytes,
                       input + line.pixel * pixel_bytes + tap * tap_step + i * window_step, joined * tap_bytes);
}

static void gather(const product_job *job, const band *at, uint8_t *rows) {
    hx_window_walk walk = hx_window_at(&job->geometry, at->first);
    for (size_t done = 0, pixels; done < at->pixels; done += pixels, hx_next_window(&walk)) {
        pixels = HX_MIN(hx_run_length(&walk), at->pixels - done);
        walk.image = job->repeats_image ? 0 : walk.image;
        gather_run(job, group_input(job, at->group), &walk, pixels, rows + done * job->row_stride * job->element_bytes);
        walk.at[HX_WIDTH] += (int64_t)pixels - 1;
    }
}

static void multiply(const product_job *job, const band *at, size_t first_panel, size_t panels, float *sums) {
    const hx_conv *conv = job->conv;
    const hx_kernels *kernels = &conv->call->cpu->kernels;
    const uint8_t *weights = conv->panels + first_panel * conv->panel_bytes;
    if (conv->unit_scales)
        kernels->multiply_integers(&(hx_integer_product){weights, panels, conv->columns, conv->unit_scales,
                                                         conv->weight_zeros + first_panel * HX_PANEL_ROWS, at->rows,
                                                         at->pixels, .output = sums});
    else
        kernels->weights[HX_F32].multiply(
            &(hx_product){weights, panels, conv->panel_bytes, conv->columns, at->rows, at->pixels, sums, at->stride});
}

/* The integer product gives floats, which hold a sum exactly only up to 2^24. Larger ones are rare, and summed anew. */
static int32_t whole_sum(const hx_conv *conv, const uint8_t *codes, size_t output, float rounded) {
    if (fabsf(rounded) < 0x1p24F)
        return (int32_t)rounded;
    const hx_byte_panel *panel = hx_byte_panel_at(conv->panels, output / HX_PANEL_ROWS, conv->columns);
    uint32_t sum = 0;
    for (size_t i = 0; i < conv->columns; i++)
        sum += (uint32_t)((codes[i] - conv->input_zero) *
                          (panel->codes[i / HX_CODE_WORD][output % HX_PANEL_ROWS][i % HX_CODE_WORD] -
                           conv->weight_zeros[output]));
    return (int32_t)sum;
}

static void write_sums(const product_job *job, const band *at, size_t channel, hx_pixel_rows rows) {
    int32_t *output = (int32_t *)hx_cpu_output(job->conv->call, 0)->data + at->first * job->geometry.outputs + channel;
    for (size_t pixel = 0; pixel < rows.pixels; pixel++, output += job->geometry.outputs)
        for (size_t i = 0; i < rows.channels; i++)
            output[i] = whole_sum(job->conv, at->rows + pixel * at->stride, channel + i,
                                  rows.sums[pixel * rows.sum_stride + i]);
}

/* A group's outputs need not fill whole panels: the lanes of its neighbours are computed and dropped. */
static void multiply_band(const product_job *job, const band *at, size_t part, float *sums) {
    size_t outputs = job->geometry.outputs, per_group = outputs / job->geometry.groups, lowest = at->group * per_group;
    size_t start = lowest / HX_PANEL_ROWS, count = hx_panel_count(lowest + per_group) - start;
    size_t end = start + hx_part_start(count, job->parts, part + 1), most = TILE_FLOATS / HX_PANEL_ROWS / at->pixels;
    bool gives_sums = hx_cpu_output(job->conv->call, 0)->type == HX_I32;
    for (size_t panel = start + hx_part_start(count, job->parts, part), panels; panel < end; panel += panels) {
        panels = HX_MIN(most, end - panel);
        multiply(job, at, panel, panels, sums);
        size_t first = HX_MAX(lowest, panel * HX_PANEL_ROWS);
        size_t channels = HX_MIN(lowest + per_group, (panel + panels) * HX_PANEL_ROWS) - first;
        hx_pixel_rows rows = {at->pixels, channels, sums + first % HX_PANEL_ROWS, .sum_stride = panels * HX_PANEL_ROWS};
        if (gives_sums)
            write_sums(job, at, first, rows);
        else
            hx_finish_pixels(job->conv, at->first, first, rows);
    }
}

static void run_task(const void *context, size_t task, size_t thread) {
    const product_job *job = context;
    size_t groups = job->geometry.groups, index = task / job->parts / groups;
    float *sums = hx_cpu_thread_scratch(job->conv->call->cpu, thread);
    band at = {hx_part_start(job->pixels, job->bands, index), .group = task / job->parts % groups};
    at.pixels = hx_part_start(job->pixels, job->bands, index + 1) - at.first;
    at.stride = job->gathers ? job->row_stride : job->geometry.channels;
    at.rows = job->gathers ? (const uint8_t *)(sums + TILE_FLOATS)
                           : group_input(job, at.group) + at.first * at.stride * job->element_bytes;
    if (job->gathers)
        gather(job, &at, (uint8_t *)(sums + TILE_FLOATS));
    multiply_band(job, &at, task % job->parts, sums);
}

size_t hx_conv_product_scratch(const hx_conv *conv) {
    product_job job = plan(conv);
    size_t rows = job.gathers ? hx_divide_up(job.pixels, job.bands) : 0;
    return TILE_FLOATS * sizeof(float) + rows * job.row_stride * job.element_bytes;
}

void hx_run_conv_product(const hx_conv *conv) {
    product_job job = plan(conv);
    hx_pool_run_shares(conv->call->cpu->pool, run_task, &job, job.bands * job.geometry.groups * job.parts);
}
