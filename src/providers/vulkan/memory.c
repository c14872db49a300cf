/* Each block is one buffer over its own memory. */
#include <string.h>

#include "providers/vulkan/vulkan.h"

typedef struct block {
    VkBuffer buffer;
    VkDeviceMemory memory;
} block;

_Static_assert(sizeof(block) == sizeof((hx_gpu_memory){0}.handles), "a block is kept as the handles");

/* Drivers list the types with fewer extras first. */
uint32_t hx_vulkan_memory_type(const hx_vulkan *self, hx_gpu_place place, uint32_t allowed) {
    const VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags on_device[] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    const VkMemoryPropertyFlags on_host[] = {mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped};
    for (size_t choice = 0; choice < HX_COUNT(on_device); choice++)
        for (uint32_t type = 0; type < self->memory.memoryTypeCount; type++) {
            VkMemoryPropertyFlags wanted = (place == HX_ON_DEVICE ? on_device : on_host)[choice];
            if (allowed >> type & 1 && (self->memory.memoryTypes[type].propertyFlags & wanted) == wanted)
                return type;
        }
    return UINT32_MAX;
}

static hearth_error *back_buffer(hx_vulkan *self, hx_gpu_memory *memory, block *made) {
    VkMemoryRequirements needs;
    self->vk.GetBufferMemoryRequirements(self->device, made->buffer, &needs);
    VkImportMemoryHostPointerInfoEXT adoption = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                                 HX_VULKAN_HOST_HANDLE, memory->host};
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    if (memory->place == HX_ADOPTED) {
        VkMemoryHostPointerPropertiesEXT host = {.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
        HX_TRY(
            HX_VK(self, GetMemoryHostPointerPropertiesEXT, self->device, HX_VULKAN_HOST_HANDLE, memory->host, &host));
        needs.memoryTypeBits &= needs.size <= memory->size ? host.memoryTypeBits : 0;
        needs.size = memory->size;
        flags.pNext = &adoption;
    }
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                 hx_vulkan_memory_type(self, memory->place, needs.memoryTypeBits)};
    if (info.memoryTypeIndex == UINT32_MAX ||
        needs.size > self->memory.memoryHeaps[self->memory.memoryTypes[info.memoryTypeIndex].heapIndex].size)
        return hx_error(HEARTH_OUT_OF_MEMORY, "it has no memory of the right kind");
    VkDeviceMemory backing;
    HX_TRY(HX_VK(self, AllocateMemory, self->device, &info, NULL, &backing));
    made->memory = backing;
    return HX_VK(self, BindBufferMemory, self->device, made->buffer, backing, 0);
}

static hearth_error *make_block(hx_vulkan *self, hx_gpu_memory *memory, block *made) {
    VkExternalMemoryBufferCreateInfo adopted = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                HX_VULKAN_HOST_HANDLE};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, memory->place == HX_ADOPTED ? &adopted : NULL,
                               .size = memory->size, .usage = HX_VULKAN_USAGE};
    VkBufferDeviceAddressInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO};
    HX_TRY(HX_VK(self, CreateBuffer, self->device, &info, NULL, &buffer.buffer));
    made->buffer = buffer.buffer;
    HX_TRY(back_buffer(self, memory, made));
    memory->address = self->vk.GetBufferDeviceAddress(self->device, &buffer);
    if (memory->place != HX_MAPPED)
        return NULL;
    return HX_VK(self, MapMemory, self->device, made->memory, 0, VK_WHOLE_SIZE, 0, (void **)&memory->host);
}

hearth_error *hx_vulkan_allocate(hx_gpu *gpu, hx_gpu_memory *memory) {
    block made = {0};
    hearth_error *error = make_block((hx_vulkan *)gpu, memory, &made);
    memcpy(memory->handles, &made, sizeof made);
    return error;
}

void hx_vulkan_release(hx_gpu *gpu, const hx_gpu_memory *memory) {
    const hx_vulkan *self = (const hx_vulkan *)gpu;
    block made;
    memcpy(&made, memory->handles, sizeof made);
    self->vk.DestroyBuffer(self->device, made.buffer, NULL);
    self->vk.FreeMemory(self->device, made.memory, NULL);
}
