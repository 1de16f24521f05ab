/* Simulated command pools and buffers, and the recording of barriers and copies. */
#include "vulkan_objects.h"

typedef struct command_pool {
    sim_vk_object object;
    uint32_t family;
    bool resets_one;
    sim_vk_command_buffer *buffers;
} command_pool;

typedef enum stage {
    INITIAL,
    RECORDING,
    EXECUTABLE,
    INVALID,
} stage;

struct sim_vk_command_buffer {
    sim_vk_object object;
    command_pool *pool;
    sim_vk_command_buffer *next;
    stage stage;
    bool once, pending;
    sim_vk_command *commands;
    size_t count, capacity;
};

static void reset(sim_vk_command_buffer *buffer)
{
    sim_vk *gpu = buffer->object.gpu;
    CHECK(gpu, !buffer->pending || gpu->driver.lost, "a pending command buffer is reset or freed");
    for (size_t i = 0; i < buffer->count; i++) {
        sim_vk_release(buffer->commands[i].source);
        sim_vk_release(buffer->commands[i].destination);
    }
    buffer->count = 0;
    buffer->stage = INITIAL;
}

static void destroy(command_pool *pool, sim_vk_command_buffer *buffer)
{
    sim_vk_command_buffer **link = &pool->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    reset(buffer);
    free(buffer->commands);
    sim_vk_kill(&buffer->object, NULL);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_pool(VkDevice device, const VkCommandPoolCreateInfo *info,
                                                  const VkAllocationCallbacks *callbacks, VkCommandPool *handle)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkCreateCommandPool");
    CHECK(gpu, info->queueFamilyIndex <= SIM_VK_TRANSFER_FAMILY, "a command pool's queue family does not exist");
    if (result == VK_SUCCESS) {
        command_pool *pool = sim_vk_new(gpu, SIM_VK_COMMAND_POOL, sizeof *pool, callbacks);
        pool->family = info->queueFamilyIndex;
        pool->resets_one = info->flags & VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
        *handle = HANDLE_OF(VkCommandPool, pool);
    }
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL destroy_pool(VkDevice device, VkCommandPool handle,
                                               const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkDestroyCommandPool");
    command_pool *pool = handle ? LIVE(gpu, handle, SIM_VK_COMMAND_POOL) : NULL;
    while (pool && pool->buffers)
        destroy(pool, pool->buffers);
    if (pool)
        sim_vk_kill(&pool->object, callbacks);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR VkResult VKAPI_CALL reset_pool(VkDevice device, VkCommandPool handle, VkCommandPoolResetFlags flags)
{
    (void)flags;
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkResetCommandPool");
    const command_pool *pool = LIVE(gpu, handle, SIM_VK_COMMAND_POOL);
    for (sim_vk_command_buffer *buffer = pool && result == VK_SUCCESS ? pool->buffers : NULL; buffer;
         buffer = buffer->next)
        reset(buffer);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL allocate_buffers(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                                       VkCommandBuffer *handles)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkAllocateCommandBuffers");
    command_pool *pool = LIVE(gpu, info->commandPool, SIM_VK_COMMAND_POOL);
    for (uint32_t i = 0; i < info->commandBufferCount; i++) {
        handles[i] = VK_NULL_HANDLE;
        if (!pool || result != VK_SUCCESS)
            continue;
        sim_vk_command_buffer *buffer = sim_vk_new(gpu, SIM_VK_COMMAND_BUFFER, sizeof *buffer, NULL);
        buffer->pool = pool;
        buffer->next = pool->buffers;
        pool->buffers = buffer;
        handles[i] = (VkCommandBuffer)buffer;
    }
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL free_buffers(VkDevice device, VkCommandPool pool, uint32_t count,
                                               const VkCommandBuffer *handles)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkFreeCommandBuffers");
    for (uint32_t i = 0; i < count; i++) {
        sim_vk_command_buffer *buffer = handles[i] ? LIVE(gpu, handles[i], SIM_VK_COMMAND_BUFFER) : NULL;
        if (buffer && REQUIRE(gpu, HANDLE_OF(VkCommandPool, buffer->pool) == pool, "a command buffer has another pool"))
            destroy(buffer->pool, buffer);
    }
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR VkResult VKAPI_CALL reset_buffer(VkCommandBuffer handle, VkCommandBufferResetFlags flags)
{
    (void)flags;
    sim_vk *gpu = sim_vk_of(handle);
    const VkResult result = sim_vk_try(gpu, "vkResetCommandBuffer");
    sim_vk_command_buffer *buffer = LIVE(gpu, handle, SIM_VK_COMMAND_BUFFER);
    if (buffer && REQUIRE(gpu, buffer->pool->resets_one, "a pool's buffers cannot be reset singly") && !result)
        reset(buffer);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL begin(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
    sim_vk *gpu = sim_vk_of(handle);
    const VkResult result = sim_vk_try(gpu, "vkBeginCommandBuffer");
    sim_vk_command_buffer *buffer = LIVE(gpu, handle, SIM_VK_COMMAND_BUFFER);
    if (!buffer || result != VK_SUCCESS)
        return sim_vk_leave(gpu, result);
    CHECK(gpu, buffer->stage == INITIAL || (buffer->stage != RECORDING && buffer->pool->resets_one),
          "a command buffer is begun that was not reset");
    reset(buffer);
    buffer->stage = RECORDING;
    buffer->once = info->flags & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL end(VkCommandBuffer handle)
{
    sim_vk *gpu = sim_vk_of(handle);
    const VkResult result = sim_vk_try(gpu, "vkEndCommandBuffer");
    sim_vk_command_buffer *buffer = LIVE(gpu, handle, SIM_VK_COMMAND_BUFFER);
    if (buffer && REQUIRE(gpu, buffer->stage == RECORDING, "a command buffer is ended that is not recording"))
        buffer->stage = result == VK_SUCCESS ? EXECUTABLE : INVALID;
    return sim_vk_leave(gpu, result);
}

bool sim_vk_submit_commands(sim_vk_command_buffer *commands, uint32_t family)
{
    sim_vk *gpu = commands->object.gpu;
    if (!REQUIRE(gpu, commands->stage == EXECUTABLE && !commands->pending, "a submitted command buffer is not ready") ||
        !REQUIRE(gpu, commands->pool->family == family, "a command buffer is submitted to another queue family"))
        return false;
    commands->pending = true;
    return true;
}

void sim_vk_finish_commands(sim_vk_command_buffer *commands, bool execute)
{
    for (size_t i = 0; i < commands->count && execute; i++)
        sim_vk_execute(commands->object.gpu, &commands->commands[i], commands->pool->family);
    commands->pending = false;
    if (commands->once && commands->stage == EXECUTABLE)
        commands->stage = INVALID;
}

static sim_vk *enter(VkCommandBuffer handle, const char *call)
{
    sim_vk *gpu = sim_vk_of(handle);
    sim_enter(&gpu->driver, call);
    return gpu;
}

static void record(VkCommandBuffer handle, sim_vk_command command)
{
    sim_vk *gpu = sim_vk_of(handle);
    sim_vk_command_buffer *buffer = LIVE(gpu, handle, SIM_VK_COMMAND_BUFFER);
    if (!buffer || !REQUIRE(gpu, buffer->stage == RECORDING, "a command is recorded outside begin and end") ||
        (command.verb != SIM_VK_BARRIER && (!command.source || !command.destination)))
        return;
    sim_vk_retain(command.source);
    sim_vk_retain(command.destination);
    buffer->commands = sim_grow(buffer->commands, buffer->count, &buffer->capacity, sizeof command);
    buffer->commands[buffer->count++] = command;
}

static void check_stages(VkCommandBuffer handle, uint64_t stages)
{
    const uint64_t of_any_queue = VK_PIPELINE_STAGE_2_TOP_OF_PIPE_BIT | VK_PIPELINE_STAGE_2_BOTTOM_OF_PIPE_BIT |
                                  VK_PIPELINE_STAGE_2_ALL_TRANSFER_BIT | VK_PIPELINE_STAGE_2_COPY_BIT |
                                  VK_PIPELINE_STAGE_2_HOST_BIT | VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT;
    sim_vk *gpu = sim_vk_of(handle);
    const sim_vk_command_buffer *buffer = LIVE(gpu, handle, SIM_VK_COMMAND_BUFFER);
    CHECK(gpu, !buffer || buffer->pool->family == SIM_VK_GRAPHICS_FAMILY || !(stages & ~of_any_queue),
          "a barrier names a stage that a transfer queue lacks");
}

/* Macros, as both generations of barrier have these fields under the same names. */
#define BUFFER_BARRIER(gpu, it)                                                                                        \
    (sim_vk_command)                                                                                                   \
    {                                                                                                                  \
        SIM_VK_BARRIER, LIVE(gpu, (it).buffer, SIM_VK_BUFFER),                                                         \
            .barrier = {.from_family = (it).srcQueueFamilyIndex, .to_family = (it).dstQueueFamilyIndex},               \
    }
#define IMAGE_BARRIER(gpu, it)                                                                                         \
    (sim_vk_command)                                                                                                   \
    {                                                                                                                  \
        SIM_VK_BARRIER, LIVE(gpu, (it).image, SIM_VK_IMAGE),                                                           \
            .barrier = {(it).oldLayout, (it).newLayout, (it).srcQueueFamilyIndex, (it).dstQueueFamilyIndex,            \
                        (it).subresourceRange},                                                                        \
    }

static VKAPI_ATTR void VKAPI_CALL barrier(VkCommandBuffer handle, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                          VkDependencyFlags flags, uint32_t global_count,
                                          const VkMemoryBarrier *globals, uint32_t buffer_count,
                                          const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                          const VkImageMemoryBarrier *images)
{
    (void)flags, (void)globals;
    sim_vk *gpu = enter(handle, "vkCmdPipelineBarrier");
    CHECK(gpu, (from && to) || sim_vk_has(gpu, SIM_VK_SYNCHRONIZATION2), "a barrier has no stage");
    check_stages(handle, from | to);
    for (uint32_t i = 0; i < global_count; i++)
        record(handle, (sim_vk_command){SIM_VK_BARRIER});
    for (uint32_t i = 0; i < buffer_count; i++)
        record(handle, BUFFER_BARRIER(gpu, buffers[i]));
    for (uint32_t i = 0; i < image_count; i++)
        record(handle, IMAGE_BARRIER(gpu, images[i]));
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL barrier2(VkCommandBuffer handle, const VkDependencyInfo *info)
{
    sim_vk *gpu = enter(handle, "vkCmdPipelineBarrier2");
    CHECK(gpu, sim_vk_has(gpu, SIM_VK_SYNCHRONIZATION2), "synchronization2 is off");
    uint64_t stages = 0;
    for (uint32_t i = 0; i < info->memoryBarrierCount; i++) {
        stages |= info->pMemoryBarriers[i].srcStageMask | info->pMemoryBarriers[i].dstStageMask;
        record(handle, (sim_vk_command){SIM_VK_BARRIER});
    }
    for (uint32_t i = 0; i < info->bufferMemoryBarrierCount; i++) {
        stages |= info->pBufferMemoryBarriers[i].srcStageMask | info->pBufferMemoryBarriers[i].dstStageMask;
        record(handle, BUFFER_BARRIER(gpu, info->pBufferMemoryBarriers[i]));
    }
    for (uint32_t i = 0; i < info->imageMemoryBarrierCount; i++) {
        stages |= info->pImageMemoryBarriers[i].srcStageMask | info->pImageMemoryBarriers[i].dstStageMask;
        record(handle, IMAGE_BARRIER(gpu, info->pImageMemoryBarriers[i]));
    }
    check_stages(handle, stages);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL copy_buffer(VkCommandBuffer handle, VkBuffer from, VkBuffer to, uint32_t count,
                                              const VkBufferCopy *regions)
{
    sim_vk *gpu = enter(handle, "vkCmdCopyBuffer");
    for (uint32_t i = 0; i < count; i++)
        record(handle, (sim_vk_command){SIM_VK_COPY_BUFFER, LIVE(gpu, from, SIM_VK_BUFFER),
                                        LIVE(gpu, to, SIM_VK_BUFFER), .buffers = regions[i]});
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL copy_image(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout,
                                             VkImage to, VkImageLayout to_layout, uint32_t count,
                                             const VkImageCopy *regions)
{
    sim_vk *gpu = enter(handle, "vkCmdCopyImage");
    for (uint32_t i = 0; i < count; i++)
        record(handle, (sim_vk_command){SIM_VK_COPY_IMAGE, LIVE(gpu, from, SIM_VK_IMAGE), LIVE(gpu, to, SIM_VK_IMAGE),
                                        from_layout, to_layout, .images = regions[i]});
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL copy_to_image(VkCommandBuffer handle, VkBuffer from, VkImage to, VkImageLayout layout,
                                                uint32_t count, const VkBufferImageCopy *regions)
{
    sim_vk *gpu = enter(handle, "vkCmdCopyBufferToImage");
    for (uint32_t i = 0; i < count; i++)
        record(handle,
               (sim_vk_command){SIM_VK_COPY_TO_IMAGE, LIVE(gpu, from, SIM_VK_BUFFER), LIVE(gpu, to, SIM_VK_IMAGE),
                                .destination_layout = layout, .mixed = regions[i]});
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL copy_from_image(VkCommandBuffer handle, VkImage from, VkImageLayout layout,
                                                  VkBuffer to, uint32_t count, const VkBufferImageCopy *regions)
{
    sim_vk *gpu = enter(handle, "vkCmdCopyImageToBuffer");
    for (uint32_t i = 0; i < count; i++)
        record(handle, (sim_vk_command){SIM_VK_COPY_FROM_IMAGE, LIVE(gpu, from, SIM_VK_IMAGE),
                                        LIVE(gpu, to, SIM_VK_BUFFER), layout, .mixed = regions[i]});
    sim_leave(&gpu->driver);
}

const sim_vk_entry sim_vk_command_entries[] = {
    ENTRY_1_0(CreateCommandPool, create_pool),
    ENTRY_1_0(DestroyCommandPool, destroy_pool),
    ENTRY_1_0(ResetCommandPool, reset_pool),
    ENTRY_1_0(AllocateCommandBuffers, allocate_buffers),
    ENTRY_1_0(FreeCommandBuffers, free_buffers),
    ENTRY_1_0(ResetCommandBuffer, reset_buffer),
    ENTRY_1_0(BeginCommandBuffer, begin),
    ENTRY_1_0(EndCommandBuffer, end),
    ENTRY_1_0(CmdPipelineBarrier, barrier),
    ENTRY(CmdPipelineBarrier2, barrier2, VK_API_VERSION_1_3, SIM_VK_SYNCHRONIZATION2),
    ENTRY_1_0(CmdCopyBuffer, copy_buffer),
    ENTRY_1_0(CmdCopyImage, copy_image),
    ENTRY_1_0(CmdCopyBufferToImage, copy_to_image),
    ENTRY_1_0(CmdCopyImageToBuffer, copy_from_image),
    {0},
};
