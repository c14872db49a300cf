/* Opens and closes the chosen device. */
#include "providers/vulkan/vulkan.h"

enum { MOST_EXTENSIONS = 1024 };

/* The optional extensions that the device has. */
typedef struct extensions {
    const char *names[3];
    uint32_t count;
    bool tells_budget, adopts;
} extensions;

static bool want(extensions *wanted, const VkExtensionProperties *offered, uint32_t count, const char *name) {
    if (!hx_vulkan_lists(offered, count, name))
        return false;
    wanted->names[wanted->count++] = name;
    return true;
}

static hearth_error *find_extensions(hx_vulkan *self, extensions *wanted) {
    uint32_t count = MOST_EXTENSIONS;
    VkExtensionProperties *offered = hx_alloc(count, sizeof *offered);
    if (!offered)
        return hx_no_memory();
    hearth_error *error = HX_VK(self, EnumerateDeviceExtensionProperties, self->physical, NULL, &count, offered);
    if (!error) {
        want(wanted, offered, count, "VK_KHR_portability_subset");
        wanted->tells_budget = want(wanted, offered, count, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
        wanted->adopts = want(wanted, offered, count, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    }
    hx_free(offered);
    return error;
}

static bool can_adopt_buffers(const hx_vulkan *self) {
    VkPhysicalDeviceExternalBufferInfo info = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                               .usage = HX_VULKAN_USAGE, .handleType = HX_VULKAN_HOST_HANDLE};
    VkExternalBufferProperties answer = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    self->vk.GetPhysicalDeviceExternalBufferProperties(self->physical, &info, &answer);
    return answer.externalMemoryProperties.externalMemoryFeatures & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
}

static void read_limits(hx_vulkan *self, const extensions *has) {
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
    VkPhysicalDeviceMaintenance3Properties blocks = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
                                                     .pNext = has->adopts ? &host : NULL};
    VkPhysicalDeviceMaintenance4Properties buffers = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
                                                      &blocks, UINT64_MAX};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    self->vk.GetPhysicalDeviceProperties(self->physical, &all.properties);
    all.pNext = all.properties.apiVersion >= VK_API_VERSION_1_3 ? (void *)&buffers : &blocks;
    self->vk.GetPhysicalDeviceProperties2(self->physical, &all);
    self->gpu.largest_block = HX_MIN(blocks.maxMemoryAllocationSize, buffers.maxBufferSize);
    if (has->adopts && can_adopt_buffers(self))
        self->gpu.adoption_alignment = (size_t)host.minImportedHostPointerAlignment;
}

static hearth_error *read_memory(hx_vulkan *self, const extensions *has) {
    VkPhysicalDeviceMemoryBudgetPropertiesEXT use = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             .pNext = has->tells_budget ? &use : NULL};
    self->vk.GetPhysicalDeviceMemoryProperties2(self->physical, &all);
    self->memory = all.memoryProperties;
    uint32_t own = hx_vulkan_memory_type(self, HX_ON_DEVICE, UINT32_MAX);
    uint32_t mapped = hx_vulkan_memory_type(self, HX_MAPPED, UINT32_MAX);
    if (own == UINT32_MAX || mapped == UINT32_MAX)
        return hx_error(HEARTH_DEVICE, "%s has no memory that the host can reach", self->gpu.name);
    uint32_t heap = self->memory.memoryTypes[own].heapIndex;
    self->gpu.free_memory = has->tells_budget ? use.heapBudget[heap] - HX_MIN(use.heapUsage[heap], use.heapBudget[heap])
                                              : self->memory.memoryHeaps[heap].size;
    self->gpu.shares_memory = self->gpu.kind != HX_DISCRETE_GPU &&
                              self->memory.memoryTypes[mapped].propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    return NULL;
}

static hearth_error *create_device(hx_vulkan *self, const extensions *wanted) {
    float priority = 0.5F;
    VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                 .bufferDeviceAddress = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = self->queue_family,
                                     .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = wanted->count,
                               .ppEnabledExtensionNames = wanted->names};
    VkDevice device;
    HX_TRY(HX_VK(self, CreateDevice, self->physical, &info, NULL, &device));
    self->device = device;
    bool has_all = true;
#define FIND(name) has_all &= (self->vk.name = (PFN_vk##name)self->vk.GetDeviceProcAddr(device, "vk" #name)) != NULL;
    HX_VULKAN_DEVICE_FUNCTIONS(FIND)
    if (wanted->adopts)
        FIND(GetMemoryHostPointerPropertiesEXT)
    if (!has_all)
        return hx_error(HEARTH_DEVICE, "the driver of %s lacks functions that it promises", self->gpu.name);
    self->vk.GetDeviceQueue(device, self->queue_family, 0, &self->queue);
    return NULL;
}

static hearth_error *open_device(hx_gpu *gpu, size_t index) {
    hx_vulkan *self = (hx_vulkan *)gpu;
    extensions wanted = {0};
    HX_TRY(hx_vulkan_find_device(self, index));
    HX_TRY(find_extensions(self, &wanted));
    read_limits(self, &wanted);
    HX_TRY(read_memory(self, &wanted));
    HX_TRY(create_device(self, &wanted));
    return hx_vulkan_start_commands(self);
}

static void close_device(hx_gpu *gpu) {
    hx_vulkan *self = (hx_vulkan *)gpu;
    if (self->queue)
        hx_vulkan_end_commands(self);
    if (self->device)
        self->vk.DestroyDevice(self->device, NULL);
    if (self->instance && self->vk.DestroyInstance)
        self->vk.DestroyInstance(self->instance, NULL);
}

const hx_gpu_driver hx_vulkan_driver = {
    .name = "vulkan",
    .size = sizeof(hx_vulkan),
    .open = open_device,
    .close = close_device,
    .allocate = hx_vulkan_allocate,
    .release = hx_vulkan_release,
    .run = hx_vulkan_run,
    .record = hx_vulkan_record,
    .replay = hx_vulkan_replay,
    .discard = hx_vulkan_discard,
};
