/* The stand-in refuses what it should, and crossheap keeps the rules of real NT handles. */
#include "support/side.h"
#include "support/stand_in.h"

#include <vulkan/vulkan_win32.h>

#define OPAQUE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT
#define RESOURCE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT
#define DEVICE_FUNCTION(r, name) ((PFN_##name)vkGetDeviceProcAddr((r)->vulkan->device, #name))

#define assert_breaks(call, rule) (stand_in_try(), (void)(call), assert_contains(stand_in_catch(), (rule)))

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc picture = {.width = 37, .height = 21, .format = XH_FORMAT_RGBA8_UNORM};
static const VkImageCreateInfo picture_info = {
    .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
    .imageType = VK_IMAGE_TYPE_2D,
    .format = VK_FORMAT_R8G8B8A8_UNORM,
    .extent = {37, 21, 1},
    .mipLevels = 1,
    .arrayLayers = 1,
    .samples = VK_SAMPLE_COUNT_1_BIT,
    .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
};

static void need_stand_in(void)
{
    skip_unless(under_wine(), "real drivers need no stand-in");
}

enum {
    EXPORTERS = 8
};

typedef struct exports {
    xh_allocation *texture;
    xh_share_record records[EXPORTERS];
} exports;

static void export_one(void *context, uint32_t index)
{
    exports *all = context;
    xh_export(all->texture, &all->records[index]);
}

static void each_exporter_gets_a_handle_of_its_own(fixture *r)
{
    exports all = {.texture = fixture_texture(r, &picture, &shared)};
    run_on_threads(EXPORTERS, export_one, &all);
    for (uint32_t i = 0; i < EXPORTERS; i++) {
        xh_share_record *record = &all.records[i * 3 % EXPORTERS];
        assert_true(is_open(record->handle));
        xh_close_record(record);
    }
    xh_allocation *view = NULL;
    assert_ok(xh_share(all.texture, r->allocator, &view));
    xh_free(all.texture), xh_free(view);
    if (under_wine())
        stand_in_check_leaks();
}

static void an_import_borrows_the_handle_whatever_fails(fixture *r)
{
    need_stand_in();
    fixture *other = open_vulkan();
    xh_allocation *texture = fixture_texture(r, &picture, &shared);
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    const uint32_t handles = count_open_handles();
    for (stand_in_step step = STAND_IN_NO_STEP; step <= STAND_IN_BIND; step++) {
        xh_allocation *view = NULL;
        stand_in_fail_next(step);
        assert_int_equal(xh_import(other->allocator, &record, NULL, &view),
                         step == STAND_IN_NO_STEP ? XH_OK : XH_ERROR_OUT_OF_DEVICE_MEMORY);
        xh_free(view);
        assert_true(is_open(record.handle));
        assert_int_equal(count_open_handles(), handles);
    }
    xh_close_record(&record);
    xh_free(texture);
    fixture_close(other);
}

typedef struct raw_import {
    VkExternalMemoryHandleTypeFlagBits type;
    HANDLE handle;
    VkImageCreateInfo image;
    VkDeviceSize size;
    uint32_t memory_type;
    bool is_dedicated;
} raw_import;

static VkResult import_raw(const fixture *r, const raw_import *raw)
{
    const vulkan_device *d = r->vulkan;
    const VkExternalMemoryImageCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, NULL,
                                                      raw->type};
    VkImageCreateInfo image = raw->image;
    image.pNext = &external;
    VkMemoryDedicatedAllocateInfo dedicated = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO};
    assert_int_equal(d->vk.vkCreateImage(d->device, &image, NULL, &dedicated.image), VK_SUCCESS);
    const VkImportMemoryWin32HandleInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR,
                                                     raw->is_dedicated ? &dedicated : NULL, raw->type, raw->handle};
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import, raw->size, raw->memory_type};
    VkDeviceMemory memory = VK_NULL_HANDLE;
    const VkResult result = d->vk.vkAllocateMemory(d->device, &info, NULL, &memory);
    d->vk.vkDestroyImage(d->device, dedicated.image, NULL);
    d->vk.vkFreeMemory(d->device, memory, NULL);
    return result;
}

static void wrong_imports_are_caught(fixture *r)
{
    need_stand_in();
    fixture *other = open_vulkan();
    xh_allocation *texture = fixture_texture(r, &picture, &shared);
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    const bool is_opaque = r->api == XH_API_VULKAN;
    const raw_import right = {
        is_opaque ? OPAQUE_TYPE : RESOURCE_TYPE, (HANDLE)record.handle, picture_info, record.memory_size, 0, true};
    assert_int_equal(import_raw(other, &right), VK_SUCCESS);

    raw_import wrong = right;
    wrong.is_dedicated = false;
    assert_breaks(import_raw(other, &wrong), "dedicated");
    wrong = right, wrong.memory_type = 1;
    assert_breaks(import_raw(other, &wrong), "memory type");
    wrong = right, wrong.image.extent.height = 20;
    assert_breaks(import_raw(other, &wrong), is_opaque ? "exporter's dedicated resource" : "shape");
    wrong = right, wrong.image.format = VK_FORMAT_B8G8R8A8_UNORM;
    assert_breaks(import_raw(other, &wrong), is_opaque ? "exporter's dedicated resource" : "format");
    wrong = right, wrong.image.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    assert_breaks(import_raw(other, &wrong), is_opaque ? "exporter's dedicated resource" : "usage");
    wrong = right, wrong.size += 4096;
    if (is_opaque)
        assert_breaks(import_raw(other, &wrong), "size");
    else
        assert_int_equal(import_raw(other, &wrong), VK_SUCCESS);
    wrong = right, wrong.type = is_opaque ? RESOURCE_TYPE : OPAQUE_TYPE;
    assert_int_equal(import_raw(other, &wrong), VK_ERROR_INVALID_EXTERNAL_HANDLE);
    xh_close_record(&record);
    xh_free(texture);
    fixture_close(other);
}

static void wrong_uses_of_a_handle_are_caught(fixture *r)
{
    need_stand_in();
    xh_allocation *texture = fixture_texture(r, &picture, &shared);
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    HANDLE handle = (HANDLE)record.handle, second = NULL;
    const VkMemoryGetWin32HandleInfoKHR again = {VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR, NULL,
                                                 xh_vk_memory(texture), OPAQUE_TYPE};
    assert_breaks(DEVICE_FUNCTION(r, vkGetMemoryWin32HandleKHR)(r->vulkan->device, &again, &second), "only once");
    VkMemoryWin32HandlePropertiesKHR answer = {.sType = VK_STRUCTURE_TYPE_MEMORY_WIN32_HANDLE_PROPERTIES_KHR};
    assert_breaks(
        DEVICE_FUNCTION(r, vkGetMemoryWin32HandlePropertiesKHR)(r->vulkan->device, OPAQUE_TYPE, handle, &answer),
        "never queried");
    fixture *d3d12 = fixture_open((fixture_options){.api = XH_API_D3D12});
    ID3D12Device *device = d3d12->d3d12->device;
    void *none = NULL;
    assert_breaks(device->lpVtbl->OpenSharedHandle(device, handle, &IID_ID3D12Resource, &none), "Direct3D created");
    fixture_close(d3d12);
    xh_free(texture);
    assert_breaks(stand_in_check_leaks(), "every handle");
    xh_share_record copy = record;
    xh_close_record(&record);
    assert_breaks(xh_close_record(&copy), "closed only once");
}

static void wrong_d3d12_sharing_is_caught(fixture *r)
{
    need_stand_in();
    ID3D12Device *device = r->d3d12->device;
    const ID3D12DeviceVtbl *call = device->lpVtbl;
    xh_allocation *buffer = fixture_buffer(r, 256, 0, &shared), *private_one = fixture_buffer(r, 256, 0, NULL);
    ID3D12Resource *resource = xh_d3d12_resource(buffer);
    HANDLE handle = NULL;
    assert_breaks(call->CreateSharedHandle(device, (void *)resource, NULL, GENERIC_READ, NULL, &handle), "GENERIC_ALL");
    assert_breaks(
        call->CreateSharedHandle(device, (void *)xh_d3d12_resource(private_one), NULL, GENERIC_ALL, NULL, &handle),
        "created as shared");

    void *none = NULL;
    D3D12_HEAP_DESC heap = {MIB, {D3D12_HEAP_TYPE_DEFAULT}, 0, D3D12_HEAP_FLAG_SHARED};
    assert_breaks(call->CreateHeap(device, &heap, &IID_ID3D12Heap, &none), "never placed");
    D3D12_RESOURCE_DESC desc;
    resource->lpVtbl->GetDesc(resource, &desc);
    heap.Properties.Type = D3D12_HEAP_TYPE_UPLOAD;
    assert_breaks(call->CreateCommittedResource(device, &heap.Properties, heap.Flags, &desc,
                                                D3D12_RESOURCE_STATE_GENERIC_READ, NULL, &IID_ID3D12Resource, &none),
                  "CPU's reach");
    heap.Properties.Type = D3D12_HEAP_TYPE_DEFAULT;
    desc.Flags |= D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    assert_breaks(call->CreateCommittedResource(device, &heap.Properties, heap.Flags, &desc,
                                                D3D12_RESOURCE_STATE_COMMON, NULL, &IID_ID3D12Resource, &none),
                  "simultaneous access");
    xh_free(buffer), xh_free(private_one);
}

static void a_fence_that_does_not_rise_is_caught(fixture *r)
{
    need_stand_in();
    fixture *other = open_vulkan();
    xh_fence *first = NULL, *second = NULL;
    assert_ok(xh_create_fence_pair(r->allocator, other->allocator, &(xh_fence_desc){5}, &first, &second));
    ID3D12Fence *fence = xh_d3d12_fence(first);
    assert_non_null(fence);
    assert_breaks(fence->lpVtbl->Signal(fence, 4), "rises");
    assert_breaks(r->d3d12->queue->lpVtbl->Signal(r->d3d12->queue, fence, 5), "rises");
    const VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, xh_vk_semaphore(second), 5};
    assert_breaks(other->vulkan->vk.vkSignalSemaphore(other->vulkan->device, &info), "rises");
    xh_destroy_fence(first), xh_destroy_fence(second);
    fixture_close(other);
}

SHARING_MAIN(FIXTURE_TEST(each_exporter_gets_a_handle_of_its_own),
             FIXTURE_TEST(an_import_borrows_the_handle_whatever_fails), FIXTURE_TEST(wrong_imports_are_caught),
             VULKAN_TEST(wrong_uses_of_a_handle_are_caught), D3D12_TEST(wrong_d3d12_sharing_is_caught),
             D3D12_TEST(a_fence_that_does_not_rise_is_caught))
