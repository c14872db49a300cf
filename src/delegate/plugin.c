/* Execution providers that come in a library of their own, and offer devices to choose from. */
#include <string.h>

#include "base/memory.h"
#include "delegate/runtime.h"

#if ORT_API_VERSION >= 22

/* By OrtHardwareDeviceType, in which the later is the more specialised. */
static const char *const device_types[] = {"CPU", "GPU", "NPU"};

/* Takes device_type out of the settings: a plugin is told its device, and may refuse the key. */
static const char *take_device_type(hx_ort_settings *settings) {
    for (size_t i = 0; i < settings->count; i++)
        if (strcmp(settings->keys[i], "device_type") == 0) {
            const char *type = settings->values[i];
            settings->keys[i] = settings->keys[--settings->count];
            settings->values[i] = settings->values[settings->count];
            return type;
        }
    return NULL;
}

/* Of the type that is wanted, or else an NPU before a GPU before a CPU. Leaves NULL if there is none. */
static hearth_error *find_device(const hx_ort *ort, const char *name, const char *wanted, const OrtEpDevice **best) {
    const OrtEpDevice *const *devices = NULL;
    size_t count = 0, best_type = 0;
    HX_TRY(HX_ORT(ort, GetEpDevices, ort->environment, &devices, &count));
    for (size_t i = 0; i < count; i++) {
        size_t type = ort->api->HardwareDevice_Type(ort->api->EpDevice_Device(devices[i]));
        bool is_wanted = !wanted || (type < HX_COUNT(device_types) &&
                                     hx_string_equal_any_case(hx_string_of(wanted), hx_string_of(device_types[type])));
        if (is_wanted && hx_ort_is_named(ort->api->EpDevice_EpName(devices[i]), name) && (!*best || type > best_type)) {
            *best = devices[i];
            best_type = type;
        }
    }
    return NULL;
}

/* The environment keeps a plugin for later models, and only the message tells that it has. */
static hearth_error *register_once(const hx_ort *ort, const char *name, const ORTCHAR_T *path) {
    hearth_error *error = HX_ORT(ort, RegisterExecutionProviderLibrary, ort->environment, name, path);
    if (!error || !strstr(hearth_error_message(error), "already registered"))
        return error;
    hearth_error_free(error);
    return NULL;
}

hearth_error *hx_ort_add_plugin(const hx_ort *ort, hx_arena *scratch, const hx_ort_entry *entry, const char *own_name,
                                OrtSessionOptions *session) {
    if (ort->release < HX_ORT_WITH_PLUGINS)
        return hx_error(HEARTH_DEVICE, "a plugin needs ONNX Runtime 1.%d or later", HX_ORT_WITH_PLUGINS);
    hx_ort_settings settings = entry->provider;
    const char *wanted = take_device_type(&settings);
    const char *registered = hx_arena_format(scratch, "%sExecutionProvider", own_name);
    const ORTCHAR_T *path = hx_ort_path(scratch, hx_string_of(entry->plugin));
    if (!path || !registered)
        return hx_no_memory();
    HX_TRY(register_once(ort, registered, path));
    const OrtEpDevice *device = NULL;
    HX_TRY(find_device(ort, own_name, wanted, &device));
    if (!device)
        return hx_error(HEARTH_DEVICE, "the plugin finds no %.40s for %.200s", wanted ? wanted : "device", own_name);
    return HX_ORT(ort, SessionOptionsAppendExecutionProvider_V2, session, ort->environment, &device, 1, settings.keys,
                  settings.values, settings.count);
}

#else

hearth_error *hx_ort_add_plugin(const hx_ort *ort, hx_arena *scratch, const hx_ort_entry *entry, const char *own_name,
                                OrtSessionOptions *session) {
    (void)ort, (void)scratch, (void)entry, (void)own_name, (void)session;
    return hx_error(HEARTH_DEVICE, "a plugin needs a build with the header of ONNX Runtime 1.%d or later",
                    HX_ORT_WITH_PLUGINS);
}

#endif
