/* Pipelines, and the command buffers that run them. */
#include "providers/vulkan/vulkan.h"

enum { GROUPS_ACROSS = 32768 /* every device takes 65,535 a side */ };

hearth_error *hx_vulkan_start_commands(hx_vulkan *self) {
    VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0, HX_GPU_ARGUMENT_BYTES};
    VkPipelineLayoutCreateInfo layout_info = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                              .pushConstantRangeCount = 1, .pPushConstantRanges = &arguments};
    VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                         .queueFamilyIndex = self->queue_family};
    VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    /* What a failed call leaves in its result is undefined. */
    VkPipelineLayout layout;
    VkCommandPool pool;
    VkFence fence;
    HX_TRY(HX_VK(self, CreatePipelineLayout, self->device, &layout_info, NULL, &layout));
    self->layout = layout;
    HX_TRY(HX_VK(self, CreateCommandPool, self->device, &pool_info, NULL, &pool));
    self->pool = pool;
    HX_TRY(HX_VK(self, CreateFence, self->device, &fence_info, NULL, &fence));
    self->fence = fence;
    return NULL;
}

void hx_vulkan_end_commands(hx_vulkan *self) {
    for (size_t kernel = 0; kernel < HX_GPU_KERNEL_COUNT; kernel++)
        for (size_t variant = 0; variant < HX_GPU_VARIANTS; variant++)
            self->vk.DestroyPipeline(self->device, self->pipelines[kernel][variant], NULL);
    self->vk.DestroyFence(self->device, self->fence, NULL);
    self->vk.DestroyCommandPool(self->device, self->pool, NULL);
    self->vk.DestroyPipelineLayout(self->device, self->layout, NULL);
}

static hearth_error *make_pipeline(hx_vulkan *self, const hx_gpu_launch *launch) {
    const hx_gpu_code *code = &hx_vulkan_code[launch->kernel];
    VkShaderModuleCreateInfo source = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code->size,
                                       .pCode = (const void *)code->bytes};
    VkSpecializationMapEntry entry = {0, 0, sizeof launch->variant};
    VkSpecializationInfo variant = {1, &entry, sizeof launch->variant, &launch->variant};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main",
                                                  .pSpecializationInfo = &variant},
                                        .layout = self->layout};
    HX_TRY(HX_VK(self, CreateShaderModule, self->device, &source, NULL, &info.stage.module));
    hearth_error *error = HX_VK(self, CreateComputePipelines, self->device, VK_NULL_HANDLE, 1, &info, NULL,
                                &self->pipelines[launch->kernel][launch->variant]);
    self->vk.DestroyShaderModule(self->device, info.stage.module, NULL);
    return hx_error_context(error, "the %s kernel", code->name);
}

static void wait_for_kernels(const hx_vulkan *self, VkCommandBuffer commands, VkPipelineStageFlags stage,
                             VkAccessFlags access) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT, access};
    self->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stage, 0, 1, &barrier, 0, NULL, 0,
                                NULL);
}

static hearth_error *write_commands(hx_vulkan *self, VkCommandBuffer commands, const hx_gpu_launch *launches,
                                    size_t count) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    HX_TRY(HX_VK(self, BeginCommandBuffer, commands, &begin));
    for (const hx_gpu_launch *launch = launches; launch < launches + count; launch++) {
        const VkPipeline *pipeline = &self->pipelines[launch->kernel][launch->variant];
        if (!*pipeline)
            HX_TRY(make_pipeline(self, launch));
        size_t down = hx_divide_up((size_t)launch->groups, GROUPS_ACROSS);
        wait_for_kernels(self, commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
        self->vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *pipeline);
        self->vk.CmdPushConstants(commands, self->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof launch->arguments,
                                  launch->arguments);
        self->vk.CmdDispatch(commands, (uint32_t)hx_divide_up((size_t)launch->groups, down), (uint32_t)down, 1);
    }
    wait_for_kernels(self, commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    return HX_VK(self, EndCommandBuffer, commands);
}

hearth_error *hx_vulkan_record(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count, void **recording) {
    hx_vulkan *self = (hx_vulkan *)gpu;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, self->pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands;
    HX_TRY(HX_VK(self, AllocateCommandBuffers, self->device, &info, &commands));
    hearth_error *error = write_commands(self, commands, launches, count);
    if (error)
        hx_vulkan_discard(gpu, commands);
    else
        *recording = commands;
    return error;
}

hearth_error *hx_vulkan_replay(hx_gpu *gpu, void *recording) {
    hx_vulkan *self = (hx_vulkan *)gpu;
    VkCommandBuffer commands = recording;
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    HX_TRY(HX_VK(self, ResetFences, self->device, 1, &self->fence));
    HX_TRY(HX_VK(self, QueueSubmit, self->queue, 1, &info, self->fence));
    hearth_error *error = HX_VK(self, WaitForFences, self->device, 1, &self->fence, VK_TRUE, UINT64_MAX);
    gpu->is_lost |= error != NULL; /* nothing tells any more when the work ends */
    return error;
}

void hx_vulkan_discard(hx_gpu *gpu, void *recording) {
    const hx_vulkan *self = (const hx_vulkan *)gpu;
    VkCommandBuffer commands = recording;
    self->vk.FreeCommandBuffers(self->device, self->pool, 1, &commands);
}

hearth_error *hx_vulkan_run(hx_gpu *gpu, const hx_gpu_launch *launches, size_t count) {
    void *recording = NULL;
    HX_TRY(hx_vulkan_record(gpu, launches, count, &recording));
    hearth_error *error = hx_vulkan_replay(gpu, recording);
    hx_vulkan_discard(gpu, recording);
    return error;
}
