/* The CUDA driver from inside. */
#ifndef HX_PROVIDERS_CUDA_FUNCTIONS_H
#define HX_PROVIDERS_CUDA_FUNCTIONS_H

#include <cuda.h>

#include "base/memory.h"
#include "providers/cuda/driver.h"

/* The header turns a name into that of the function's current version, in members and in look-ups alike. */
/* clang-format off */
#define HX_CUDA_FUNCTIONS(X)                                                                                          \
    X(cuGetErrorString) X(cuInit) X(cuDriverGetVersion) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName)         \
    X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)              \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc)               \
    X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemHostGetDevicePointer) X(cuModuleLoadData)     \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)              \
    X(cuLaunchKernel) X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags) X(cuGraphDestroy)  \
    X(cuGraphLaunch) X(cuGraphExecDestroy)
/* clang-format on */

#define HX_CUDA_POINTER(name) __typeof__(name) *(name);

typedef struct hx_cuda {
    hx_gpu gpu;
    struct {
        HX_CUDA_FUNCTIONS(HX_CUDA_POINTER)
    } api;
    CUdevice device;
    CUcontext context; /* the device's primary one, which the host program may use too */
    CUstream stream;
    struct hx_cuda_kernel {
        CUmodule module;
        CUfunction function;
    } kernels[HX_GPU_KERNEL_COUNT][HX_GPU_VARIANTS]; /* compiled at their first use */
} hx_cuda;

/* PTX, by hx_gpu_kernel. */
extern const hx_gpu_code hx_cuda_code[HX_GPU_KERNEL_COUNT];

hearth_error *hx_cuda_check(const hx_cuda *self, CUresult result, const char *call);
#define HX_CU(self, function, ...) hx_cuda_check(self, (self)->api.function(__VA_ARGS__), #function)

/* Any thread may call, so each call makes the context current and then gives the thread its own back. */
static inline hearth_error *hx_cuda_enter(const hx_cuda *self) {
    return HX_CU(self, cuCtxPushCurrent, self->context);
}

static inline hearth_error *hx_cuda_leave(const hx_cuda *self, hearth_error *error) {
    CUcontext left;
    self->api.cuCtxPopCurrent(&left);
    return error;
}

/* launches.c. Waiting tells whether a failure has lost the device. */
hearth_error *hx_cuda_wait_after(hx_cuda *self, hearth_error *launching);
hearth_error *hx_cuda_run(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count);
hearth_error *hx_cuda_record(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count, void **recording);
hearth_error *hx_cuda_replay(hx_gpu *gpu, void *recording);
void hx_cuda_discard(hx_gpu *gpu, void *recording);

#endif
