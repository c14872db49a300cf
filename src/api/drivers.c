#include "api/drivers.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/os/graphics.h"
#include "providers/cuda/driver.h"
#include "providers/vulkan/driver.h"

#ifdef HEARTH_HAS_CUDA
#define CUDA (&hx_cuda_driver)
#else
#define CUDA NULL
#endif
#ifdef HEARTH_HAS_VULKAN
#define VULKAN (&hx_vulkan_driver)
#else
#define VULKAN NULL
#endif

typedef struct named_driver {
    const char *name;
    const hx_gpu_driver *driver; /* NULL for one that other builds have */
} named_driver;

static const named_driver drivers[] = {{"cuda", CUDA}, {"vulkan", VULKAN}};

const char *hx_gpu_name_at(size_t index) {
    return index < HX_COUNT(drivers) ? drivers[index].name : NULL;
}

static const named_driver *find_driver(hx_string entry, size_t *device) {
    hx_string number = entry, name = hx_string_split(&number, ':');
    uint64_t index = HX_BEST_GPU;
    if (name.size < entry.size && (!hx_parse_uint(number, &index) || index > INT32_MAX))
        return NULL;
    *device = (size_t)index;
    for (size_t i = 0; i < HX_COUNT(drivers); i++)
        if (hx_string_is(name, drivers[i].name))
            return &drivers[i];
    return NULL;
}

bool hx_is_gpu_entry(hx_string entry) {
    size_t device;
    return find_driver(entry, &device) != NULL;
}

hearth_error *hx_open_gpu(hx_string entry, hx_gpu **gpu) {
    size_t device;
    const named_driver *found = find_driver(entry, &device);
    *gpu = NULL;
    if (!found || !found->driver)
        return hx_error(HEARTH_NOT_FOUND, "it is not part of this build");
    return hx_gpu_open(found->driver, device, gpu);
}

/* A smaller model has answered on the CPU by the time that a driver has started. */
bool hx_may_gain_from_gpu(uint64_t weight_bytes) {
    return weight_bytes >= (uint64_t)256 << 20 && hx_may_have_discrete_gpu();
}
