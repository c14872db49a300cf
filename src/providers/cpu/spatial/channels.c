/* Moves the channels to the end or back, which transposes each image as a matrix. */
#include <string.h>

#include "graph/tensor_geometry.h"
#include "providers/cpu/spatial/spatial.h"

enum { BLOCK = 64 }; /* pixels */

typedef struct move_job {
    const uint8_t *input;
    uint8_t *output;
    size_t size, pixels, channels;
    bool to_last;
    size_t blocks, tasks;
} move_job;

static inline void move_block(move_job job, size_t size, size_t block) {
    size_t per_image = hx_divide_up(job.pixels, BLOCK), first = block % per_image * BLOCK;
    size_t image = block / per_image * job.pixels * job.channels, count = HX_MIN(BLOCK, job.pixels - first);
    for (size_t channel = 0; channel < job.channels; channel++) {
        size_t planar = image + channel * job.pixels + first, interleaved = image + first * job.channels + channel;
        for (size_t i = 0; i < count; i++, planar++, interleaved += job.channels)
            memcpy(job.output + (job.to_last ? interleaved : planar) * size,
                   job.input + (job.to_last ? planar : interleaved) * size, size);
    }
}

static void move_blocks(const void *context, size_t task, __attribute__((unused)) size_t thread) {
    const move_job *job = context;
    size_t end = hx_part_start(job->blocks, job->tasks, task + 1);
    for (size_t block = hx_part_start(job->blocks, job->tasks, task); block < end; block++)
        if (job->size == 4)
            move_block(*job, 4, block);
        else if (job->size == 1)
            move_block(*job, 1, block);
        else
            move_block(*job, job->size, block);
}

hearth_error *hx_cpu_move_channels(const hx_cpu_call *call) {
    const hx_tensor *x = hx_cpu_input(call, 0), *output = hx_cpu_output(call, 0);
    move_job job = {x->data, output->data, hx_type_bytes(x->type, 1), .to_last = call->node->op == HX_OP_CHANNELS_LAST};
    const hx_shape *planar = job.to_last ? &x->shape : &output->shape;
    job.pixels = planar->rank > 2 ? hx_dims_product(planar, 2, planar->rank) : 1;
    if (job.pixels == 1 || planar->dims[1] == 1) {
        memcpy(output->data, x->data, hx_tensor_bytes(x));
        return NULL;
    }
    job.channels = planar->dims[1];
    job.blocks = planar->dims[0] * hx_divide_up(job.pixels, BLOCK);
    job.tasks = hx_cpu_light_tasks(call->cpu, job.blocks, hx_shape_count(planar));
    hx_pool_run_shares(call->cpu->pool, move_blocks, &job, job.tasks);
    return NULL;
}
