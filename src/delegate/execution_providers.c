/* ONNX Runtime's execution providers: their names, and how each is added to a session. */
#include <string.h>

#include "base/memory.h"
#include "delegate/runtime.h"

#define SUFFIX "ExecutionProvider"

typedef struct known known;
typedef hearth_error *adder(const hx_ort *ort, const known *row, hx_ort_settings settings, OrtSessionOptions *session);

struct known {
    hx_provider_class calls;
    const char *own_name; /* as the library takes it, and in any case as it lists it before SUFFIX */
    adder *add;
    const char *plain_function; /* older releases have only this, which takes a device or flags and no settings */
    const char *threads_key;
    bool is_serial; /* it takes neither two runs at once nor memory planned from an earlier run */
};

static hearth_error *add_cpu(const hx_ort *ort, const known *row, hx_ort_settings settings,
                             OrtSessionOptions *session) {
    (void)ort, (void)row, (void)session;
    return settings.count ? hx_error(HEARTH_DEVICE, "it has no setting %.200s", settings.keys[0]) : NULL;
}

static hearth_error *add_by_name(const hx_ort *ort, const known *row, hx_ort_settings settings,
                                 OrtSessionOptions *session) {
    hx_function *plain = row->plain_function ? hx_library_function(ort->library, row->plain_function) : NULL;
    if (plain && !settings.count)
        return hx_ort_check(ort, ((OrtStatus * (ORT_API_CALL *)(OrtSessionOptions *, int)) plain)(session, 0));
    return HX_ORT(ort, SessionOptionsAppendExecutionProvider, session, row->own_name, settings.keys, settings.values,
                  settings.count);
}

/* These take their settings through an object of their own. */
#define DEFINE_ADDER(function, Type, Name, append)                                                           \
    static hearth_error *function(const hx_ort *ort, const known *row, hx_ort_settings settings,             \
                                  OrtSessionOptions *session) {                                              \
        (void)row;                                                                                           \
        struct Type *own = NULL;                                                                             \
        HX_TRY(HX_ORT(ort, Create##Name##ProviderOptions, &own));                                            \
        hearth_error *error =                                                                                \
            HX_ORT(ort, Update##Name##ProviderOptions, own, settings.keys, settings.values, settings.count); \
        if (!error)                                                                                          \
            error = HX_ORT(ort, SessionOptionsAppendExecutionProvider_##append, session, own);               \
        ort->api->Release##Name##ProviderOptions(own);                                                       \
        return error;                                                                                        \
    }

DEFINE_ADDER(add_cuda, OrtCUDAProviderOptionsV2, CUDA, CUDA_V2)
DEFINE_ADDER(add_tensorrt, OrtTensorRTProviderOptionsV2, TensorRT, TensorRT_V2)
DEFINE_ADDER(add_rocm, OrtROCMProviderOptions, ROCM, ROCM)

#define ROW(entry, own, adder) .calls.name = HX_ORT_PREFIX entry, .own_name = (own), .add = (adder)
#define PLAIN(name) .plain_function = "OrtSessionOptionsAppendExecutionProvider_" name

static const known rows[] = {
    {ROW("cpu", "CPU", add_cpu)},
    {ROW("openvino", "OpenVINO", add_by_name), .threads_key = "num_of_threads"},
    {ROW("coreml", "CoreML", add_by_name), PLAIN("CoreML")},
    {ROW("qnn", "QNN", add_by_name)},
    {ROW("directml", "DML", add_by_name), PLAIN("DML"), .is_serial = true},
    {ROW("rocm", "ROCM", add_rocm)},
    {ROW("migraphx", "MIGraphX", add_by_name), PLAIN("MIGraphX")},
    {ROW("cuda", "CUDA", add_cuda)},
    {ROW("tensorrt", "TensorRT", add_tensorrt)},
    {ROW("nvtensorrtrtx", "NvTensorRtRtx", add_by_name)},
    {ROW("vitisai", "VitisAI", add_by_name)},
    {ROW("webgpu", "WebGPU", add_by_name), .is_serial = true},
    {ROW("nnapi", "NNAPI", add_by_name), PLAIN("Nnapi")},
    {ROW("xnnpack", "XNNPACK", add_by_name)},
};

static const known other = {ROW("other", NULL, add_by_name)};

const char *hx_delegate_known_entry(size_t index) {
    return index < HX_COUNT(rows) ? rows[index].calls.name : NULL;
}

static hx_string without_suffix(const char *full) {
    hx_string name = hx_string_of(full);
    size_t kept = name.size - HX_MIN(name.size, strlen(SUFFIX));
    if (hx_string_equal_any_case(hx_string_of(full + kept), hx_string_of(SUFFIX)))
        name.size = kept;
    return name;
}

bool hx_ort_is_named(const char *full, const char *name) {
    return hx_string_equal_any_case(without_suffix(full), without_suffix(name));
}

static const known *find_row(const char *name) {
    for (const known *row = rows; row < rows + HX_COUNT(rows); row++)
        if (hx_ort_is_named(name, row->own_name) || hx_ort_is_named(name, row->calls.name + strlen(HX_ORT_PREFIX)))
            return row;
    return &other;
}

/* Gives the library's own spelling. */
static hearth_error *find_built_in(const hx_ort *ort, hx_arena *scratch, const char *name, const char **full) {
    char **names = NULL;
    int count = 0, found = 0;
    HX_TRY(HX_ORT(ort, GetAvailableProviders, &names, &count));
    hx_buffer list = {0};
    for (; found < count && !hx_ort_is_named(names[found], name); found++)
        hx_buffer_format(&list, "%s%.*s", found ? ", " : "", HX_QUOTE(without_suffix(names[found])));
    hearth_error *error = NULL;
    if (found == count)
        error = hx_error(HEARTH_DEVICE, "this ONNX Runtime has only the execution providers %s", hx_buffer_text(&list));
    else if (!(*full = hx_arena_format(scratch, "%s", names[found])))
        error = hx_no_memory();
    hx_buffer_free(&list);
    hx_error_ignore(HX_ORT(ort, ReleaseAvailableProviders, names, count));
    return error;
}

static hearth_error *add_threads(hx_arena *scratch, const char *key, size_t threads, hx_ort_settings *settings) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->keys[i], key) == 0)
            return NULL;
    settings->keys[settings->count] = key;
    settings->values[settings->count] = hx_arena_format(scratch, "%zu", threads);
    return settings->values[settings->count++] ? NULL : hx_no_memory();
}

hearth_error *hx_ort_add_provider(hx_delegate *delegate, hx_arena *scratch, hx_ort_entry entry, size_t threads,
                                  OrtSessionOptions *session) {
    const hx_ort *ort = &delegate->ort;
    const known *row = find_row(entry.name);
    const char *name = row->own_name ? row->own_name : entry.name, *full = NULL;
    delegate->calls = &row->calls;
    delegate->is_cpu = row->add == add_cpu;
    if (row->is_serial) {
        HX_TRY(hx_lock_create(&delegate->turn));
        HX_TRY(HX_ORT(ort, DisableMemPattern, session));
    }
    if (entry.plugin)
        return hx_ort_add_plugin(ort, scratch, &entry, name, session);
    HX_TRY(find_built_in(ort, scratch, name, &full));
    if (row->threads_key)
        HX_TRY(add_threads(scratch, row->threads_key, threads, &entry.provider));
    return row->add(ort, row->own_name ? row : &(known){.own_name = full}, entry.provider, session);
}
