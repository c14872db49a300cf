/* 3 x 3 convolution in Winograd's form. A task transforms a band of patches, and multiplies them by a few panels at a
 * time. Those are transformed as they are needed: kept so, the weights would take 16/9 of the memory and longer to
 * load, and reading them would cost about as much as this does. */
#include <string.h>

#include "providers/cpu/spatial/spatial.h"

enum { BAND_PATCHES = 54, GROUP_PANELS = 4, GROUP_OUTPUTS = GROUP_PANELS * HX_PANEL_ROWS, LINE_FLOATS = 16 };
/* Below these the transforms cost more than they save. A small image waits for its weights to come from memory. */
enum { FEWEST_CHANNELS = 32, FEWEST_PIXELS = 100 };

typedef struct winograd_job {
    const hx_conv *conv;
    size_t down, across; /* the patches of an image */
    size_t patches, bands, parts;
    /* In floats. Each is an odd number of cache lines, which spreads the rows over the cache's sets. */
    size_t patch_stride, input_term, weight_term, sum_term;
} winograd_job;

typedef struct band {
    size_t first, count;
    float *zeros;   /* [channels]: a pixel of the padding */
    float *inputs;  /* [term][patch][channels] */
    float *weights; /* [term of one row][panel][channels][16] */
    float *sums;    /* [term][patch][outputs of the group] */
} band;

bool hx_suits_winograd(const hx_conv *conv) {
    const hx_geometry *geometry = &conv->geometry;
    const hx_slide *axes = geometry->axes;
    for (size_t i = HX_HEIGHT; i <= HX_WIDTH; i++)
        if (axes[i].kernel != 3 || axes[i].stride != 1 || axes[i].dilation != 1 || axes[i].windows < HX_PATCH_SIDE)
            return false;
    return geometry->shape.rank == 4 && geometry->groups == 1 && geometry->channels % HX_PANEL_ROWS == 0 &&
           HX_MIN(geometry->channels, geometry->outputs) >= FEWEST_CHANNELS &&
           axes[HX_HEIGHT].windows * axes[HX_WIDTH].windows >= FEWEST_PIXELS &&
           geometry->batch == hx_cpu_output(conv->call, 0)->shape.dims[0];
}

static size_t odd_lines(size_t floats) {
    return (hx_divide_up(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static winograd_job plan(const hx_conv *conv) {
    const hx_geometry *geometry = &conv->geometry;
    size_t threads = conv->call->cpu->threads;
    winograd_job job = {conv, hx_divide_up((size_t)geometry->axes[HX_HEIGHT].windows, HX_PATCH_STEP),
                        .across = hx_divide_up((size_t)geometry->axes[HX_WIDTH].windows, HX_PATCH_STEP)};
    job.patches = geometry->batch * job.down * job.across;
    job.bands = hx_divide_up(job.patches, BAND_PATCHES);
    job.bands = job.bands > threads ? HX_MIN(hx_round_up(job.bands, threads), job.patches) : job.bands;
    job.parts = HX_MIN(hx_panel_count(geometry->outputs), hx_divide_up(threads, job.bands));
    size_t tallest = hx_divide_up(job.patches, job.bands);
    job.patch_stride = odd_lines(geometry->channels);
    job.input_term = odd_lines(tallest * job.patch_stride);
    job.weight_term = odd_lines(geometry->channels * GROUP_OUTPUTS);
    job.sum_term = odd_lines(tallest * GROUP_OUTPUTS);
    return job;
}

static void spread_patches(const winograd_job *job, const band *at) {
    const hx_conv *conv = job->conv;
    const hx_slide *rows = &conv->geometry.axes[HX_HEIGHT], *columns = &conv->geometry.axes[HX_WIDTH];
    size_t channels = conv->geometry.channels, height = (size_t)rows->pixels, width = (size_t)columns->pixels;
    for (size_t i = 0; i < at->count; i++) {
        size_t patch = at->first + i, line = patch / job->across, image = line / job->down;
        /* Before the image these wrap, and so count as beyond it. */
        size_t top = line % job->down * HX_PATCH_STEP - (size_t)rows->before;
        size_t left = patch % job->across * HX_PATCH_STEP - (size_t)columns->before;
        const float *pixels[HX_PATCH_TERMS];
        for (size_t place = 0; place < HX_PATCH_TERMS; place++) {
            size_t y = top + place / HX_PATCH_SIDE, x = left + place % HX_PATCH_SIDE;
            pixels[place] = y < height && x < width
                                ? (const float *)conv->input + ((image * height + y) * width + x) * channels
                                : at->zeros;
        }
        conv->call->cpu->kernels.spatial.winograd.spread_patch(pixels, channels, at->inputs + i * job->patch_stride,
                                                               job->input_term);
    }
}

static void multiply_terms(const winograd_job *job, const band *at, size_t first_panel, size_t panels) {
    const hx_conv *conv = job->conv;
    const hx_kernels *kernels = &conv->call->cpu->kernels;
    size_t channels = conv->geometry.channels;
    for (size_t term = 0; term < HX_PATCH_TERMS; term++) {
        for (size_t i = 0; term % HX_PATCH_SIDE == 0 && i < panels; i++)
            kernels->spatial.winograd.spread_weights(
                (const float *)(conv->panels + (first_panel + i) * conv->panel_bytes), channels, term / HX_PATCH_SIDE,
                at->weights + i * channels * HX_PANEL_ROWS, job->weight_term);
        kernels->weights[HX_F32].multiply(
            &(hx_product){(const uint8_t *)(at->weights + term % HX_PATCH_SIDE * job->weight_term), panels,
                          hx_panel_bytes(HX_F32, channels), channels, at->inputs + term * job->input_term, at->count,
                          at->sums + term * job->sum_term, job->patch_stride});
    }
}

static void write_outputs(const winograd_job *job, const band *at, size_t first_panel, size_t panels) {
    const hx_conv *conv = job->conv;
    size_t height = (size_t)conv->geometry.axes[HX_HEIGHT].windows,
           width = (size_t)conv->geometry.axes[HX_WIDTH].windows;
    size_t channel = first_panel * HX_PANEL_ROWS, lanes = panels * HX_PANEL_ROWS;
    for (size_t i = 0; i < at->count; i++) {
        size_t patch = at->first + i, line = patch / job->across, image = line / job->down;
        size_t top = line % job->down * HX_PATCH_STEP, left = patch % job->across * HX_PATCH_STEP;
        hx_pixel_rows rows = {HX_MIN(HX_PATCH_STEP, width - left), HX_MIN(lanes, conv->geometry.outputs - channel),
                              at->sums + i * lanes, .sum_stride = job->sum_term};
        conv->call->cpu->kernels.spatial.winograd.join_terms(at->sums + i * lanes, job->sum_term, lanes);
        for (size_t y = top; y < HX_MIN(top + HX_PATCH_STEP, height); y++, rows.sums += HX_PATCH_STEP * job->sum_term)
            hx_finish_pixels(conv, (image * height + y) * width + left, channel, rows);
    }
}

static void run_task(const void *context, size_t task, size_t thread) {
    const winograd_job *job = context;
    size_t index = task / job->parts, part = task % job->parts, all = hx_panel_count(job->conv->geometry.outputs);
    band at = {hx_part_start(job->patches, job->bands, index),
               .zeros = hx_cpu_thread_scratch(job->conv->call->cpu, thread)};
    at.count = hx_part_start(job->patches, job->bands, index + 1) - at.first;
    at.inputs = at.zeros + job->patch_stride;
    at.weights = at.inputs + HX_PATCH_TERMS * job->input_term;
    at.sums = at.weights + HX_PATCH_SIDE * job->weight_term;
    memset(at.zeros, 0, job->patch_stride * sizeof *at.zeros);
    spread_patches(job, &at);
    size_t end = hx_part_start(all, job->parts, part + 1);
    for (size_t panel = hx_part_start(all, job->parts, part); panel < end; panel += GROUP_PANELS) {
        multiply_terms(job, &at, panel, HX_MIN(GROUP_PANELS, end - panel));
        write_outputs(job, &at, panel, HX_MIN(GROUP_PANELS, end - panel));
    }
}

size_t hx_winograd_scratch(const hx_conv *conv) {
    winograd_job job = plan(conv);
    return (job.patch_stride + HX_PATCH_TERMS * (job.input_term + job.sum_term) + HX_PATCH_SIDE * job.weight_term) *
           sizeof(float);
}

void hx_run_winograd(const hx_conv *conv) {
    winograd_job job = plan(conv);
    hx_pool_run_shares(conv->call->cpu->pool, run_task, &job, job.bands * job.parts);
}
