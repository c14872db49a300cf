#include "providers/gpu/queue.h"

#include <string.h>

#include "base/memory.h"

enum {
    ALIGNMENT = 64,
    LEAST_ROOM = 1 << 16,
    FEWEST_RECORDED = 4 /* fewer launches are as quickly made anew */
};

/* Between the host's memory and the staging memory. */
typedef struct hx_gpu_transfer {
    void *host;
    size_t offset, size;
    bool is_fetched;
} hx_gpu_transfer;

/* ---- Filling ---- */

void hx_gpu_add_launch(hx_gpu_queue *queue, hx_gpu_kernel kernel, uint32_t variant, size_t groups,
                       const void *arguments, size_t size) {
    queue->failed |= !HX_RESERVE(queue->launches, queue->launch_capacity, queue->launch_count + 1);
    if (queue->failed || !groups)
        return;
    hx_gpu_launch *launch = &queue->launches[queue->launch_count++];
    *launch = (hx_gpu_launch){kernel, variant, .groups = groups};
    memcpy(launch->arguments, arguments, size);
}

void hx_gpu_copy_rows(hx_gpu_queue *queue, hx_copy_arguments rows) {
    size_t groups = hx_divide_up((size_t)rows.rows * rows.width, (size_t)HX_LANES * HX_COPIES_PER_LANE);
    HX_GPU_LAUNCH(queue, hx_gpu_copy, 0, groups, rows);
}

void hx_gpu_copy_bytes(hx_gpu_queue *queue, hx_address target, hx_address source, size_t size) {
    hx_gpu_copy_rows(queue, (hx_copy_arguments){source, target, .rows = 1, .width = (uint32_t)(size / 4)});
}

static size_t take(hx_gpu_room *room, size_t size) {
    size_t offset = room->used;
    room->used += hx_round_up(size + 1, ALIGNMENT);
    return offset;
}

hx_address hx_gpu_take_scratch(hx_gpu_queue *queue, size_t size) {
    hx_gpu_room *room = queue->gpu->shares_memory ? &queue->staging : &queue->scratch;
    return room->memory.address + take(room, size);
}

static void add_transfer(hx_gpu_queue *queue, hx_gpu_transfer transfer) {
    queue->failed |= !HX_RESERVE(queue->transfers, queue->transfer_capacity, queue->transfer_count + 1);
    if (!queue->failed && transfer.size)
        queue->transfers[queue->transfer_count++] = transfer;
}

hx_address hx_gpu_send(hx_gpu_queue *queue, hx_address target, const void *host, size_t size) {
    size_t offset = take(&queue->staging, size);
    hx_address staged = queue->staging.memory.address + offset;
    add_transfer(queue, (hx_gpu_transfer){(void *)host, offset, size, false});
    if (!target && queue->gpu->shares_memory)
        return staged;
    target = target ? target : hx_gpu_take_scratch(queue, size);
    hx_gpu_copy_bytes(queue, target, staged, hx_round_up(size, 4));
    return target;
}

void hx_gpu_fetch(hx_gpu_queue *queue, void *host, hx_address source, size_t size) {
    size_t offset = (size_t)(source - queue->staging.memory.address);
    if (source - queue->staging.memory.address >= queue->staging.memory.size) {
        offset = take(&queue->staging, size);
        hx_gpu_copy_bytes(queue, queue->staging.memory.address + offset, source, size);
    }
    add_transfer(queue, (hx_gpu_transfer){host, offset, size, true});
}

/* ---- Recordings ---- */

static void forget(hx_gpu *gpu, hx_gpu_repeat *repeat) {
    if (repeat->recording)
        gpu->driver->discard(gpu, repeat->recording);
    hx_free(repeat->launches);
    *repeat = (hx_gpu_repeat){0};
}

/* NULL for launches that are new, which then take the place of the least recently used. */
static hx_gpu_repeat *find_repeat(hx_gpu_queue *queue) {
    size_t bytes = queue->launch_count * sizeof *queue->launches;
    hx_gpu_repeat *oldest = queue->repeats;
    for (hx_gpu_repeat *repeat = queue->repeats; repeat < queue->repeats + HX_GPU_RECORDINGS; repeat++) {
        if (repeat->count == queue->launch_count && memcmp(repeat->launches, queue->launches, bytes) == 0) {
            repeat->last_use = queue->submissions;
            return repeat;
        }
        oldest = repeat->last_use < oldest->last_use ? repeat : oldest;
    }
    forget(queue->gpu, oldest);
    hx_gpu_launch *copy = hx_alloc(queue->launch_count, sizeof *copy);
    if (copy)
        *oldest = (hx_gpu_repeat){memcpy(copy, queue->launches, bytes), queue->launch_count, queue->submissions, NULL};
    return NULL;
}

/* A recording holds only addresses, so it cannot go stale: equal launches mean the same memory. */
static hearth_error *run_launches(hx_gpu_queue *queue) {
    hx_gpu *gpu = queue->gpu;
    queue->submissions++;
    hx_gpu_repeat *repeat = queue->launch_count < FEWEST_RECORDED ? NULL : find_repeat(queue);
    if (!repeat)
        return gpu->driver->run(gpu, queue->launches, queue->launch_count);
    if (!repeat->recording) {
        HX_TRY(gpu->driver->record(gpu, queue->launches, queue->launch_count, &repeat->recording));
        queue->recordings++;
    }
    return gpu->driver->replay(gpu, repeat->recording);
}

/* ---- Submitting ---- */

static hearth_error *make_room(hx_gpu *gpu, hx_gpu_room *room, hx_gpu_place place, bool *has_moved) {
    if (room->used <= room->memory.size)
        return NULL;
    *has_moved = true;
    hx_gpu_release(gpu, &room->memory);
    return hx_gpu_allocate(gpu, place, NULL, hx_round_up(room->used + room->used / 4, LEAST_ROOM), &room->memory);
}

static hearth_error *fill_queue(hx_gpu_queue *queue, hx_gpu_filler *fill, void *context) {
    for (bool has_moved = true; has_moved;) {
        queue->launch_count = queue->transfer_count = queue->staging.used = queue->scratch.used = 0;
        queue->failed = has_moved = false;
        HX_TRY(fill(queue, context));
        if (queue->failed)
            return hx_no_memory();
        HX_TRY(make_room(queue->gpu, &queue->staging, HX_MAPPED, &has_moved));
        HX_TRY(make_room(queue->gpu, &queue->scratch, HX_ON_DEVICE, &has_moved));
    }
    return NULL;
}

static void transfer(hx_gpu_queue *queue, bool fetches) {
    for (size_t i = 0; i < queue->transfer_count; i++) {
        const hx_gpu_transfer *next = &queue->transfers[i];
        uint8_t *staged = queue->staging.memory.host + next->offset;
        if (next->is_fetched != fetches)
            continue;
        memcpy(fetches ? next->host : staged, fetches ? staged : next->host, next->size);
        queue->bytes_copied += next->size;
    }
}

static hearth_error *submit(hx_gpu_queue *queue, hx_gpu_filler *fill, void *context) {
    if (queue->gpu->is_lost)
        return hx_error(HEARTH_DEVICE, "an earlier call failed");
    HX_TRY(fill_queue(queue, fill, context));
    transfer(queue, false);
    if (queue->launch_count)
        HX_TRY(run_launches(queue));
    transfer(queue, true);
    return NULL;
}

hearth_error *hx_gpu_submit(hx_gpu_queue *queue, hx_gpu_filler *fill, void *context) {
    hearth_error *error = submit(queue, fill, context);
    if (!error || !queue->gpu->is_lost)
        return error;
    hearth_error *lost =
        hx_error(HEARTH_DEVICE, "%s was lost (%s); open the model again, if need be with `provider` cpu",
                 queue->gpu->name, hearth_error_message(error));
    hearth_error_free(error);
    return lost;
}

void hx_gpu_queue_empty(hx_gpu_queue *queue) {
    for (size_t i = 0; i < HX_GPU_RECORDINGS; i++)
        forget(queue->gpu, &queue->repeats[i]);
    hx_gpu_release(queue->gpu, &queue->staging.memory);
    hx_gpu_release(queue->gpu, &queue->scratch.memory);
    hx_free(queue->launches);
    hx_free(queue->transfers);
    queue->launches = NULL;
    queue->transfers = NULL;
    queue->launch_capacity = queue->transfer_capacity = 0;
}
