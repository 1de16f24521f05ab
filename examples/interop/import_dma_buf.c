/* An NV12 frame comes in as a dma-buf, as from a camera, and the GPU reads it where it lies. */
#include "support/vulkan_device.h"
#include "udmabuf.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 320,
    HEIGHT = 240,
    PITCH = 512,
    LUMA = 180,
};

static bool capture(xh_dma_buf *frame)
{
    static uint8_t bytes[PITCH * HEIGHT * 3 / 2];
    memset(bytes, 128, sizeof bytes);
    memset(bytes, LUMA, (size_t)PITCH * HEIGHT);
    const int fd = udmabuf_create(bytes, sizeof bytes);
    *frame = (xh_dma_buf){.width = WIDTH,
                          .height = HEIGHT,
                          .fourcc = XH_FOURCC('N', 'V', '1', '2'),
                          .modifier = XH_MODIFIER_LINEAR,
                          .plane_count = 2,
                          .planes = {{fd, 0, PITCH}, {fd, PITCH * HEIGHT, PITCH}}};
    return fd >= 0;
}

/* An engine would sample the texture here. */
static xh_result read_first_texel(xh_queue *queue, xh_allocation *texture, uint8_t *luma)
{
    xh_uploader *uploader = NULL;
    xh_ticket ticket;
    xh_result result = xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader);
    if (result == XH_OK)
        result = xh_read_back_texture(uploader, texture, &(xh_texture_transfer){.width = 1, .height = 1}, luma, 1);
    if (result == XH_OK)
        result = xh_submit_uploads(uploader, &ticket);
    if (result == XH_OK)
        result = xh_wait_ticket(ticket, XH_WAIT_FOREVER);
    xh_destroy_uploader(uploader);
    return result;
}

static xh_result use_frame(xh_allocator *allocator, xh_queue *queue, const xh_dma_buf *frame, uint8_t *luma)
{
    /* With no fence, the two hand-overs go through the buffer's own. */
    xh_handover_item item = {0};
    const xh_handover_desc handover = {.items = &item, .item_count = 1};
    xh_result result = xh_import_dma_buf(allocator, frame, XH_TEXTURE_SAMPLED, NULL, &item.allocation);
    if (result == XH_OK)
        result = xh_acquire(queue, &handover);
    if (result == XH_OK)
        result = read_first_texel(queue, item.allocation, luma);
    if (result == XH_OK)
        result = xh_release(queue, &handover);
    xh_free(item.allocation);
    return result;
}

int main(void)
{
    xh_dma_buf frame;
    vulkan_device *device = capture(&frame) ? vulkan_open(&(vulkan_options){.with = VULKAN_DMA_BUF}) : NULL;
    if (device == NULL)
        return 1;
    const xh_vk_allocator_desc desc = vulkan_allocator_desc(device);
    xh_allocator *allocator = NULL;
    xh_queue *queue = NULL;
    uint8_t luma = 0;
    xh_result result = xh_vk_create_allocator(&desc, &allocator);
    if (result == XH_OK)
        result =
            xh_vk_create_queue(allocator, &(xh_vk_queue_desc){device->graphics.queue, device->graphics.family}, &queue);
    if (result == XH_OK)
        result = use_frame(allocator, queue, &frame, &luma);
    if (result == XH_OK)
        printf("The producer wrote a luma of %d, and the GPU read %d.\n", LUMA, luma);
    else
        fprintf(stderr, "%s\n", xh_last_error());
    xh_close_dma_buf(&frame);
    xh_destroy_queue(queue);
    xh_destroy_allocator(allocator);
    vulkan_close(device);
    return result == XH_OK && luma == LUMA ? 0 : 1;
}
