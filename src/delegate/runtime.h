/* ONNX Runtime's library, and what the parts of the delegate share. */
#ifndef HX_DELEGATE_RUNTIME_H
#define HX_DELEGATE_RUNTIME_H

#include <onnxruntime_c_api.h>

#include "base/os/library.h"
#include "base/os/thread.h"
#include "delegate/delegate.h"

/* The N of release 1.N, which is also its API's version. */
enum { HX_ORT_OLDEST = 16, HX_ORT_WITH_FILES_IN_MEMORY = 18, HX_ORT_WITH_PLUGINS = 22, HX_ORT_WITH_PLACEMENT = 24 };

/* Nothing in it is ever freed. */
typedef struct hx_ort {
    hx_library *library;
    const OrtApi *api; /* has only the calls of `release` */
    unsigned release;
    OrtEnv *environment;
} hx_ort;

struct hx_delegate {
    hx_ort ort;
    const hx_provider_class *calls;
    OrtSession *session;
    OrtMemoryInfo *host_memory;
    hx_delegate_placement placement;
    bool is_cpu;
    hx_lock *turn; /* NULL unless the execution provider takes one run at a time */
};

hearth_error *hx_ort_open(const hearth_options *options, hx_ort *ort);
/* Takes the status over; NULL is success. */
hearth_error *hx_ort_check(const hx_ort *ort, OrtStatus *status);
#define HX_ORT(ort, call, ...) hx_ort_check(ort, (ort)->api->call(__VA_ARGS__))
/* A path in the system's own characters. NULL without memory. */
const ORTCHAR_T *hx_ort_path(hx_arena *arena, hx_string path);

/* Adds the entry's execution provider to `session`, and gives the delegate its class and turn. */
hearth_error *hx_ort_add_provider(hx_delegate *delegate, hx_arena *scratch, hx_ort_entry entry, size_t threads,
                                  OrtSessionOptions *session);
/* Likewise for an entry with a plugin, which has the provider `own_name`. */
hearth_error *hx_ort_add_plugin(const hx_ort *ort, hx_arena *scratch, const hx_ort_entry *entry, const char *own_name,
                                OrtSessionOptions *session);
/* Once there is a session. It is an error if the execution provider took nothing. */
hearth_error *hx_ort_read_placement(hx_delegate *delegate);
/* Whether `full` is such as "OpenVINOExecutionProvider" for `name` "openvino". */
bool hx_ort_is_named(const char *full, const char *name);

#endif
