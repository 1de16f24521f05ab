#include "commands.h"

VkFence create_fence(const vulkan_device *device)
{
    VkFence fence;
    const VkFenceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check_vk(device->vk.vkCreateFence(device->device, &info, NULL, &fence));
    return fence;
}

void wait_for_fence(const vulkan_device *device, VkFence fence)
{
    const uint64_t minute = UINT64_C(60000000000);
    check_vk(device->vk.vkWaitForFences(device->device, 1, &fence, VK_TRUE, minute));
    check_vk(device->vk.vkResetFences(device->device, 1, &fence));
}

recorder open_recorder(const vulkan_device *device)
{
    recorder self = {.device = device, .fence = create_fence(device)};
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                          .queueFamilyIndex = device->graphics.family};
    check_vk(device->vk.vkCreateCommandPool(device->device, &pool, NULL, &self.pool));
    const VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                 .commandPool = self.pool,
                                                 .commandBufferCount = COMMAND_BUFFERS};
    check_vk(device->vk.vkAllocateCommandBuffers(device->device, &buffers, self.buffers));
    return self;
}

void close_recorder(recorder *self)
{
    self->device->vk.vkDestroyCommandPool(self->device->device, self->pool, NULL);
    self->device->vk.vkDestroyFence(self->device->device, self->fence, NULL);
}

VkCommandBuffer begin_commands(recorder *self)
{
    if (self->used == COMMAND_BUFFERS)
        fail("out of command buffers");
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                            .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check_vk(self->device->vk.vkBeginCommandBuffer(self->buffers[self->used], &begin));
    return self->buffers[self->used++];
}

void submit_commands(recorder *self, VkSubmitInfo submit, VkFence fence)
{
    submit.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &self->buffers[self->used - 1];
    check_vk(self->device->vk.vkEndCommandBuffer(*submit.pCommandBuffers));
    check_vk(self->device->vk.vkQueueSubmit(self->device->graphics.queue, 1, &submit, fence));
}

void reset_recorder(recorder *self)
{
    check_vk(self->device->vk.vkResetCommandPool(self->device->device, self->pool, 0));
    self->used = 0;
}

void finish_commands(recorder *self)
{
    submit_commands(self, (VkSubmitInfo){0}, self->fence);
    wait_for_fence(self->device, self->fence);
    reset_recorder(self);
}

VkImageMemoryBarrier image_barrier(VkImage image, VkImageLayout from, VkImageLayout to)
{
    return (VkImageMemoryBarrier){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                  .oldLayout = from,
                                  .newLayout = to,
                                  .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                  .image = image,
                                  .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0, 1}};
}

void record_barriers(const vulkan_device *device, VkCommandBuffer commands, const VkImageMemoryBarrier *barriers,
                     size_t count)
{
    device->vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                                    0, NULL, 0, NULL, (uint32_t)count, barriers);
}

our_queue open_our_queue(const vulkan_device *device)
{
    our_queue self;
    const xh_vk_allocator_desc allocator = vulkan_allocator_desc(device);
    check_xh(xh_vk_create_allocator(&allocator, &self.allocator));
    /* The sides take turns, so no other uses the queue during a call of crossheap. */
    const xh_vk_queue_desc queue = {
        .queue = device->graphics.queue, .family = device->graphics.family, .settings.exclusive = true};
    check_xh(xh_vk_create_queue(self.allocator, &queue, &self.queue));
    return self;
}

void close_our_queue(our_queue *self)
{
    xh_destroy_queue(self->queue);
    if (xh_destroy_allocator(self->allocator) != 0)
        fail("crossheap still counts allocations after all were freed");
}
