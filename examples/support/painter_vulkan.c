#include "painter.h"

#include <stdlib.h>

#if XH_VULKAN

typedef struct vulkan_painter {
    painter base;
    vulkan_device *gpu;
    xh_queue *queue;
    VkRenderPass pass;
    VkCommandPool pool;
    VkCommandBuffer lists[PAINTER_LISTS];
    xh_ticket tickets[PAINTER_LISTS];
    uint32_t next;
} vulkan_painter;

/* Kept as a texture's user data. */
typedef struct target {
    VkImageView view;
    VkFramebuffer framebuffer;
} target;

static void forget(void *self, xh_allocation *texture)
{
    const vulkan_device *gpu = ((vulkan_painter *)self)->gpu;
    target *kept = xh_get_info(texture).user_data;
    if (!kept)
        return;
    gpu->vk.vkDestroyFramebuffer(gpu->device, kept->framebuffer, NULL);
    gpu->vk.vkDestroyImageView(gpu->device, kept->view, NULL);
    free(kept);
    xh_set_user_data(texture, NULL);
}

static const target *target_of(vulkan_painter *p, xh_allocation *texture)
{
    target *kept = xh_get_info(texture).user_data;
    if (kept || !(kept = calloc(1, sizeof *kept)))
        return kept;
    xh_set_user_data(texture, kept);
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    const VkImageViewCreateInfo view = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                        .image = xh_vk_image(texture),
                                        .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                        .format = VK_FORMAT_R8G8B8A8_UNORM,
                                        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    const VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                                 .renderPass = p->pass,
                                                 .attachmentCount = 1,
                                                 .pAttachments = &kept->view,
                                                 .width = desc.width,
                                                 .height = desc.height,
                                                 .layers = 1};
    if (p->gpu->vk.vkCreateImageView(p->gpu->device, &view, NULL, &kept->view) == VK_SUCCESS &&
        p->gpu->vk.vkCreateFramebuffer(p->gpu->device, &framebuffer, NULL, &kept->framebuffer) == VK_SUCCESS)
        return kept;
    forget(p, texture);
    return NULL;
}

static bool draw(painter *self, xh_allocation *texture, uint64_t seed)
{
    vulkan_painter *p = (vulkan_painter *)self;
    const struct VolkDeviceTable *vk = &p->gpu->vk;
    const uint32_t turn = p->next++ % PAINTER_LISTS;
    VkCommandBuffer list = p->lists[turn];
    const target *into = target_of(p, texture);
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    if (!into || xh_wait_ticket(p->tickets[turn], XH_WAIT_FOREVER) != XH_OK ||
        vk->vkBeginCommandBuffer(list, &begin) != VK_SUCCESS)
        return false;
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    const VkRenderPassBeginInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                        .renderPass = p->pass,
                                        .framebuffer = into->framebuffer,
                                        .renderArea.extent = {desc.width, desc.height}};
    vk->vkCmdBeginRenderPass(list, &pass, VK_SUBPASS_CONTENTS_INLINE);
    for (uint32_t i = 0; i < PAINTER_TILES * PAINTER_TILES; i++) {
        const painter_tile tile = painter_get_tile(&desc, seed, i);
        const float *c = tile.colour;
        const VkClearAttachment colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, {.color.float32 = {c[0], c[1], c[2], c[3]}}};
        const VkClearRect area = {
            {{(int32_t)tile.left, (int32_t)tile.top}, {tile.right - tile.left, tile.bottom - tile.top}}, 0, 1};
        vk->vkCmdClearAttachments(list, 1, &colour, 1, &area);
    }
    vk->vkCmdEndRenderPass(list);
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &list};
    return vk->vkEndCommandBuffer(list) == VK_SUCCESS &&
           vk->vkQueueSubmit(p->gpu->graphics.queue, 1, &submit, VK_NULL_HANDLE) == VK_SUCCESS &&
           xh_signal_queue(p->queue, &p->tickets[turn]) == XH_OK;
}

static void close_painter(painter *self)
{
    vulkan_painter *p = (vulkan_painter *)self;
    p->gpu->vk.vkQueueWaitIdle(p->gpu->graphics.queue);
    p->gpu->vk.vkDestroyCommandPool(p->gpu->device, p->pool, NULL);
    p->gpu->vk.vkDestroyRenderPass(p->gpu->device, p->pass, NULL);
    free(p);
}

static bool create_pass(vulkan_painter *p)
{
    const VkImageLayout layout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    const VkAttachmentDescription attachment = {.format = VK_FORMAT_R8G8B8A8_UNORM,
                                                .samples = VK_SAMPLE_COUNT_1_BIT,
                                                .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                                .initialLayout = layout,
                                                .finalLayout = layout};
    const VkAttachmentReference colour = {0, layout};
    const VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    const VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                         .attachmentCount = 1,
                                         .pAttachments = &attachment,
                                         .subpassCount = 1,
                                         .pSubpasses = &subpass};
    return p->gpu->vk.vkCreateRenderPass(p->gpu->device, &info, NULL, &p->pass) == VK_SUCCESS;
}

painter *painter_open_vulkan(vulkan_device *device, xh_queue *queue)
{
    vulkan_painter *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    *p = (vulkan_painter){{draw, forget, close_painter}, device, queue};
    const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, device->graphics.family};
    if (create_pass(p) && device->vk.vkCreateCommandPool(device->device, &pool, NULL, &p->pool) == VK_SUCCESS) {
        const VkCommandBufferAllocateInfo lists = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, p->pool,
                                                   VK_COMMAND_BUFFER_LEVEL_PRIMARY, PAINTER_LISTS};
        if (device->vk.vkAllocateCommandBuffers(device->device, &lists, p->lists) == VK_SUCCESS)
            return &p->base;
    }
    close_painter(&p->base);
    return NULL;
}

#endif
