/* All that the GPU provider asks of a driver: memory, and the running of kernels. Even copying is a kernel. */
#ifndef HX_PROVIDERS_GPU_DEVICE_H
#define HX_PROVIDERS_GPU_DEVICE_H

#include <stdatomic.h>

#include "base/os/thread.h"
#include "providers/gpu/kernels/arguments.h"

/* X(name, the name of its arguments). cmake/gpu.cmake reads this list. */
/* clang-format off */
#define HX_GPU_KERNELS(X)                                                                             \
    X(copy, copy) X(map, map) X(broadcast, broadcast) X(norm, norm) X(angles, angles) X(rope, rope)   \
    X(embed, embed) X(few, product) X(many, product) X(store, store) X(attention, attention) X(merge, merge)
/* clang-format on */

#define HX_GPU_KERNEL_ID(name, arguments) hx_gpu_##name,
typedef enum hx_gpu_kernel { HX_GPU_KERNELS(HX_GPU_KERNEL_ID) HX_GPU_KERNEL_COUNT } hx_gpu_kernel;

enum { HX_GPU_VARIANTS = HX_GPU_PLANES_8 + 1, HX_GPU_ARGUMENT_BYTES = 128 };

/* A kernel as the build has compiled it for one driver. */
typedef struct hx_gpu_code {
    const char *name;
    const unsigned char *bytes; /* aligned to 4, and followed by a NUL */
    size_t size;
} hx_gpu_code;

/* Each launch sees all that those before it wrote. Equal launches are equal in every byte. */
typedef struct hx_gpu_launch {
    uint32_t kernel, variant;
    uint64_t groups;
    uint64_t arguments[HX_GPU_ARGUMENT_BYTES / sizeof(uint64_t)];
} hx_gpu_launch;

typedef enum hx_gpu_place {
    HX_ON_DEVICE,
    HX_MAPPED, /* the host reads and writes it too */
    HX_ADOPTED /* the host's own, which kernels only read */
} hx_gpu_place;

/* Zeroed, it holds nothing. */
typedef struct hx_gpu_memory {
    hx_gpu_place place;
    size_t size;
    uint8_t *host;
    hx_address address;
    uint64_t handles[2]; /* the driver's */
} hx_gpu_memory;

/* From the most wanted to the least. */
typedef enum hx_gpu_kind { HX_DISCRETE_GPU, HX_INTEGRATED_GPU, HX_SOFTWARE_GPU } hx_gpu_kind;

typedef struct hx_gpu {
    const struct hx_gpu_driver *driver;
    char name[256];
    hx_gpu_kind kind;
    bool shares_memory;        /* mapped memory is as good as any, for the device and for the host */
    size_t adoption_alignment; /* of what can be adopted; 0 if nothing can */
    uint64_t free_memory, largest_block;

    atomic_size_t references;
    hx_lock *lock; /* held around the driver's calls, once the device is shared */
    bool is_lost, has_adopted;
    uint64_t checked; /* what hx_gpu_self_check has passed */
} hx_gpu;

#define HX_BEST_GPU SIZE_MAX

/* A call that finds the device unusable for good sets `is_lost`. */
typedef struct hx_gpu_driver {
    const char *name;
    size_t size; /* of its struct, which begins with an hx_gpu */
    /* Fills a zeroed device, which is closed after a failure too. */
    hearth_error *(*open)(hx_gpu *gpu, size_t index);
    void (*close)(hx_gpu *gpu);

    /* Completes memory that has its place and size, and its host if it is adopted. Release it after a failure too. */
    hearth_error *(*allocate)(hx_gpu *gpu, hx_gpu_memory *memory);
    void (*release)(hx_gpu *gpu, const hx_gpu_memory *memory);

    /* `run` and `replay` make one submission, and wait for it. */
    hearth_error *(*run)(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count);
    hearth_error *(*record)(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count, void **recording);
    hearth_error *(*replay)(hx_gpu *gpu, void *recording);
    void (*discard)(hx_gpu *gpu, void *recording);
} hx_gpu_driver;

/* The error says why the driver is of no use. */
hearth_error *hx_gpu_open(const hx_gpu_driver *driver, size_t index, hx_gpu **opened);
hx_gpu *hx_gpu_retain(hx_gpu *gpu);
/* Takes NULL. */
void hx_gpu_close(hx_gpu *gpu);

/* For a driver, when `index` is none of its `count` devices. */
hearth_error *hx_gpu_check_index(size_t index, size_t count);

/* These two need the lock. `host` is what to adopt, or NULL. */
hearth_error *hx_gpu_allocate(hx_gpu *gpu, hx_gpu_place place, const void *host, size_t size, hx_gpu_memory *memory);
void hx_gpu_release(hx_gpu *gpu, hx_gpu_memory *memory);

#endif
