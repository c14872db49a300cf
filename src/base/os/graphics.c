#include "base/os/graphics.h"

#include <stdio.h>
#include <string.h>

#include "base/os/file.h"

#if defined(_WIN32)
static const char *const names[][3] = {{"nvcuda.dll"}, {"vulkan-1.dll"}};
#elif defined(__APPLE__)
static const char *const names[][3] = {{"libcuda.dylib"}, {"libvulkan.1.dylib", "libMoltenVK.dylib"}};
#elif defined(__ANDROID__)
static const char *const names[][3] = {{"libcuda.so"}, {"libvulkan.so"}};
#else
static const char *const names[][3] = {{"libcuda.so.1"}, {"libvulkan.so.1"}};
#endif

hearth_error *hx_open_graphics_library(hx_graphics_library which, hx_library **library) {
    hearth_error *error = hx_library_open(names[which][0], library);
    for (const char *const *other = names[which] + 1; error && *other; other++)
        if (hx_error_ignore(hx_library_open(*other, library))) {
            hearth_error_free(error);
            return NULL;
        }
    return hx_error_context(hx_error_as(error, HEARTH_NOT_FOUND), "its driver cannot be loaded");
}

#if defined(_WIN32)
bool hx_may_have_discrete_gpu(void) {
    return true;
}
#elif defined(__APPLE__) || defined(__ANDROID__)
bool hx_may_have_discrete_gpu(void) {
    return false;
}
#else
enum { FIRST_RENDER_NODE = 128, RENDER_NODES = 8 };

/* Intel's integrated graphics sit on the first PCI bus, and those of Arm chips on none. */
static bool is_on_a_card(int node) {
    static const char slot[] = "PCI_SLOT_NAME=";
    char path[64], facts[512] = {0};
    size_t size;
    snprintf(path, sizeof path, "/sys/class/drm/renderD%d/device/uevent", node);
    const char *found =
        hx_error_ignore(hx_file_read_start(path, facts, sizeof facts - 1, &size)) ? strstr(facts, slot) : NULL;
    return found && strncmp(found + strlen(slot), "0000:00:", strlen("0000:00:")) != 0;
}

/* The second file is that of Windows' Linux subsystem. */
bool hx_may_have_discrete_gpu(void) {
    bool found = hx_path_kind_of("/dev/nvidiactl") != HX_PATH_MISSING || hx_path_kind_of("/dev/dxg") != HX_PATH_MISSING;
    for (int node = FIRST_RENDER_NODE; !found && node < FIRST_RENDER_NODE + RENDER_NODES; node++)
        found = is_on_a_card(node);
    return found;
}
#endif
