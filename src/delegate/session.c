/* Makes ONNX Runtime's session. */
#include "base/memory.h"
#include "delegate/runtime.h"

static hearth_error *add_external_files(const hx_ort *ort, hx_arena *scratch, const hx_delegated_model *model,
                                        OrtSessionOptions *session) {
    size_t count = model->external_count;
    if (ort->release < HX_ORT_WITH_FILES_IN_MEMORY)
        return hx_error(HEARTH_DEVICE, "a model with external data needs ONNX Runtime 1.%d or later",
                        HX_ORT_WITH_FILES_IN_MEMORY);
    const ORTCHAR_T **names = hx_arena_alloc(scratch, count, sizeof *names);
    char **contents = hx_arena_alloc(scratch, count, sizeof *contents);
    size_t *sizes = hx_arena_alloc(scratch, count, sizeof *sizes);
    if (!names || !contents || !sizes)
        return hx_no_memory();
    for (size_t i = 0; i < count; i++) {
        names[i] = hx_ort_path(scratch, model->external[i].name);
        contents[i] = (char *)model->external[i].bytes.data;
        sizes[i] = model->external[i].bytes.size;
        if (!names[i])
            return hx_no_memory();
    }
    return HX_ORT(ort, AddExternalInitializersFromFilesInMemory, session, names, contents, sizes, count);
}

static hearth_error *configure(const hx_ort *ort, hx_ort_settings settings, size_t threads,
                               OrtSessionOptions *session) {
    HX_TRY(HX_ORT(ort, SetIntraOpNumThreads, session, (int)threads));
    /* The host may have made the environment first, with a logger that prints. */
    HX_TRY(HX_ORT(ort, SetSessionLogSeverityLevel, session, ORT_LOGGING_LEVEL_FATAL));
    HX_TRY(HX_ORT(ort, AddSessionConfigEntry, session, "session.load_model_format", "ONNX"));
    HX_TRY(HX_ORT(ort, AddSessionConfigEntry, session, "session.record_ep_graph_assignment_info", "1"));
    for (size_t i = 0; i < settings.count; i++)
        HX_TRY(HX_ORT(ort, AddSessionConfigEntry, session, settings.keys[i], settings.values[i]));
    return NULL;
}

static hearth_error *load(hx_delegate *delegate, hx_arena *scratch, const hx_delegated_model *model,
                          OrtSessionOptions *session) {
    const hx_ort *ort = &delegate->ort;
    if (model->external_count)
        HX_TRY(add_external_files(ort, scratch, model, session));
    HX_TRY(HX_ORT(ort, CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault, &delegate->host_memory));
    HX_TRY(HX_ORT(ort, CreateSessionFromArray, ort->environment, model->bytes.data, model->bytes.size, session,
                  &delegate->session));
    return hx_ort_read_placement(delegate);
}

static hearth_error *fill(hx_delegate *delegate, hx_arena *scratch, const hearth_options *options, hx_string text,
                          size_t threads, const hx_delegated_model *model) {
    const hx_ort *ort = &delegate->ort;
    hx_ort_entry entry;
    OrtSessionOptions *session = NULL;
    HX_TRY(hx_ort_entry_parse(scratch, text, &entry));
    HX_TRY(hx_ort_open(options, &delegate->ort));
    HX_TRY(HX_ORT(ort, CreateSessionOptions, &session));
    hearth_error *error = configure(ort, entry.session, threads, session);
    if (!error)
        error = hx_ort_add_provider(delegate, scratch, entry, threads, session);
    if (!error && model)
        error = load(delegate, scratch, model, session);
    ort->api->ReleaseSessionOptions(session);
    return error;
}

hearth_error *hx_delegate_open(const hearth_options *options, hx_string entry, size_t threads,
                               const hx_delegated_model *model, hx_delegate **opened) {
    hx_delegate *delegate = hx_alloc(1, sizeof *delegate);
    hx_arena scratch = {0};
    hearth_error *error = delegate ? fill(delegate, &scratch, options, entry, threads, model) : hx_no_memory();
    hx_arena_free(&scratch);
    if (error)
        hx_delegate_free(delegate);
    *opened = error ? NULL : delegate;
    return error;
}

const hx_provider_class *hx_delegate_class(const hx_delegate *delegate) {
    return delegate->calls;
}

hx_delegate_placement hx_delegate_placement_of(const hx_delegate *delegate) {
    return delegate->placement;
}

void hx_delegate_free(hx_delegate *delegate) {
    if (!delegate)
        return;
    if (delegate->session)
        delegate->ort.api->ReleaseSession(delegate->session);
    if (delegate->host_memory)
        delegate->ort.api->ReleaseMemoryInfo(delegate->host_memory);
    hx_lock_free(delegate->turn);
    hx_free(delegate);
}
