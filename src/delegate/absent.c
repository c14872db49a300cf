/* Stands in for all but entry.c in a build without ONNX Runtime's header. */
#include "delegate/delegate.h"

hearth_error *hx_delegate_check_runtime(const hearth_options *options) {
    (void)options;
    return hx_error(HEARTH_DEVICE, "this build was made without ONNX Runtime's header, onnxruntime_c_api.h");
}

hearth_error *hx_delegate_open(const hearth_options *options, hx_string entry, size_t threads,
                               const hx_delegated_model *model, hx_delegate **opened) {
    (void)entry, (void)threads, (void)model;
    *opened = NULL;
    return hx_delegate_check_runtime(options);
}

const hx_provider_class *hx_delegate_class(const hx_delegate *delegate) {
    (void)delegate;
    return NULL;
}

hx_delegate_placement hx_delegate_placement_of(const hx_delegate *delegate) {
    (void)delegate;
    return (hx_delegate_placement){0};
}

hearth_error *hx_delegate_run(void *delegate, hx_execution *execution) {
    (void)delegate, (void)execution;
    return hx_delegate_check_runtime(NULL);
}

void hx_delegate_free(hx_delegate *delegate) {
    (void)delegate;
}

const char *hx_delegate_known_entry(size_t index) {
    (void)index;
    return NULL;
}
