#include "delegate/runtime.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/options.h"
#include "base/utf8.h"

/* A message may start with a long C++ signature. */
enum { MOST_QUOTED = 1500 };

/* Why a driver did not load is only logged, on the thread whose call then fails. */
static _Thread_local char logged[MOST_QUOTED + 1];

static void ORT_API_CALL keep_message(void *context, OrtLoggingLevel level, const char *category, const char *logger,
                                      const char *place, const char *message) {
    (void)context, (void)level, (void)category, (void)logger, (void)place;
    if (!*logged)
        snprintf(logged, sizeof logged, "%s", message);
}

static hearth_error *error_of(const hx_ort *ort, OrtStatus *status) {
    hx_string said = hx_string_trim(hx_string_of(ort->api->GetErrorMessage(status)));
    hx_string detail = hx_string_trim(hx_string_of(logged));
    bool is_new = detail.size && hx_string_find(said, detail) == SIZE_MAX && hx_string_find(detail, said) == SIZE_MAX;
    hearth_status kind = ort->api->GetErrorCode(status) == ORT_INVALID_ARGUMENT ? HEARTH_INVALID_INPUT : HEARTH_DEVICE;
    hearth_error *error = hx_error(kind, "ONNX Runtime says: %.*s%s%.*s", (int)HX_MIN(said.size, MOST_QUOTED),
                                   said.data, is_new ? ": " : "", is_new ? (int)detail.size : 0, detail.data);
    ort->api->ReleaseStatus(status);
    return error;
}

hearth_error *hx_ort_check(const hx_ort *ort, OrtStatus *status) {
    hearth_error *error = status ? error_of(ort, status) : NULL;
    *logged = 0;
    return error;
}

const ORTCHAR_T *hx_ort_path(hx_arena *arena, hx_string path) {
    ORTCHAR_T *units = hx_arena_alloc(arena, path.size + 1, sizeof *units), *next = units;
    for (size_t at = 0; units && at < path.size;) {
        uint32_t code = (unsigned char)path.data[at];
        size_t size = sizeof *units > 1 ? hx_utf8_decode(path.data + at, path.size - at, &code) : 1;
        if (code > 0xFFFF) {
            *next++ = (ORTCHAR_T)(0xD800 + ((code - 0x10000) >> 10));
            code = 0xDC00 + (code & 0x3FF);
        }
        *next++ = (ORTCHAR_T)code;
        at += HX_MAX(size, 1);
    }
    return units;
}

/* Asked for an API that it lacks, the library prints, so its release is read first. */
static unsigned release_of(const char *version) {
    hx_string rest = hx_string_of(version);
    uint64_t major = 0, minor = 0;
    if (!hx_parse_uint(hx_string_split(&rest, '.'), &major) || !hx_parse_uint(hx_string_split(&rest, '.'), &minor) ||
        !major)
        return 0;
    return major == 1 ? (unsigned)HX_MIN(minor, ORT_API_VERSION) : ORT_API_VERSION;
}

hearth_error *hx_ort_open(const hearth_options *options, hx_ort *ort) {
    const char *path = hx_option_text(options, HX_OPTION_ORT_LIBRARY);
    *ort = (hx_ort){0};
    if (!path)
        return hx_error(HEARTH_DEVICE, "it needs the path of ONNX Runtime's library in `ort_library`");
    HX_TRY(hx_error_context(hx_library_open(path, &ort->library), "`ort_library` cannot be loaded"));
    hx_function *get_base = hx_library_function(ort->library, "OrtGetApiBase");
    if (!get_base)
        return hx_error(HEARTH_DEVICE, "`ort_library` is %s, which is not ONNX Runtime's library", path);
    const OrtApiBase *base = ((const OrtApiBase *(ORT_API_CALL *)(void))get_base)();
    ort->release = release_of(base->GetVersionString());
    ort->api = ort->release >= HX_ORT_OLDEST ? base->GetApi(ort->release) : NULL;
    if (!ort->api)
        return hx_error(HEARTH_DEVICE, "`ort_library` is ONNX Runtime %.40s, and Hearth needs 1.%d or later",
                        base->GetVersionString(), HX_ORT_OLDEST);
    /* The process has one environment. Releasing it would unload drivers whose threads still run. */
    HX_TRY(HX_ORT(ort, CreateEnvWithCustomLogger, keep_message, NULL, ORT_LOGGING_LEVEL_ERROR, "hearth",
                  &ort->environment));
    return HX_ORT(ort, DisableTelemetryEvents, ort->environment);
}

hearth_error *hx_delegate_check_runtime(const hearth_options *options) {
    hx_ort ort;
    return hx_ort_open(options, &ort);
}
