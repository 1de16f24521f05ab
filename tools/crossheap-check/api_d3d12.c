#include "api.h"

#include "support/d3d12_device.h"

#include <inttypes.h>
#include <stdio.h>

static void *open_device(uint32_t number)
{
    return d3d12_open(&(d3d12_options){.adapter = number});
}

static void close_device(void *device)
{
    d3d12_close(device);
}

static xh_result create_allocator(void *device, xh_allocator **allocator)
{
    const xh_d3d12_allocator_desc desc = d3d12_allocator_desc(device);
    return xh_d3d12_create_allocator(&desc, allocator);
}

static xh_result create_queue(void *device, xh_allocator *allocator, const xh_queue_settings *settings,
                              xh_queue **queue)
{
    const xh_d3d12_queue_desc desc = {.queue = ((const d3d12_device *)device)->queue, .settings = *settings};
    return xh_d3d12_create_queue(allocator, &desc, queue);
}

static void describe(void *device, xh_allocator *allocator)
{
    (void)device;
    const xh_d3d12_capabilities *has = xh_d3d12_get_capabilities(allocator);
    printf(DETAIL "runtime %s", has->runtime.name);
    if (has->runtime.major || has->runtime.minor)
        printf(" %" PRIu32 ".%" PRIu32, has->runtime.major, has->runtime.minor);
    printf(", heap tier %" PRIu32 "%s%s\n", has->heap_tier, has->uma ? ", UMA" : "",
           has->enhanced_barriers ? ", enhanced barriers" : "");
}

const graphics_api d3d12_api = {
    .name = "D3D12",
    .count_adapters = d3d12_count_adapters,
    .open = open_device,
    .close = close_device,
    .create_allocator = create_allocator,
    .create_queue = create_queue,
    .describe = describe,
};
