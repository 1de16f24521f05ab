/* Vulkan's own descriptions and the native call, on a real driver. */
#include "support/side.h"

#ifdef _WIN32
#define OPAQUE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT
#else
#define OPAQUE_TYPE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#endif

static const xh_allocation_desc shared = {.shared = true};
static const VkImageCreateInfo plain = {
    .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
    .imageType = VK_IMAGE_TYPE_2D,
    .format = VK_FORMAT_R8G8B8A8_UNORM,
    .extent = {45, 23, 1},
    .mipLevels = 2,
    .arrayLayers = 1,
    .samples = VK_SAMPLE_COUNT_1_BIT,
    .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT,
};

static void a_format_list_and_the_sharing_mode_travel(fixture *r)
{
    fixture *other = open_vulkan();
    const VkFormat formats[] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB};
    const VkImageFormatListCreateInfo list = {VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, NULL, 2, formats};
    const uint32_t families[] = {r->vulkan->graphics.family, r->vulkan->transfer.family};
    const bool is_concurrent = r->vulkan->transfer.queue != VK_NULL_HANDLE;
    VkImageCreateInfo info = plain;
    info.pNext = &list;
    info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    info.sharingMode = is_concurrent ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
    info.queueFamilyIndexCount = 2;
    info.pQueueFamilyIndices = families;
    xh_allocation *image = NULL, *view = NULL;
    assert_ok(xh_vk_create_image(r->allocator, &info, &shared, &image));
    xh_share_record record;
    assert_ok(xh_export(image, &record));
    assert_true(record.castable && record.vulkan.view_format_count == 2);
    assert_int_equal(record.vulkan.view_formats[1], VK_FORMAT_R8G8B8A8_SRGB);
    assert_int_equal(record.vulkan.queue_families, is_concurrent ? 1U << families[0] | 1U << families[1] : 0);
    assert_ok(xh_import(other->allocator, &record, NULL, &view));
    xh_close_record(&record);

    /* The validation layer refuses this view unless the import is mutable too. */
    const VkImageViewCreateInfo cast = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                        .image = xh_vk_image(view),
                                        .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                        .format = VK_FORMAT_R8G8B8A8_SRGB,
                                        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkImageView srgb = VK_NULL_HANDLE;
    assert_int_equal(other->vulkan->vk.vkCreateImageView(other->vulkan->device, &cast, NULL, &srgb), VK_SUCCESS);
    other->vulkan->vk.vkDestroyImageView(other->vulkan->device, srgb, NULL);
    side first, second;
    open_sides(r, other, &first, &second);
    send_contents(&first, image, &second, view);
    send_contents(&second, view, &first, image);
    close_side(&first), close_side(&second);
    xh_free(image), xh_free(view);
    fixture_close(other);
}

static void a_format_with_no_portable_twin_travels(fixture *r)
{
    VkImageCreateInfo info = plain;
    info.format = VK_FORMAT_B5G6R5_UNORM_PACK16;
    xh_allocation *image = NULL, *view = NULL;
    assert_ok(xh_vk_create_image(r->allocator, &info, &shared, &image));
    xh_share_record record;
    assert_ok(xh_export(image, &record));
    assert_true(record.texture.format == XH_FORMAT_UNKNOWN && record.vulkan.format == VK_FORMAT_B5G6R5_UNORM_PACK16);
    assert_ok(xh_import(r->allocator, &record, NULL, &view));
    assert_int_equal(xh_get_info(view).size, xh_get_info(image).size);
    xh_close_record(&record);
    xh_free(image), xh_free(view);
}

static void what_cannot_travel_is_refused(fixture *r)
{
    xh_allocation *image = NULL;
    VkImageCreateInfo info = plain;
    info.pNext = &(VkImageSwapchainCreateInfoKHR){.sType = VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR};
    assert_fails(xh_vk_create_image(r->allocator, &info, &shared, &image), XH_ERROR_UNSUPPORTED, "info.pNext");
    info = plain, info.usage |= VK_IMAGE_USAGE_FRAGMENT_DENSITY_MAP_BIT_EXT;
    assert_fails(xh_vk_create_image(r->allocator, &info, &shared, &image), XH_ERROR_UNSUPPORTED, "usage");
    info = plain, info.initialLayout = VK_IMAGE_LAYOUT_PREINITIALIZED;
    assert_fails(xh_vk_create_image(r->allocator, &info, &shared, &image), XH_ERROR_CONFLICT, "initialLayout");
}

static void a_mapped_buffer_is_mapped_on_both_sides(fixture *r)
{
    fixture *other = open_vulkan();
    /* The switches that write to memory must leave what is shared alone. */
    fixture_restart(other, &(xh_allocator_settings){.debug = {.guard_bytes = 64, .fill = true}});
    xh_allocation *buffer = NULL, *view = NULL;
    const xh_result result = xh_create_buffer(r->allocator, &(xh_buffer_desc){.size = 5000},
                                              &(xh_allocation_desc){.shared = true, .access = XH_ACCESS_READ}, &buffer);
    if (result == XH_ERROR_NO_SUITABLE_MEMORY)
        fixture_close(other);
    skip_unless(result != XH_ERROR_NO_SUITABLE_MEMORY, "the driver exports no memory that can be mapped");
    assert_ok(result);
    fixture_fill(r, buffer, 8);
    assert_ok(xh_share(buffer, other->allocator, &view));
    assert_true(xh_get_info(view).mappable);
    fixture_check(other, view, 8);
    xh_free(view);
    fixture_check(r, buffer, 8);
    xh_free(buffer);
    fixture_close(other);
}

static VkBuffer create_external_buffer(const fixture *r, VkExternalMemoryHandleTypeFlags types,
                                       VkMemoryRequirements *needs)
{
    const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                       types};
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .pNext = &external,
                                     .size = 64 * KIB,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer = VK_NULL_HANDLE;
    assert_int_equal(r->vulkan->vk.vkCreateBuffer(r->vulkan->device, &info, NULL, &buffer), VK_SUCCESS);
    r->vulkan->vk.vkGetBufferMemoryRequirements(r->vulkan->device, buffer, needs);
    return buffer;
}

static void the_native_call_exports_and_imports(fixture *r)
{
    fixture *other = open_vulkan();
    xh_vk_external_desc out = {.export_types = OPAQUE_TYPE}, in = {.import_type = OPAQUE_TYPE};
    out.dedicated_buffer = create_external_buffer(r, OPAQUE_TYPE, &out.requirements);
    in.dedicated_buffer = create_external_buffer(other, OPAQUE_TYPE, &in.requirements);
    xh_allocation *exported = NULL, *imported = NULL;
    assert_ok(xh_vk_allocate_external(r->allocator, &out, NULL, &exported));
    assert_ok(xh_vk_bind_buffer(exported, 0, out.dedicated_buffer, NULL));
    fixture_fill_native(r, &(fixture_resource){.buffer = out.dedicated_buffer, .size = 64 * KIB}, 2);

    xh_os_handle handle = 0;
    assert_ok(xh_vk_export_handle(exported, OPAQUE_TYPE, &handle));
    in.fd = (int)handle;
    in.win32_handle = (void *)handle;
    in.exporter_size = xh_get_info(exported).block_size;
    in.exporter_memory_type_bit = 1U << xh_get_info(exported).memory_type;
    assert_ok(xh_vk_allocate_external(other->allocator, &in, NULL, &imported));
#ifdef _WIN32
    close_handle(handle);
#endif
    assert_ok(xh_vk_bind_buffer(imported, 0, in.dedicated_buffer, NULL));
    fixture_check_native(other, &(fixture_resource){.buffer = in.dedicated_buffer, .size = 64 * KIB}, 2);
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, out.dedicated_buffer, NULL);
    other->vulkan->vk.vkDestroyBuffer(other->vulkan->device, in.dedicated_buffer, NULL);
    xh_free(exported), xh_free(imported);
    fixture_close(other);
}

static void the_gpu_writes_to_imported_host_pages(fixture *r)
{
    skip_unless((r->vulkan->features & VULKAN_HOST_POINTERS) != 0, "the driver imports no host pointers");
    uint8_t *room = checked_calloc(128 * KIB, 1);
    uint8_t *pages = room + (64 * KIB - (uintptr_t)room % (64 * KIB));
    xh_vk_external_desc in = {.import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT,
                              .host_pointer = pages};
    VkBuffer buffer = create_external_buffer(r, in.import_type, &in.requirements);
    xh_allocation *memory = NULL;
    assert_ok(xh_vk_allocate_external(r->allocator, &in, NULL, &memory));
    assert_ok(xh_vk_bind_buffer(memory, 0, buffer, NULL));
    r->vulkan->vk.vkCmdFillBuffer(fixture_begin_vulkan(r), buffer, 0, VK_WHOLE_SIZE, 0x5A5A5A5A);
    fixture_submit(r);
    assert_true(pages[0] == 0x5A && pages[64 * KIB - 1] == 0x5A);
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, buffer, NULL);
    xh_free(memory);
    free(room);
}

SHARING_MAIN(VULKAN_TEST(a_format_list_and_the_sharing_mode_travel),
             VULKAN_TEST(a_format_with_no_portable_twin_travels), VULKAN_TEST(what_cannot_travel_is_refused),
             VULKAN_TEST(a_mapped_buffer_is_mapped_on_both_sides), VULKAN_TEST(the_native_call_exports_and_imports),
             VULKAN_TEST(the_gpu_writes_to_imported_host_pages))
