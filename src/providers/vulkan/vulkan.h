/* The Vulkan driver from inside. */
#ifndef HX_PROVIDERS_VULKAN_VULKAN_H
#define HX_PROVIDERS_VULKAN_VULKAN_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/memory.h"
#include "providers/vulkan/driver.h"

/* clang-format off */
#define HX_VULKAN_INSTANCE_FUNCTIONS(X)                                                                               \
    X(DestroyInstance) X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)     \
    X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties2) X(GetPhysicalDeviceQueueFamilyProperties)     \
    X(GetPhysicalDeviceExternalBufferProperties) X(EnumerateDeviceExtensionProperties) X(CreateDevice)                \
    X(GetDeviceProcAddr) X(DestroyDevice)
#define HX_VULKAN_DEVICE_FUNCTIONS(X)                                                                                 \
    X(GetDeviceQueue) X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory) \
    X(BindBufferMemory) X(MapMemory) X(GetBufferDeviceAddress) X(CreateShaderModule) X(DestroyShaderModule)           \
    X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline)                     \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers) X(BeginCommandBuffer)  \
    X(EndCommandBuffer) X(CmdBindPipeline) X(CmdPushConstants) X(CmdDispatch) X(CmdPipelineBarrier) X(CreateFence)    \
    X(DestroyFence) X(ResetFences) X(WaitForFences) X(QueueSubmit)
/* clang-format on */

#define HX_VULKAN_POINTER(name) PFN_vk##name name;
#define HX_VULKAN_USAGE (VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
#define HX_VULKAN_HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

typedef struct hx_vulkan {
    hx_gpu gpu;
    struct {
        HX_VULKAN_INSTANCE_FUNCTIONS(HX_VULKAN_POINTER)
        HX_VULKAN_DEVICE_FUNCTIONS(HX_VULKAN_POINTER)
        HX_VULKAN_POINTER(GetMemoryHostPointerPropertiesEXT)
    } vk;
    VkInstance instance;
    VkPhysicalDevice physical;
    VkPhysicalDeviceMemoryProperties memory;
    VkDevice device;
    uint32_t queue_family;
    VkQueue queue;

    VkPipelineLayout layout;
    VkPipeline pipelines[HX_GPU_KERNEL_COUNT][HX_GPU_VARIANTS]; /* made at their first use */
    VkCommandPool pool;
    VkFence fence;
} hx_vulkan;

/* SPIR-V, by hx_gpu_kernel. */
extern const hx_gpu_code hx_vulkan_code[HX_GPU_KERNEL_COUNT];

/* instance.c */
hearth_error *hx_vulkan_check(hx_vulkan *self, VkResult result, const char *call);
#define HX_VK(self, function, ...) hx_vulkan_check(self, (self)->vk.function(__VA_ARGS__), "vk" #function)
/* Opens the loader, and chooses `physical`. */
hearth_error *hx_vulkan_find_device(hx_vulkan *self, size_t index);
bool hx_vulkan_lists(const VkExtensionProperties *extensions, uint32_t count, const char *name);

/* memory.c. The type is UINT32_MAX if none of the `allowed` will do. */
uint32_t hx_vulkan_memory_type(const hx_vulkan *self, hx_gpu_place place, uint32_t allowed);
hearth_error *hx_vulkan_allocate(hx_gpu *gpu, hx_gpu_memory *memory);
void hx_vulkan_release(hx_gpu *gpu, const hx_gpu_memory *memory);

/* commands.c */
hearth_error *hx_vulkan_start_commands(hx_vulkan *self);
void hx_vulkan_end_commands(hx_vulkan *self);
hearth_error *hx_vulkan_run(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count);
hearth_error *hx_vulkan_record(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count, void **recording);
hearth_error *hx_vulkan_replay(hx_gpu *gpu, void *recording);
void hx_vulkan_discard(hx_gpu *gpu, void *recording);

#endif
