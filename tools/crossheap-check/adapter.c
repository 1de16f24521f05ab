#include "adapter.h"

#include "trial.h"

#include <inttypes.h>
#include <stdio.h>

static bool open_endpoint(const graphics_api *api, uint32_t number, endpoint *end)
{
    *end = (endpoint){.api = api, .device = api->open(number)};
    if (!end->device)
        return false;
    xh_result result = api->create_allocator(end->device, &end->allocator);
    if (result == XH_OK)
        result = api->create_queue(end->device, end->allocator, &(xh_queue_settings){.timeout_ns = TRIAL_TIMEOUT_NS},
                                   &end->queue);
    if (result == XH_OK)
        result = xh_create_uploader(&(xh_uploader_desc){.queue = end->queue}, &end->uploader);
    if (result != XH_OK)
        printf("%s: %s: %s\n", api->name, xh_result_name(result), xh_last_error());
    return result == XH_OK;
}

static void close_endpoint(endpoint *end)
{
    xh_destroy_uploader(end->uploader);
    xh_destroy_queue(end->queue);
    xh_destroy_allocator(end->allocator);
    if (end->device)
        end->api->close(end->device);
}

static void print_id(const char *name, const uint8_t *bytes, size_t size)
{
    uint8_t any = 0;
    for (size_t i = 0; i < size; i++)
        any |= bytes[i];
    if (!any)
        return;
    printf(DETAIL "%s ", name);
    for (size_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    putchar('\n');
}

static void print_heaps(const xh_device_info *info)
{
    for (uint32_t heap = 0; heap < info->heap_count; heap++) {
        printf(DETAIL "heap %" PRIu32 ": %s, ", heap, info->heaps[heap].device_local ? "device" : "host");
        if (info->heaps[heap].size)
            printf("%" PRIu64 " MiB;", info->heaps[heap].size >> 20);
        else
            printf("size unknown;");
        printf(" memory types");
        for (uint32_t type = 0; type < info->memory_type_count; type++)
            if (info->memory_types[type].heap == heap)
                printf(" %" PRIu32 ":0x%" PRIx32, type, info->memory_types[type].properties);
        putchar('\n');
    }
}

bool open_adapter(const graphics_api *api, uint32_t number, adapter *opened)
{
    *opened = (adapter){0};
    snprintf(opened->label, sizeof opened->label, "%c%" PRIu32, api->name[0], number);
    if (!open_endpoint(api, number, &opened->writer) || !open_endpoint(api, number, &opened->reader)) {
        printf("%-5s %s: this adapter does not open, for the reason above\n\n", opened->label, api->name);
        close_adapter(opened);
        return false;
    }
    xh_allocator *allocator = opened->writer.allocator;
    const xh_device_info *info = xh_get_device_info(allocator);
    const xh_device_id id = xh_get_device_id(allocator);
    printf("%-5s %s: %s\n", opened->label, api->name, info->name);
    api->describe(opened->writer.device, allocator);
    print_id("device UUID", id.device_uuid, sizeof id.device_uuid);
    print_id("driver UUID", id.driver_uuid, sizeof id.driver_uuid);
    print_id("LUID", id.luid, sizeof id.luid);
    print_heaps(info);
    putchar('\n');
    return true;
}

void close_adapter(adapter *opened)
{
    close_endpoint(&opened->reader);
    close_endpoint(&opened->writer);
}
