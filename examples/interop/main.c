/* Vulkan writes frames into a shared texture, and another API reads each of them from the same memory. With opengl.c
 * this is the program read_with_opengl, and with cuda.c read_with_cuda. Neither takes arguments. */
#include "reader.h"
#include "support/vulkan_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 320,
    HEIGHT = 200,
    FRAMES = 60,
    EXIT_NO_DEVICE = 77
};

typedef struct writer {
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
    xh_allocation *texture;
    xh_fence *fence;
} writer;

static bool open_writer(writer *w, const vulkan_device *vulkan)
{
    const xh_vk_allocator_desc device = vulkan_allocator_desc(vulkan);
    const xh_vk_queue_desc queue = {.queue = vulkan->graphics.queue, .family = vulkan->graphics.family};
    /* OpenGL cannot be told a texture's usage, and assumes all that the format allows. */
    const xh_texture_usage usage = XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET;
    const xh_texture_desc texture = {.width = WIDTH, .height = HEIGHT, .format = XH_FORMAT_RGBA8_UNORM, .usage = usage};
    return reader_check(xh_vk_create_allocator(&device, &w->allocator)) &&
           reader_check(xh_vk_create_queue(w->allocator, &queue, &w->queue)) &&
           reader_check(xh_create_uploader(&(xh_uploader_desc){.queue = w->queue}, &w->uploader)) &&
           reader_check(xh_create_texture(w->allocator, &texture, &(xh_allocation_desc){.shared = true}, &w->texture));
}

static void close_writer(writer *w)
{
    xh_destroy_uploader(w->uploader);
    xh_destroy_queue(w->queue);
    xh_destroy_fence(w->fence);
    xh_free(w->texture);
    xh_destroy_allocator(w->allocator);
}

/* The texture goes to the reader at an odd value of the fence, and comes back at the next even one. */
static bool pass_frame(writer *w, reader *r, uint32_t frame)
{
    static uint32_t written[WIDTH * HEIGHT], seen[WIDTH * HEIGHT];
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
        written[i] = frame << 24 | i;

    const xh_handover_item item = {.allocation = w->texture};
    const xh_handover_desc there = {.items = &item, .item_count = 1, .fence = w->fence, .value = 2 * frame + 1};
    const xh_handover_desc back = {.items = &item, .item_count = 1, .fence = w->fence, .value = 2 * frame + 2};
    return reader_check(xh_upload_texture(w->uploader, w->texture, NULL, written, sizeof written)) &&
           reader_check(xh_submit_uploads(w->uploader, NULL)) && reader_check(xh_release(w->queue, &there)) &&
           reader_acquire(r, w->fence, there.value) && reader_read(r, 0, seen, sizeof seen) &&
           reader_release(r, w->fence, back.value) && reader_check(xh_acquire(w->queue, &back)) &&
           (memcmp(seen, written, sizeof seen) == 0 || reader_fail("frame %u arrived with wrong pixels", frame));
}

int main(void)
{
    vulkan_device *vulkan = vulkan_open(NULL);
    if (vulkan == NULL)
        return EXIT_FAILURE;
    writer w = {0};
    reader *r = NULL;
    bool absent = false;
    if (open_writer(&w, vulkan)) {
        const xh_device_id device = xh_get_device_id(w.allocator);
        r = reader_open(&device, &absent);
    }
    bool ok = r != NULL && reader_share(r, w.texture) && reader_create_fence(r, w.allocator, &w.fence);
    for (uint32_t frame = 0; ok && frame < FRAMES; frame++)
        ok = pass_frame(&w, r, frame);

    if (ok)
        printf("%d frames read on %s with no wrong byte; the fence was on the %s\n", FRAMES,
               vulkan->properties.deviceName, xh_is_gpu_fence(w.fence) ? "GPU" : "CPU");
    else
        fprintf(stderr, "%s\n", reader_error());
    reader_close(r);
    close_writer(&w);
    vulkan_close(vulkan);
    return ok ? EXIT_SUCCESS : absent ? EXIT_NO_DEVICE : EXIT_FAILURE;
}
