/* Gathers launches, with the copies between host and device that they need, into one submission. Its callers hold the
 * device's lock. */
#ifndef HX_PROVIDERS_GPU_QUEUE_H
#define HX_PROVIDERS_GPU_QUEUE_H

#include "providers/gpu/device.h"

enum { HX_GPU_RECORDINGS = 64 };

/* Memory that lasts for one submission. */
typedef struct hx_gpu_room {
    hx_gpu_memory memory;
    size_t used;
} hx_gpu_room;

/* Launches that have run before. */
typedef struct hx_gpu_repeat {
    hx_gpu_launch *launches;
    size_t count;
    uint64_t last_use;
    void *recording; /* from their second run on */
} hx_gpu_repeat;

/* Zeroed but for its device, it is ready. Filling it remembers a failed allocation. */
typedef struct hx_gpu_queue {
    hx_gpu *gpu;
    hx_gpu_launch *launches;
    size_t launch_count, launch_capacity;
    struct hx_gpu_transfer *transfers;
    size_t transfer_count, transfer_capacity;
    hx_gpu_room staging, scratch;
    bool failed;
    hx_gpu_repeat repeats[HX_GPU_RECORDINGS];
    uint64_t submissions, recordings, bytes_copied;
} hx_gpu_queue;

/* It is called again if the queue's memory has to grow, so it must do nothing else. */
typedef hearth_error *hx_gpu_filler(hx_gpu_queue *queue, void *context);

/* Fills the queue and runs it. Launches that come again are recorded, and from then on replayed. */
hearth_error *hx_gpu_submit(hx_gpu_queue *queue, hx_gpu_filler *fill, void *context);
/* Lets go of its memory and recordings. It stays ready, and keeps its counts. */
void hx_gpu_queue_empty(hx_gpu_queue *queue);

void hx_gpu_add_launch(hx_gpu_queue *queue, hx_gpu_kernel kernel, uint32_t variant, size_t groups,
                       const void *arguments, size_t size);
#define HX_GPU_LAUNCH(queue, kernel, variant, groups, arguments) \
    hx_gpu_add_launch(queue, kernel, variant, groups, &(arguments), sizeof(arguments))
void hx_gpu_copy_rows(hx_gpu_queue *queue, hx_copy_arguments rows);

/* Sizes are whole words, under 2 GiB. */
void hx_gpu_copy_bytes(hx_gpu_queue *queue, hx_address target, hx_address source, size_t size);
hx_address hx_gpu_take_scratch(hx_gpu_queue *queue, size_t size);
/* Brings the host's bytes to `target`, or if that is 0 to a place that it returns. */
hx_address hx_gpu_send(hx_gpu_queue *queue, hx_address target, const void *host, size_t size);
/* The host gets what the launches so far leave at `source`. */
void hx_gpu_fetch(hx_gpu_queue *queue, void *host, hx_address source, size_t size);

#endif
