#include "renderer.h"

#include <stdio.h>
#include <stdlib.h>

static bool ok(xh_result result)
{
    if (result != XH_OK)
        fprintf(stderr, "crossheap gave %s: %s\n", xh_result_name(result), xh_last_error());
    return result == XH_OK;
}

bool renderer_open(renderer *r, xh_api api)
{
    *r = (renderer){0};
#if XH_VULKAN
    if (api == XH_API_VULKAN && (r->vulkan = vulkan_open(NULL)) != NULL) {
        const xh_vk_allocator_desc allocator = vulkan_allocator_desc(r->vulkan);
        const xh_vk_queue_desc queue = {.queue = r->vulkan->graphics.queue, .family = r->vulkan->graphics.family};
        r->device_name = r->vulkan->properties.deviceName;
        if (ok(xh_vk_create_allocator(&allocator, &r->allocator)) &&
            ok(xh_vk_create_queue(r->allocator, &queue, &r->queue)))
            r->painter = painter_open_vulkan(r->vulkan, r->queue);
    }
#endif
#if XH_D3D12
    if (api == XH_API_D3D12 && (r->d3d12 = d3d12_open(NULL)) != NULL) {
        const xh_d3d12_allocator_desc allocator = d3d12_allocator_desc(r->d3d12);
        const xh_d3d12_queue_desc queue = {.queue = r->d3d12->queue};
        r->device_name = r->d3d12->name;
        if (ok(xh_d3d12_create_allocator(&allocator, &r->allocator)) &&
            ok(xh_d3d12_create_queue(r->allocator, &queue, &r->queue)))
            r->painter = painter_open_d3d12(r->d3d12, r->queue);
    }
#endif
    if (!r->painter)
        fputs("cannot set up a renderer\n", stderr);
    return r->painter && ok(xh_create_uploader(&(xh_uploader_desc){.queue = r->queue}, &r->uploader));
}

void renderer_close(renderer *r)
{
    xh_destroy_uploader(r->uploader);
    if (r->painter)
        r->painter->close(r->painter);
    xh_destroy_queue(r->queue);
    xh_destroy_allocator(r->allocator);
    vulkan_close(r->vulkan);
#if XH_D3D12
    d3d12_close(r->d3d12);
#endif
    *r = (renderer){0};
}

uint64_t renderer_count_wrong(const renderer *r, xh_allocation *texture, uint64_t seed)
{
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    const xh_texture_transfer in_place = {.before = XH_STATE_READ, .after = XH_STATE_READ};
    const size_t count = (size_t)desc.width * desc.height;
    uint8_t *pixels = calloc(count, 4);
    xh_ticket ticket;
    const bool is_read = pixels && ok(xh_read_back_texture(r->uploader, texture, &in_place, pixels, 4 * count)) &&
                         ok(xh_submit_uploads(r->uploader, &ticket)) && ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    const uint64_t wrong = is_read ? painter_count_wrong(&desc, seed, pixels) : count;
    free(pixels);
    return wrong;
}
