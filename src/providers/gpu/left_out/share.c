/* In a build without drivers no device opens, so every share is empty. */
#include "providers/gpu/share.h"

#define UNUSED __attribute__((unused))

hearth_error *hx_gpu_share_plan(UNUSED hx_gpu *gpu, UNUSED const hearth_options *options, UNUSED hx_gpu_job job,
                                UNUSED const hx_provider_class *cpu, UNUSED hx_gpu_share *share) {
    return hx_error(HEARTH_DEVICE, "this build has no GPU provider");
}

hearth_error *hx_gpu_share_load(hx_gpu_share *share, UNUSED hx_provider *cpu, UNUSED const hx_weight_source *source) {
    return hx_gpu_share_plan(NULL, NULL, share->job, NULL, share);
}

hx_gpu_counts hx_gpu_share_counts(UNUSED const hx_gpu_share *share) {
    return (hx_gpu_counts){0};
}

void hx_gpu_share_free(UNUSED hx_gpu_share *share) {}
