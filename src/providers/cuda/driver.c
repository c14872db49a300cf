/* Opens a CUDA device, and hands out its memory. */
#include "base/os/graphics.h"
#include "providers/cuda/functions.h"

enum { HOST_PAGE = 4096 };

hearth_error *hx_cuda_check(const hx_cuda *self, CUresult result, const char *call) {
    const char *reason = NULL;
    if (result == CUDA_SUCCESS)
        return NULL;
    if (result == CUDA_ERROR_NO_DEVICE)
        return hx_gpu_check_index(0, 0);
    self->api.cuGetErrorString(result, &reason);
    return hx_error(result == CUDA_ERROR_OUT_OF_MEMORY ? HEARTH_OUT_OF_MEMORY : HEARTH_DEVICE, "%s failed: %s", call,
                    reason ? reason : "its driver does not say why");
}

#define SPELLING(name) #name

static hearth_error *find_functions(hx_cuda *self) {
    hx_library *library;
    const char *missing = NULL;
    HX_TRY(hx_open_graphics_library(HX_CUDA_LIBRARY, &library));
#define FIND(name)                                                                     \
    self->api.name = (__typeof__(name) *)hx_library_function(library, SPELLING(name)); \
    missing = self->api.name ? missing : #name;
    HX_CUDA_FUNCTIONS(FIND)
    return missing ? hx_error(HEARTH_DEVICE, "its driver lacks %s; update the NVIDIA driver", missing) : NULL;
}

/* A driver compiles no PTX from a newer toolkit than its own. */
static hearth_error *check_version(const hx_cuda *self) {
    int version;
    HX_TRY(HX_CU(self, cuDriverGetVersion, &version));
    if (version / 10 >= CUDA_VERSION / 10)
        return NULL;
    return hx_error(HEARTH_DEVICE, "its driver has CUDA %d.%d, and this build needs %d.%d; update the NVIDIA driver",
                    version / 1000, version % 1000 / 10, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
}

static int attribute_of(const hx_cuda *self, CUdevice device, CUdevice_attribute attribute) {
    int value;
    return self->api.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}

static int capability_of(const hx_cuda *self, CUdevice device) {
    return 10 * attribute_of(self, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute_of(self, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

/* The best is the one with the most memory, of those that are new enough. */
static hearth_error *choose_device(hx_cuda *self, size_t index) {
    int count;
    size_t most = 0;
    HX_TRY(HX_CU(self, cuDeviceGetCount, &count));
    HX_TRY(hx_gpu_check_index(index, (size_t)count));
    for (int i = 0; i < count; i++) {
        CUdevice device;
        size_t memory;
        HX_TRY(HX_CU(self, cuDeviceGet, &device, i));
        HX_TRY(HX_CU(self, cuDeviceTotalMem, &memory, device));
        memory = capability_of(self, device) < HEARTH_CUDA_CAPABILITY ? 1 : memory;
        if (index == HX_BEST_GPU ? memory > most : (size_t)i == index)
            self->device = device;
        most = HX_MAX(most, memory);
    }
    HX_TRY(HX_CU(self, cuDeviceGetName, self->gpu.name, (int)sizeof self->gpu.name - 1, self->device));
    int capability = capability_of(self, self->device);
    if (capability < HEARTH_CUDA_CAPABILITY)
        return hx_error(HEARTH_DEVICE, "%s has compute capability %d.%d, and this build needs %d.%d", self->gpu.name,
                        capability / 10, capability % 10, HEARTH_CUDA_CAPABILITY / 10, HEARTH_CUDA_CAPABILITY % 10);
    return NULL;
}

static hearth_error *start_stream(hx_cuda *self) {
    size_t available, total;
    HX_TRY(HX_CU(self, cuMemGetInfo, &available, &total));
    self->gpu.free_memory = available;
    self->gpu.largest_block = SIZE_MAX;
    CUstream stream;
    HX_TRY(HX_CU(self, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    self->stream = stream;
    return NULL;
}

static hearth_error *open_device(hx_gpu *gpu, size_t index) {
    hx_cuda *self = (hx_cuda *)gpu;
    CUcontext context;
    HX_TRY(find_functions(self));
    HX_TRY(HX_CU(self, cuInit, 0));
    HX_TRY(check_version(self));
    HX_TRY(choose_device(self, index));
    gpu->shares_memory = attribute_of(self, self->device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    gpu->kind = gpu->shares_memory ? HX_INTEGRATED_GPU : HX_DISCRETE_GPU;
    if (attribute_of(self, self->device, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED))
        gpu->adoption_alignment = HOST_PAGE;
    HX_TRY(HX_CU(self, cuDevicePrimaryCtxRetain, &context, self->device));
    self->context = context;
    HX_TRY(hx_cuda_enter(self));
    return hx_cuda_leave(self, start_stream(self));
}

static void close_device(hx_gpu *gpu) {
    const hx_cuda *self = (const hx_cuda *)gpu;
    if (!self->context)
        return;
    if (hx_error_ignore(hx_cuda_enter(self))) {
        for (size_t kernel = 0; kernel < HX_GPU_KERNEL_COUNT; kernel++)
            for (size_t variant = 0; variant < HX_GPU_VARIANTS; variant++)
                if (self->kernels[kernel][variant].module)
                    self->api.cuModuleUnload(self->kernels[kernel][variant].module);
        if (self->stream)
            self->api.cuStreamDestroy(self->stream);
        hx_cuda_leave(self, NULL);
    }
    self->api.cuDevicePrimaryCtxRelease(self->device);
}

/* The first handle says whether there is anything to release. */
static hearth_error *take_memory(const hx_cuda *self, hx_gpu_memory *memory) {
    CUdeviceptr address = 0;
    if (memory->place == HX_ON_DEVICE)
        HX_TRY(HX_CU(self, cuMemAlloc, &address, memory->size));
    else if (memory->place == HX_MAPPED)
        HX_TRY(HX_CU(self, cuMemHostAlloc, (void **)&memory->host, memory->size, CU_MEMHOSTALLOC_DEVICEMAP));
    else
        HX_TRY(HX_CU(self, cuMemHostRegister, memory->host, memory->size,
                     CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY));
    memory->handles[0] = true;
    if (memory->place != HX_ON_DEVICE)
        HX_TRY(HX_CU(self, cuMemHostGetDevicePointer, &address, memory->host, 0));
    memory->address = address;
    return NULL;
}

static hearth_error *allocate(hx_gpu *gpu, hx_gpu_memory *memory) {
    hx_cuda *self = (hx_cuda *)gpu;
    HX_TRY(hx_cuda_enter(self));
    hearth_error *error = take_memory(self, memory);
    return hx_cuda_leave(self, error ? hx_cuda_wait_after(self, error) : NULL);
}

static void release(hx_gpu *gpu, const hx_gpu_memory *memory) {
    const hx_cuda *self = (const hx_cuda *)gpu;
    if (!memory->handles[0] || !hx_error_ignore(hx_cuda_enter(self)))
        return;
    if (memory->place == HX_ON_DEVICE)
        self->api.cuMemFree(memory->address);
    else if (memory->place == HX_MAPPED)
        self->api.cuMemFreeHost(memory->host);
    else
        self->api.cuMemHostUnregister(memory->host);
    hx_cuda_leave(self, NULL);
}

const hx_gpu_driver hx_cuda_driver = {
    .name = "cuda",
    .size = sizeof(hx_cuda),
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .run = hx_cuda_run,
    .record = hx_cuda_record,
    .replay = hx_cuda_replay,
    .discard = hx_cuda_discard,
};
