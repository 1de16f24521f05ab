/* The Vulkan queue and its command buffers. It needs Vulkan 1.0 alone, and uses more where the device has it on. */
#ifndef XH_VULKAN_QUEUE_H
#define XH_VULKAN_QUEUE_H

#include "common/queue/queue.h"
#include "vulkan/device.h"

#define XH_VK_QUEUE_FUNCTIONS(ROW)                                                                                     \
    ROW(CreateCommandPool)                                                                                             \
    ROW(DestroyCommandPool)                                                                                            \
    ROW(ResetCommandPool)                                                                                              \
    ROW(AllocateCommandBuffers)                                                                                        \
    ROW(BeginCommandBuffer)                                                                                            \
    ROW(EndCommandBuffer)                                                                                              \
    ROW(CmdPipelineBarrier)                                                                                            \
    ROW(CmdCopyBuffer)                                                                                                 \
    ROW(CmdCopyBufferToImage)                                                                                          \
    ROW(CmdCopyImageToBuffer)                                                                                          \
    ROW(CmdCopyImage)                                                                                                  \
    ROW(QueueSubmit)                                                                                                   \
    ROW(CreateFence)                                                                                                   \
    ROW(DestroyFence)                                                                                                  \
    ROW(ResetFences)                                                                                                   \
    ROW(WaitForFences)                                                                                                 \
    ROW(CreateSemaphore)                                                                                               \
    ROW(DestroySemaphore)

/* windows.h takes this name for a macro. */
#undef CreateSemaphore

typedef struct xh_vk_queue {
    xh_queue common;
    VkDevice device;
    VkQueue queue;
    VkSemaphore timeline; /* null without the feature */
    const VkAllocationCallbacks *callbacks;
    struct {
        XH_VK_QUEUE_FUNCTIONS(XH_VK_DECLARE_FUNCTION)
        PFN_vkCmdPipelineBarrier2 CmdPipelineBarrier2; /* null without the feature */
        PFN_vkWaitSemaphores WaitSemaphores;           /* likewise */
    } vk;
} xh_vk_queue;

static inline xh_vk_queue *xh_vk_queue_of(const xh_commands *commands)
{
    return (xh_vk_queue *)commands->queue;
}

/* queue_commands.c */

VkImageAspectFlags xh_vk_aspects_of(const xh_allocation *texture);
xh_result xh_vk_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written);
void xh_vk_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count);
void xh_vk_copy_bytes(xh_commands *commands, const xh_byte_copy *copy);
void xh_vk_copy_texels(xh_commands *commands, const xh_texel_copy *copy);
void xh_vk_copy_region(xh_commands *commands, const xh_region_copy *copy);
void xh_vk_copy_texture(xh_commands *commands, xh_resource source, xh_resource destination);

#endif
