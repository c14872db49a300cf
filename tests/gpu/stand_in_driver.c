/* The stand-in's entry points, against the declarations of the real cuda.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "providers/gpu/device.h"
#include "stand_in.h"

enum { MOST_BLOCKS = 4096, BLOCK_SHIFT = 40, ALIGNMENT = 256, PAGE = 4096 };

/* A device address is a block's number and an offset, and so means nothing to the host. */
typedef struct block {
    uint8_t *host;
    size_t size;
    hx_gpu_place place;
} block;

struct CUfunc_st {
    const stand_in_kernel *kernel;
    uint32_t variant;
};

struct CUmod_st {
    struct CUfunc_st function;
};

typedef struct launch {
    struct CUfunc_st function;
    unsigned groups;
    uint64_t arguments[HX_GPU_ARGUMENT_BYTES / sizeof(uint64_t)];
} launch;

struct CUgraph_st {
    launch *launches;
    size_t count;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
};

struct CUstream_st {
    CUgraph capture;
};

static block blocks[MOST_BLOCKS];
static size_t used_bytes, submissions, users;
static bool has_used_adopted;
static _Thread_local size_t current_contexts;

_Noreturn void stand_in_fault(const char *reason) {
    fprintf(stderr, "CUDA stand-in: %s\n", reason);
    abort();
}

static const char *setting(const char *word) {
    const char *settings = getenv("HEARTH_STAND_IN"), *found = settings ? strstr(settings, word) : NULL;
    return found ? found + strlen(word) : NULL;
}

static size_t number_setting(const char *word, size_t otherwise) {
    const char *number = setting(word);
    return number ? strtoull(number, NULL, 10) : otherwise;
}

static size_t total_bytes(void) {
    return number_setting("memory=", (size_t)4 << 30);
}

static CUresult health(void) {
    if (!current_contexts)
        stand_in_fault("no context is current");
    if (has_used_adopted && setting("adoption-kills"))
        return CUDA_ERROR_LAUNCH_FAILED;
    return submissions > number_setting("lost-after=", SIZE_MAX) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

/* ---- The device ---- */

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY   ? "out of memory"
            : error == CUDA_ERROR_LAUNCH_FAILED ? "unspecified launch failure"
                                                : "unknown error";
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned int Flags) {
    stand_in_is_wrong = setting("wrong");
    return Flags || setting("broken") ? CUDA_ERROR_UNKNOWN : setting("no-device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = setting("old") ? 10020 : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "Stand-in %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, __attribute__((unused)) CUdevice dev) {
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 99
          : attrib == CU_DEVICE_ATTRIBUTE_INTEGRATED             ? setting("integrated") != NULL
                                                     : attrib == CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, __attribute__((unused)) CUdevice dev) {
    *bytes = total_bytes();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, __attribute__((unused)) CUdevice dev) {
    *pctx = (CUcontext)&users;
    users++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(__attribute__((unused)) CUdevice dev) {
    if (--users)
        return CUDA_SUCCESS;
    for (size_t i = 0; i < MOST_BLOCKS; i++)
        if (blocks[i].host)
            stand_in_fault("memory was not freed");
    if (current_contexts)
        stand_in_fault("a context was left current");
    submissions = 0;
    has_used_adopted = false;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    current_contexts += ctx != NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    *pctx = (CUcontext)&users;
    current_contexts--;
    return CUDA_SUCCESS;
}

/* ---- Memory ---- */

void *stand_in_reach(uint64_t address, size_t size, bool writes) {
    const block *found = &blocks[(address >> BLOCK_SHIFT) % MOST_BLOCKS];
    size_t offset = address % ((uint64_t)1 << BLOCK_SHIFT);
    if (!found->host || offset + size > found->size || offset % size || (writes && found->place == HX_ADOPTED))
        stand_in_fault("a kernel used an address that is misaligned, or not its to use");
    has_used_adopted |= found->place == HX_ADOPTED;
    return found->host + offset;
}

static CUresult add_block(block added, CUdeviceptr *address) {
    size_t index = 1;
    while (index < MOST_BLOCKS && blocks[index].host)
        index++;
    if (health() || index == MOST_BLOCKS || (added.place == HX_ON_DEVICE && used_bytes + added.size > total_bytes()))
        return health() ? health() : CUDA_ERROR_OUT_OF_MEMORY;
    if (!added.host && (added.host = aligned_alloc(ALIGNMENT, (added.size / ALIGNMENT + 1) * ALIGNMENT)))
        memset(added.host, 0xFF, added.size);
    used_bytes += added.place == HX_ON_DEVICE ? added.size : 0;
    blocks[index] = added;
    *address = (CUdeviceptr)index << BLOCK_SHIFT;
    return CUDA_SUCCESS;
}

static CUresult remove_block(size_t index, hx_gpu_place place) {
    health();
    if (!blocks[index].host || blocks[index].place != place)
        stand_in_fault("memory was freed by the wrong call");
    used_bytes -= place == HX_ON_DEVICE ? blocks[index].size : 0;
    if (place != HX_ADOPTED)
        free(blocks[index].host);
    blocks[index] = (block){0};
    return CUDA_SUCCESS;
}

static size_t index_of(const void *host) {
    size_t index = MOST_BLOCKS - 1;
    while (index && blocks[index].host != host)
        index--;
    return index;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    *total = total_bytes();
    *free = *total - used_bytes;
    return health();
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    return add_block((block){NULL, bytesize, HX_ON_DEVICE}, dptr);
}

CUresult cuMemFree(CUdeviceptr dptr) {
    return remove_block(dptr >> BLOCK_SHIFT, HX_ON_DEVICE);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, __attribute__((unused)) unsigned int Flags) {
    CUdeviceptr address = 0;
    CUresult result = add_block((block){NULL, bytesize, HX_MAPPED}, &address);
    *pp = blocks[address >> BLOCK_SHIFT].host;
    return result;
}

CUresult cuMemFreeHost(void *p) {
    return remove_block(index_of(p), HX_MAPPED);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags) {
    for (const block *other = blocks; other < blocks + MOST_BLOCKS; other++)
        if ((uintptr_t)p < (uintptr_t)other->host + other->size && (uintptr_t)other->host < (uintptr_t)p + bytesize)
            return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if ((uintptr_t)p % PAGE || !(Flags & CU_MEMHOSTREGISTER_READ_ONLY))
        return CUDA_ERROR_INVALID_VALUE;
    return add_block((block){p, bytesize, HX_ADOPTED}, &(CUdeviceptr){0});
}

CUresult cuMemHostUnregister(void *p) {
    return remove_block(index_of(p), HX_ADOPTED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags) {
    *pdptr = (CUdeviceptr)index_of(p) << BLOCK_SHIFT;
    return *pdptr && !Flags ? health() : CUDA_ERROR_INVALID_VALUE;
}

/* ---- Kernels. The PTX tells which one, in which variant, and how large nvcc has made its arguments. ---- */

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const char *entry = strstr(image, ".entry "), *size = entry ? strchr(entry, '[') : NULL;
    const char *variant = strstr(image, ", 0x000000");
    for (const stand_in_kernel *kernel = stand_in_kernels; size && kernel->name && !health(); kernel++) {
        if (strncmp(entry + strlen(".entry "), kernel->name, strlen(kernel->name)) != 0)
            continue;
        if (strtoul(size + 1, NULL, 10) != kernel->argument_bytes || strstr(image, "0x7A21A700"))
            stand_in_fault("the PTX does not match the kernel");
        *module = malloc(sizeof **module);
        (*module)->function = (struct CUfunc_st){kernel, variant ? (uint32_t)strtoul(variant + 2, NULL, 16) : 0};
        return CUDA_SUCCESS;
    }
    return health() ? health() : CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleUnload(CUmodule hmod) {
    free(hmod);
    return health();
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    *hfunc = &hmod->function;
    return strcmp(name, hmod->function.kernel->name) == 0 ? health() : CUDA_ERROR_NOT_FOUND;
}

CUresult cuStreamCreate(CUstream *phStream, __attribute__((unused)) unsigned int Flags) {
    *phStream = calloc(1, sizeof **phStream);
    return health();
}

CUresult cuStreamDestroy(CUstream hStream) {
    free(hStream);
    return health();
}

CUresult cuStreamSynchronize(CUstream hStream) {
    submissions++;
    return hStream->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : health();
}

/* Groups run in no promised order, and one too many stands for those that Vulkan's grid adds. */
static CUresult run(const launch *launches, size_t count) {
    stand_in_flushes = setting("flushes");
    for (const launch *next = launches; next < launches + count && !health(); next++)
        for (unsigned group = next->groups + 1; group--;)
            stand_in_run_group(next->function.kernel, next->arguments, group, next->function.variant);
    return health();
}

static void append(CUgraph graph, const launch *launches, size_t count) {
    launch *grown = realloc(graph->launches, (graph->count + count) * sizeof *launches);
    if (!grown)
        stand_in_fault("out of memory");
    memcpy(grown + graph->count, launches, count * sizeof *launches);
    *graph = (struct CUgraph_st){grown, graph->count + count};
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                        unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                        unsigned int sharedMemBytes, CUstream hStream, void **kernelParams, void **extra) {
    launch next = {*f, .groups = gridDimX};
    if (!gridDimX || blockDimX != HX_LANES || gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes ||
        extra)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(next.arguments, *kernelParams, f->kernel->argument_bytes);
    if (!hStream->capture)
        return run(&next, 1);
    append(hStream->capture, &next, 1);
    return health();
}

CUresult cuStreamBeginCapture(CUstream hStream, __attribute__((unused)) CUstreamCaptureMode mode) {
    hStream->capture = health() ? NULL : calloc(1, sizeof *hStream->capture);
    return health();
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    *phGraph = hStream->capture;
    hStream->capture = NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     __attribute__((unused)) unsigned long long flags) {
    *phGraphExec = calloc(1, sizeof **phGraphExec);
    append(&(*phGraphExec)->graph, hGraph->launches, hGraph->count);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    free(hGraph->launches);
    free(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, __attribute__((unused)) CUstream hStream) {
    return run(hGraphExec->graph.launches, hGraphExec->graph.count);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy(&hGraphExec->graph);
}
