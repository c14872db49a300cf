/* Compiles kernels and launches them, one by one or as a CUDA graph. */
#include <stdio.h>
#include <string.h>

#include "providers/cuda/functions.h"

/* Where kernel.cu leaves its variant open. */
static const char variant_mark[] = "0x7A21A700";

static hearth_error *compile(hx_cuda *self, const hx_gpu_launch *launch, struct hx_cuda_kernel *kernel) {
    const hx_gpu_code *code = &hx_cuda_code[launch->kernel];
    char *text = hx_strndup((const char *)code->bytes, code->size), variant[sizeof variant_mark];
    if (!text)
        return hx_no_memory();
    snprintf(variant, sizeof variant, "0x%08X", (unsigned)launch->variant);
    for (char *mark = text; (mark = strstr(mark, variant_mark));)
        memcpy(mark, variant, sizeof variant - 1);
    CUmodule module;
    hearth_error *error = kernel->module ? NULL : HX_CU(self, cuModuleLoadData, &module, text);
    hx_free(text);
    HX_TRY(hx_error_context(error, "the %s kernel", code->name));
    kernel->module = kernel->module ? kernel->module : module;
    return HX_CU(self, cuModuleGetFunction, &kernel->function, kernel->module, code->name);
}

/* Apart from launching, since nothing may be loaded during a capture. */
static hearth_error *compile_all(hx_cuda *self, const hx_gpu_launch *launches, size_t count) {
    for (const hx_gpu_launch *launch = launches; launch < launches + count; launch++)
        if (!self->kernels[launch->kernel][launch->variant].function)
            HX_TRY(compile(self, launch, &self->kernels[launch->kernel][launch->variant]));
    return NULL;
}

static hearth_error *launch_all(const hx_cuda *self, const hx_gpu_launch *launches, size_t count) {
    for (const hx_gpu_launch *launch = launches; launch < launches + count; launch++) {
        void *arguments = (void *)launch->arguments;
        HX_TRY(HX_CU(self, cuLaunchKernel, self->kernels[launch->kernel][launch->variant].function,
                     (unsigned)launch->groups, 1, 1, HX_LANES, 1, 1, 0, self->stream, &arguments, NULL));
    }
    return NULL;
}

/* Also after a failed launch, since those before it still use memory. A fault in a kernel spoils the whole context. */
hearth_error *hx_cuda_wait_after(hx_cuda *self, hearth_error *launching) {
    hearth_error *error = HX_CU(self, cuStreamSynchronize, self->stream);
    if (!error)
        return launching;
    self->gpu.is_lost = true;
    hearth_error_free(launching);
    return error;
}

hearth_error *hx_cuda_run(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count) {
    hx_cuda *self = (hx_cuda *)gpu;
    HX_TRY(hx_cuda_enter(self));
    hearth_error *error = compile_all(self, launches, count);
    return hx_cuda_leave(self, hx_cuda_wait_after(self, error ? error : launch_all(self, launches, count)));
}

static hearth_error *capture(hx_cuda *self, const hx_gpu_launch *launches, size_t count, void **recording) {
    CUgraph graph = NULL;
    CUgraphExec ready = NULL;
    HX_TRY(compile_all(self, launches, count));
    HX_TRY(HX_CU(self, cuStreamBeginCapture, self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    hearth_error *error = launch_all(self, launches, count);
    CUresult ended = self->api.cuStreamEndCapture(self->stream, &graph);
    if (!error)
        error = hx_cuda_check(self, ended, "cuStreamEndCapture");
    if (!error)
        error = HX_CU(self, cuGraphInstantiateWithFlags, &ready, graph, 0);
    if (ended == CUDA_SUCCESS)
        self->api.cuGraphDestroy(graph);
    *recording = error ? NULL : ready;
    return error;
}

hearth_error *hx_cuda_record(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count, void **recording) {
    hx_cuda *self = (hx_cuda *)gpu;
    HX_TRY(hx_cuda_enter(self));
    hearth_error *error = capture(self, launches, count, recording);
    return hx_cuda_leave(self, error ? hx_cuda_wait_after(self, error) : NULL);
}

hearth_error *hx_cuda_replay(hx_gpu *gpu, void *recording) {
    hx_cuda *self = (hx_cuda *)gpu;
    HX_TRY(hx_cuda_enter(self));
    return hx_cuda_leave(self, hx_cuda_wait_after(self, HX_CU(self, cuGraphLaunch, recording, self->stream)));
}

void hx_cuda_discard(hx_gpu *gpu, void *recording) {
    const hx_cuda *self = (const hx_cuda *)gpu;
    if (!hx_error_ignore(hx_cuda_enter(self)))
        return;
    self->api.cuGraphExecDestroy(recording);
    hx_cuda_leave(self, NULL);
}
