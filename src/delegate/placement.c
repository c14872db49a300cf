/* ONNX Runtime gives its own CPU provider the nodes that another refuses, and says so only when asked. */
#include "delegate/runtime.h"

#if ORT_API_VERSION >= 24

hearth_error *hx_ort_read_placement(hx_delegate *delegate) {
    const hx_ort *ort = &delegate->ort;
    const OrtEpAssignedSubgraph *const *parts = NULL;
    size_t part_count = 0;
    hx_delegate_placement placement = {0};
    if (delegate->is_cpu || ort->release < HX_ORT_WITH_PLACEMENT ||
        !hx_error_ignore(HX_ORT(ort, Session_GetEpGraphAssignmentInfo, delegate->session, &parts, &part_count)))
        return NULL;
    for (size_t i = 0; i < part_count; i++) {
        const char *provider = NULL;
        const OrtEpAssignedNode *const *nodes = NULL;
        size_t count = 0;
        HX_TRY(HX_ORT(ort, EpAssignedSubgraph_GetEpName, parts[i], &provider));
        HX_TRY(HX_ORT(ort, EpAssignedSubgraph_GetNodes, parts[i], &nodes, &count));
        *(hx_ort_is_named(provider, "cpu") ? &placement.left : &placement.taken) += count;
    }
    delegate->placement = placement;
    if (placement.left && !placement.taken)
        return hx_error(HEARTH_DEVICE, "it takes none of the model's nodes");
    return NULL;
}

#else

hearth_error *hx_ort_read_placement(hx_delegate *delegate) {
    (void)delegate;
    return NULL;
}

#endif
