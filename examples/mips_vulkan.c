/* Uploads the top mip of a texture, and generates the rest with blits. Nothing waits between the two: commands that are
 * submitted after xh_submit_uploads see the upload. The only wait is for the readback that checks the result. */
#include "support/vulkan_device.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 256,
    MIPS = 9,
};

static void check(bool is_ok, const char *what)
{
    if (is_ok)
        return;
    fprintf(stderr, "%s failed: %s\n", what, xh_last_error());
    exit(EXIT_FAILURE);
}

static void change_layout(const vulkan_device *gpu, VkCommandBuffer commands, VkImage image, uint32_t mip,
                          uint32_t mips, VkImageLayout from, VkImageLayout to)
{
    const VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT,
                                          .oldLayout = from,
                                          .newLayout = to,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = image,
                                          .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, mip, mips, 0, 1}};
    gpu->vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                                 NULL, 0, NULL, 1, &barrier);
}

/* Takes the image from TRANSFER_DST_OPTIMAL to SHADER_READ_ONLY_OPTIMAL. */
static void record_mips(const vulkan_device *gpu, VkCommandBuffer commands, VkImage image)
{
    const VkImageLayout source = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                        destination = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
    for (uint32_t mip = 0; mip < MIPS; mip++) {
        const int32_t side = SIDE >> mip;
        const VkImageBlit halve = {{VK_IMAGE_ASPECT_COLOR_BIT, mip, 0, 1},
                                   {{0}, {side, side, 1}},
                                   {VK_IMAGE_ASPECT_COLOR_BIT, mip + 1, 0, 1},
                                   {{0}, {side / 2, side / 2, 1}}};
        change_layout(gpu, commands, image, mip, 1, destination, source);
        if (mip + 1 < MIPS)
            gpu->vk.vkCmdBlitImage(commands, image, source, image, destination, 1, &halve, VK_FILTER_LINEAR);
    }
    change_layout(gpu, commands, image, 0, MIPS, source, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
}

/* Gives the command pool, to be destroyed once the GPU is done. */
static VkCommandPool generate_mips(const vulkan_device *gpu, VkImage image)
{
    VkCommandPool pool = VK_NULL_HANDLE;
    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .queueFamilyIndex = gpu->graphics.family};
    check(gpu->vk.vkCreateCommandPool(gpu->device, &pool_info, NULL, &pool) == VK_SUCCESS, "a command pool");
    VkCommandBuffer commands = VK_NULL_HANDLE;
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                             .commandBufferCount = 1};
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(gpu->vk.vkAllocateCommandBuffers(gpu->device, &one, &commands) == VK_SUCCESS &&
              gpu->vk.vkBeginCommandBuffer(commands, &begin) == VK_SUCCESS,
          "a command buffer");
    record_mips(gpu, commands, image);
    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(gpu->vk.vkEndCommandBuffer(commands) == VK_SUCCESS &&
              gpu->vk.vkQueueSubmit(gpu->graphics.queue, 1, &submit, VK_NULL_HANDLE) == VK_SUCCESS,
          "the blits");
    return pool;
}

int main(int argc, char **argv)
{
    (void)argv;
    /* Any argument turns the validation layer on. */
    vulkan_device *gpu = vulkan_open(&(vulkan_options){.validation = argc > 1});
    if (gpu == NULL)
        return EXIT_FAILURE;
    xh_allocator *allocator = NULL;
    xh_queue *queue = NULL;
    xh_uploader *uploader = NULL;
    xh_allocation *texture = NULL;
    const xh_vk_allocator_desc device = vulkan_allocator_desc(gpu);
    const xh_vk_queue_desc graphics = {.queue = gpu->graphics.queue, .family = gpu->graphics.family};
    const xh_texture_desc desc = {.width = SIDE, .height = SIDE, .mips = MIPS, .format = XH_FORMAT_R8_UNORM};
    check(xh_vk_create_allocator(&device, &allocator) == XH_OK &&
              xh_vk_create_queue(allocator, &graphics, &queue) == XH_OK &&
              xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader) == XH_OK &&
              xh_create_texture(allocator, &desc, NULL, &texture) == XH_OK,
          "setting up");
    VkImage image = xh_vk_image(texture);

    static uint8_t stripes[SIDE * SIDE];
    for (size_t i = 0; i < sizeof(stripes); i++)
        stripes[i] = i % 2 != 0 ? 200 : 0;
    const xh_texture_transfer for_blits = {.after = XH_STATE_COPY_DESTINATION};
    check(xh_upload_texture(uploader, texture, &for_blits, stripes, sizeof(stripes)) == XH_OK &&
              xh_submit_uploads(uploader, NULL) == XH_OK,
          "the upload");
    VkCommandPool pool = generate_mips(gpu, image);
    /* From here on, transfers and defragmentation need no state named. */
    check(xh_set_texture_state(texture, XH_STATE_READ) == XH_OK, "telling the state");

    uint8_t average = 0;
    xh_ticket ticket;
    check(xh_read_back_texture(uploader, texture, &(xh_texture_transfer){.mip = MIPS - 1}, &average, 1) == XH_OK &&
              xh_submit_uploads(uploader, &ticket) == XH_OK && xh_wait_ticket(ticket, XH_WAIT_FOREVER) == XH_OK,
          "the readback");
    printf("stripes of 0 and 200 average %u in the last mip; %u validation messages\n", average,
           vulkan_validation_messages());

    gpu->vk.vkDestroyCommandPool(gpu->device, pool, NULL);
    xh_free(texture);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    xh_destroy_allocator(allocator);
    vulkan_close(gpu);
    return EXIT_SUCCESS;
}
