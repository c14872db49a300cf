/* Opens the Vulkan loader, and chooses among its devices. */
#include <stdio.h>
#include <string.h>

#include "base/os/graphics.h"
#include "providers/vulkan/vulkan.h"

enum { MOST_DEVICES = 16, MOST_FAMILIES = 16, MOST_EXTENSIONS = 64, ENUMERATE_PORTABILITY = 1 };

hearth_error *hx_vulkan_check(hx_vulkan *self, VkResult result, const char *call) {
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
        return hx_error(HEARTH_OUT_OF_MEMORY, "%s ran out of memory", call);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return hx_error(HEARTH_NOT_FOUND, "no working Vulkan driver is installed");
    case VK_ERROR_DEVICE_LOST:
        self->gpu.is_lost = true;
        return hx_error(HEARTH_DEVICE, "%s says so", call);
    default:
        return result >= VK_SUCCESS ? NULL : hx_error(HEARTH_DEVICE, "%s failed with code %d", call, (int)result);
    }
}

bool hx_vulkan_lists(const VkExtensionProperties *extensions, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(extensions[i].extensionName, name) == 0)
            return true;
    return false;
}

static hearth_error *create_instance(hx_vulkan *self, PFN_vkGetInstanceProcAddr find) {
    /* Without it the loader hides MoltenVK. */
    static const char *const portability = "VK_KHR_portability_enumeration";
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
    PFN_vkEnumerateInstanceExtensionProperties list =
        (PFN_vkEnumerateInstanceExtensionProperties)find(NULL, "vkEnumerateInstanceExtensionProperties");
    VkExtensionProperties extensions[MOST_EXTENSIONS];
    uint32_t count = MOST_EXTENSIONS;
    if (!create || !list || !find(NULL, "vkEnumerateInstanceVersion"))
        return hx_error(HEARTH_DEVICE, "its loader is older than Vulkan 1.2");
    bool is_portable = list(NULL, &count, extensions) >= VK_SUCCESS && hx_vulkan_lists(extensions, count, portability);
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Hearth",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .flags = is_portable ? ENUMERATE_PORTABILITY : 0, .pApplicationInfo = &application,
                                 .enabledExtensionCount = is_portable, .ppEnabledExtensionNames = &portability};
    VkInstance instance;
    HX_TRY(hx_vulkan_check(self, create(&info, NULL, &instance), "vkCreateInstance"));
    self->instance = instance;
    bool has_all = true;
#define FIND(name) has_all &= (self->vk.name = (PFN_vk##name)find(instance, "vk" #name)) != NULL;
    HX_VULKAN_INSTANCE_FUNCTIONS(FIND)
    return has_all ? NULL : hx_error(HEARTH_DEVICE, "its loader is older than Vulkan 1.2");
}

static hx_gpu_kind kind_of(const VkPhysicalDeviceProperties *properties) {
    return properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? HX_DISCRETE_GPU
           : properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU        ? HX_SOFTWARE_GPU
                                                                          : HX_INTEGRATED_GPU;
}

/* One that only computes does not hold the display up. UINT32_MAX if none computes. */
static uint32_t compute_family(const hx_vulkan *self, VkPhysicalDevice device) {
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES, chosen = UINT32_MAX;
    self->vk.GetPhysicalDeviceQueueFamilyProperties(device, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT &&
            (chosen == UINT32_MAX || !(families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)))
            chosen = i;
    return chosen;
}

/* What it lacks, or NULL. */
static const char *lack_of(const hx_vulkan *self, VkPhysicalDevice device,
                           const VkPhysicalDeviceProperties *properties) {
    VkPhysicalDeviceVulkan12Features newer = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &newer};
    if (properties->apiVersion < VK_API_VERSION_1_2)
        return "Vulkan 1.2";
    self->vk.GetPhysicalDeviceFeatures2(device, &features);
    if (!newer.bufferDeviceAddress)
        return "buffer addresses";
    return compute_family(self, device) == UINT32_MAX ? "a compute queue" : NULL;
}

static hearth_error *choose_device(hx_vulkan *self, size_t index) {
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    const char *lack = NULL;
    VkResult listed = self->vk.EnumeratePhysicalDevices(self->instance, &count, devices);
    if (listed == VK_ERROR_INITIALIZATION_FAILED) /* the loader's word for drivers that have no hardware */
        return hx_gpu_check_index(index, 0);
    HX_TRY(hx_vulkan_check(self, listed, "vkEnumeratePhysicalDevices"));
    HX_TRY(hx_gpu_check_index(index, count));
    for (size_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        self->vk.GetPhysicalDeviceProperties(devices[i], &properties);
        const char *own_lack = lack_of(self, devices[i], &properties);
        bool is_better = !self->physical || (lack && !own_lack) || (!own_lack && kind_of(&properties) < self->gpu.kind);
        if (index == HX_BEST_GPU ? !is_better : i != index)
            continue;
        self->physical = devices[i];
        self->gpu.kind = kind_of(&properties);
        snprintf(self->gpu.name, sizeof self->gpu.name, "%s", properties.deviceName);
        lack = own_lack;
    }
    if (lack)
        return hx_error(HEARTH_DEVICE, "the driver of %s lacks %s", self->gpu.name, lack);
    self->queue_family = compute_family(self, self->physical);
    return NULL;
}

hearth_error *hx_vulkan_find_device(hx_vulkan *self, size_t index) {
    hx_library *loader;
    HX_TRY(hx_open_graphics_library(HX_VULKAN_LIBRARY, &loader));
    PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)hx_library_function(loader, "vkGetInstanceProcAddr");
    if (!find)
        return hx_error(HEARTH_DEVICE, "its loader lacks vkGetInstanceProcAddr");
    HX_TRY(create_instance(self, find));
    return choose_device(self, index);
}
