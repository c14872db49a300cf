#include "providers/gpu/device.h"

#include "base/memory.h"
#include "base/number.h"

hearth_error *hx_gpu_open(const hx_gpu_driver *driver, size_t index, hx_gpu **opened) {
    hx_gpu *gpu = hx_alloc(1, driver->size);
    *opened = NULL;
    if (!gpu)
        return hx_no_memory();
    gpu->driver = driver;
    atomic_init(&gpu->references, 1);
    hearth_error *error = hx_lock_create(&gpu->lock);
    if (!error)
        error = driver->open(gpu, index);
    if (error)
        hx_gpu_close(gpu);
    else
        *opened = gpu;
    return error;
}

hx_gpu *hx_gpu_retain(hx_gpu *gpu) {
    atomic_fetch_add(&gpu->references, 1);
    return gpu;
}

void hx_gpu_close(hx_gpu *gpu) {
    if (!gpu || atomic_fetch_sub(&gpu->references, 1) > 1)
        return;
    gpu->driver->close(gpu);
    hx_lock_free(gpu->lock);
    hx_free(gpu);
}

hearth_error *hx_gpu_check_index(size_t index, size_t count) {
    if (!count)
        return hx_error(HEARTH_NOT_FOUND, "its driver finds no device");
    if (index != HX_BEST_GPU && index >= count)
        return hx_error(HEARTH_DEVICE, "it has no device %zu, only 0 to %zu", index, count - 1);
    return NULL;
}

hearth_error *hx_gpu_allocate(hx_gpu *gpu, hx_gpu_place place, const void *host, size_t size, hx_gpu_memory *memory) {
    *memory = (hx_gpu_memory){place, size, .host = (uint8_t *)host};
    hearth_error *error = size > gpu->largest_block ? hx_error(HEARTH_OUT_OF_MEMORY, "it gives at most %s at once",
                                                               hx_format_bytes(gpu->largest_block).text)
                                                    : gpu->driver->allocate(gpu, memory);
    if (error)
        hx_gpu_release(gpu, memory);
    gpu->has_adopted |= !error && place == HX_ADOPTED;
    return hx_error_context(error, "%s cannot give %s", gpu->name, hx_format_bytes(size).text);
}

void hx_gpu_release(hx_gpu *gpu, hx_gpu_memory *memory) {
    if (memory->size)
        gpu->driver->release(gpu, memory);
    *memory = (hx_gpu_memory){0};
}
