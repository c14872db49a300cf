#include "providers/gpu/share.h"

#include "base/options.h"

/* What a driver takes for itself, and a display as windows open. */
enum { MOST_MARGIN = 512 << 20, MARGIN_PARTS = 8 };

hearth_error *hx_gpu_share_plan(hx_gpu *gpu, const hearth_options *options, hx_gpu_job job,
                                const hx_provider_class *cpu, hx_gpu_share *share) {
    job.budget = gpu->free_memory - HX_MIN(gpu->free_memory / MARGIN_PARTS, MOST_MARGIN);
    if (hx_option_is_set(options, HX_OPTION_DEVICE_MEMORY))
        job.budget = HX_MIN(gpu->free_memory, hx_option_uint(options, HX_OPTION_DEVICE_MEMORY));
    *share = (hx_gpu_share){hx_gpu_retain(gpu), .job = job};
    HX_TRY(hx_gpu_place_graph(gpu, &job, &share->placement));
    return cpu ? hx_gpu_self_check(gpu, cpu, &job, &share->placement) : NULL;
}

hearth_error *hx_gpu_share_load(hx_gpu_share *share, hx_provider *cpu, const hx_weight_source *source) {
    HX_TRY(hx_gpu_provider_create(share->gpu, cpu, &share->job, &share->placement, &share->provider));
    return share->provider->calls->prepare(share->provider, share->job.graph, source);
}

hx_gpu_counts hx_gpu_share_counts(const hx_gpu_share *share) {
    return share->provider ? hx_gpu_counts_of(share->provider) : (hx_gpu_counts){0};
}

void hx_gpu_share_free(hx_gpu_share *share) {
    if (share->provider)
        share->provider->calls->destroy(share->provider);
    hx_gpu_placement_free(&share->placement);
    hx_gpu_close(share->gpu);
    *share = (hx_gpu_share){0};
}
