/* demo [IMAGE [OUT.png]]: puts a picture into a shared D3D12 texture, and reads it from a Vulkan device that has no
 * other link to the first. */
#include "support/d3d12_device.h"
#include "support/vulkan_device.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHANNELS = 4
};

typedef struct picture {
    int width, height;
    uint8_t *pixels;
} picture;

/* One API's end of the journey. */
typedef struct side {
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
    xh_fence *fence;
    xh_allocation *texture;
} side;

typedef struct demo {
    picture sent, received;
    d3d12_device *d3d12;
    vulkan_device *vulkan;
    side writer, reader;
} demo;

static bool complain(const char *what, const char *path, const char *cause)
{
    fprintf(stderr, "demo: %s %s: %s\n", what, path, cause);
    return false;
}

static bool ok(xh_result result)
{
    return result == XH_OK || complain("crossheap gave", xh_result_name(result), xh_last_error());
}

static size_t size_of(const picture *image)
{
    return (size_t)image->width * (size_t)image->height * CHANNELS;
}

static bool allocate_picture(picture *image, int width, int height)
{
    *image = (picture){.width = width, .height = height};
    image->pixels = calloc(size_of(image), 1);
    return image->pixels || complain("cannot hold", "the picture", strerror(errno));
}

static bool draw_picture(picture *image)
{
    if (!allocate_picture(image, 640, 360))
        return false;
    uint8_t *pixel = image->pixels;
    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++, pixel += CHANNELS) {
            const int across = x - image->width / 2, down = y - image->height / 2;
            pixel[0] = (uint8_t)(255 * x / image->width);
            pixel[1] = (uint8_t)(255 * y / image->height);
            pixel[2] = (across * across + down * down) / 2048 % 2 ? 220 : 60;
            pixel[3] = 255;
        }
    }
    return true;
}

static bool load_picture(picture *image, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return complain("cannot open", path, strerror(errno));
    image->pixels = stbi_load_from_file(file, &image->width, &image->height, NULL, CHANNELS);
    if (ferror(file))
        complain("cannot read", path, strerror(errno));
    else if (!image->pixels)
        complain("cannot decode a PNG or JPEG picture from", path, stbi_failure_reason());
    const bool loaded = image->pixels && !ferror(file);
    fclose(file);
    return loaded;
}

static void write_bytes(void *file, void *bytes, int size)
{
    fwrite(bytes, 1, (size_t)size, file);
}

static bool save_picture(const picture *image, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return complain("cannot write", path, strerror(errno));
    const bool written =
        stbi_write_png_to_func(write_bytes, file, image->width, image->height, CHANNELS, image->pixels, 0) &&
        !ferror(file);
    return (fclose(file) == 0 && written) || complain("cannot write", path, strerror(errno));
}

static bool open_writer(demo *d)
{
    d->d3d12 = d3d12_open(NULL);
    if (!d->d3d12)
        return false;
    const xh_d3d12_allocator_desc allocator = d3d12_allocator_desc(d->d3d12);
    const xh_d3d12_queue_desc queue = {.queue = d->d3d12->queue};
    return ok(xh_d3d12_create_allocator(&allocator, &d->writer.allocator)) &&
           ok(xh_d3d12_create_queue(d->writer.allocator, &queue, &d->writer.queue)) &&
           ok(xh_create_uploader(&(xh_uploader_desc){.queue = d->writer.queue}, &d->writer.uploader));
}

static bool open_reader(demo *d)
{
    /* Both APIs must use the same GPU. Without a LUID, as on Linux, both choose it by the same rule. */
    const xh_device_id id = xh_get_device_id(d->writer.allocator), unknown = {0};
    const bool has_luid = memcmp(id.luid, unknown.luid, sizeof id.luid) != 0;
    d->vulkan = vulkan_open(&(vulkan_options){.luid = has_luid ? id.luid : NULL});
    if (!d->vulkan)
        return false;
    const xh_vk_allocator_desc allocator = vulkan_allocator_desc(d->vulkan);
    const xh_vk_queue_desc queue = {.queue = d->vulkan->graphics.queue, .family = d->vulkan->graphics.family};
    return ok(xh_vk_create_allocator(&allocator, &d->reader.allocator)) &&
           ok(xh_vk_create_queue(d->reader.allocator, &queue, &d->reader.queue)) &&
           ok(xh_create_uploader(&(xh_uploader_desc){.queue = d->reader.queue}, &d->reader.uploader));
}

static bool share_texture(side *writer, side *reader, const picture *image)
{
    const xh_texture_desc texture = {
        .width = (uint32_t)image->width, .height = (uint32_t)image->height, .format = XH_FORMAT_RGBA8_UNORM};
    const xh_allocation_desc shared = {.shared = true, .name = "picture"};
    return ok(xh_create_texture(writer->allocator, &texture, &shared, &writer->texture)) &&
           ok(xh_share(writer->texture, reader->allocator, &reader->texture)) &&
           ok(xh_create_fence_pair(writer->allocator, reader->allocator, NULL, &writer->fence, &reader->fence));
}

static bool send_picture(const side *writer, const picture *image)
{
    const xh_handover_item item = {.allocation = writer->texture};
    const xh_handover_desc handover = {
        .items = &item, .item_count = 1, .fence = writer->fence, .value = 1, .timeout_ns = XH_WAIT_FOREVER};
    return ok(xh_upload_texture(writer->uploader, writer->texture, NULL, image->pixels, size_of(image))) &&
           ok(xh_submit_uploads(writer->uploader, NULL)) && ok(xh_release(writer->queue, &handover));
}

static bool receive_picture(const side *reader, picture *image)
{
    const xh_handover_item item = {.allocation = reader->texture};
    const xh_handover_desc handover = {.items = &item, .item_count = 1, .fence = reader->fence, .value = 1};
    const xh_texture_desc texture = xh_get_texture_desc(reader->texture);
    xh_ticket ticket;
    return allocate_picture(image, (int)texture.width, (int)texture.height) &&
           ok(xh_acquire(reader->queue, &handover)) &&
           ok(xh_read_back_texture(reader->uploader, reader->texture, NULL, image->pixels, size_of(image))) &&
           ok(xh_submit_uploads(reader->uploader, &ticket)) && ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
}

static void print_memory(const char *api, const char *device, const side *end)
{
    xh_trim_uploader(end->uploader); /* the staging memory has done its work */
    const xh_counts counts = xh_get_counts(end->allocator, XH_ALL_HEAPS);
    const double mib = 1024.0 * 1024.0;
    printf("%-6s on %s: %.2f MiB used of %.2f MiB reserved (allocations: %u, blocks: %u)\n", api, device,
           (double)counts.allocation_bytes / mib, (double)counts.block_bytes / mib, (unsigned)counts.allocation_count,
           (unsigned)counts.block_count);
}

static bool report(const demo *d, const char *output)
{
    const size_t pixels = size_of(&d->sent) / CHANNELS;
    size_t wrong = 0;
    for (size_t i = 0; i < pixels; i++)
        wrong += memcmp(d->sent.pixels + i * CHANNELS, d->received.pixels + i * CHANNELS, CHANNELS) != 0;
    printf("Sent %d x %d pixels from D3D12 to Vulkan through one shared texture, with a fence on the %s.\n",
           d->sent.width, d->sent.height, xh_is_gpu_fence(d->reader.fence) ? "GPU" : "CPU");
    print_memory("D3D12", d->d3d12->name, &d->writer);
    print_memory("Vulkan", d->vulkan->properties.deviceName, &d->reader);
    if (wrong == 0)
        printf("Wrote %s: every pixel matches.\n", output);
    else
        printf("Wrote %s: %zu of %zu pixels differ.\n", output, wrong, pixels);
    return wrong == 0;
}

static void close_side(side *end)
{
    xh_destroy_uploader(end->uploader);
    xh_destroy_queue(end->queue); /* waits for the GPU */
    xh_destroy_fence(end->fence);
    xh_free(end->texture);
    xh_destroy_allocator(end->allocator);
}

int main(int argc, char **argv)
{
    if (argc > 3 || (argc > 1 && argv[1][0] == '-')) {
        fputs("usage: demo [IMAGE [OUT.png]]\n"
              "Sends a PNG or JPEG picture, or one of its own, from D3D12 to Vulkan, and writes out.png.\n",
              stderr);
        return 2;
    }
    const char *output = argc > 2 ? argv[2] : "out.png";
    demo d = {0};
    const bool matched = (argc > 1 ? load_picture(&d.sent, argv[1]) : draw_picture(&d.sent)) && open_writer(&d) &&
                         open_reader(&d) && share_texture(&d.writer, &d.reader, &d.sent) &&
                         send_picture(&d.writer, &d.sent) && receive_picture(&d.reader, &d.received) &&
                         save_picture(&d.received, output) && report(&d, output);

    close_side(&d.reader);
    close_side(&d.writer);
    vulkan_close(d.vulkan);
    d3d12_close(d.d3d12);
    free(d.received.pixels);
    free(d.sent.pixels);
    return matched ? EXIT_SUCCESS : EXIT_FAILURE;
}
