/* Every format that a Vulkan driver lists, and on a simulated one every format there is. */
#include "upload/support/planes.h"
#include "upload/support/upload_fixture.h"

#include "sim/vulkan.h"

/* Runs of VkFormat values, and the version that has them. */
static const struct {
    uint32_t first, count, version;
} runs[] = {
    {1, 184, VK_API_VERSION_1_0},
    {VK_FORMAT_G8B8G8R8_422_UNORM, 34, VK_API_VERSION_1_1},
    {VK_FORMAT_G8_B8R8_2PLANE_444_UNORM, 4, VK_API_VERSION_1_3},
    {VK_FORMAT_A4R4G4B4_UNORM_PACK16, 2, VK_API_VERSION_1_3},
    {VK_FORMAT_ASTC_4x4_SFLOAT_BLOCK, 14, VK_API_VERSION_1_3},
    {1000470000, 2, VK_MAKE_API_VERSION(0, 1, 4, 0)}, /* A1B5G5R5 and A8 */
    {VK_FORMAT_PVRTC1_2BPP_UNORM_BLOCK_IMG, 8, UINT32_MAX},
    {1000288000, 30, UINT32_MAX}, /* ASTC in three dimensions */
    {1000460000, 4, UINT32_MAX},
    {1000464000, 1, UINT32_MAX},
    {1000609000, 14, UINT32_MAX},
};

static VkImageCreateInfo image_of(VkFormat format, uint32_t width, uint32_t height)
{
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = format,
                               .extent = {width, height, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

static VkImageAspectFlags aspect_of(const model *m)
{
    if (m->stencil || m->format->has_depth)
        return m->stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : VK_IMAGE_ASPECT_DEPTH_BIT;
    return m->format->plane_count > 1 ? (VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << m->plane
                                      : VK_IMAGE_ASPECT_COLOR_BIT;
}

/* The driver packs the first mip by its own idea of the format. With a wrong size in our table, that would pass the end
 * of the buffer or give other bytes. */
static void check_with_the_drivers_packing(fixture *r, const model *m)
{
    const xh_format_info *format = m->format;
    const xh_plane_info *plane = &format->planes[m->plane];
    const VkBufferImageCopy region = {
        .imageSubresource = {aspect_of(m), 0, 0, 1},
        .imageExtent = {m->desc.width / plane->width_divisor, m->desc.height / plane->height_divisor, 1}};
    const size_t size = (size_t)plane->block_bytes *
                        ((region.imageExtent.width + format->block_width - 1) / format->block_width) *
                        ((region.imageExtent.height + format->block_height - 1) / format->block_height);
    xh_allocation *buffer = fixture_buffer(r, size, 0, NULL);
    uint8_t *actual = checked_calloc(1, size);
    fixture_write_buffer(r, buffer, 0, actual, size);
    r->vulkan->vk.vkCmdCopyImageToBuffer(fixture_begin_vulkan(r), xh_vk_image(m->allocation),
                                         VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, xh_vk_buffer(buffer), 1, &region);
    fixture_submit(r);
    fixture_read_buffer(r, buffer, 0, actual, size);
    for (size_t i = 3; i < size && !m->stencil && strstr(format->name, "D24") != NULL; i += 4)
        actual[i] = 0;
    assert_same_bytes(actual, m->bytes, size);
    free(actual);
    xh_free(buffer);
}

/* False if the driver does not list it. */
static bool try_format(fixture *r, xh_uploader *uploader, VkFormat format)
{
    const VkFormatFeatureFlags copies = VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT;
    VkImageCreateInfo image = image_of(format, 20, 20);
    VkFormatProperties listed;
    VkImageFormatProperties limits;
    vkGetPhysicalDeviceFormatProperties(r->vulkan->physical_device, format, &listed);
    if ((listed.optimalTilingFeatures & copies) != copies)
        image.tiling = VK_IMAGE_TILING_LINEAR;
    if ((image.tiling == VK_IMAGE_TILING_LINEAR && (listed.linearTilingFeatures & copies) != copies) ||
        vkGetPhysicalDeviceImageFormatProperties(r->vulkan->physical_device, format, image.imageType, image.tiling,
                                                 image.usage, 0, &limits) != VK_SUCCESS)
        return false;
    const xh_format_info *info = xh_vk_get_format_info(format);
    assert_non_null(info);
    /* Formats that need a YCbCr conversion have one mip and layer, whatever the limits say. */
    const bool is_plain = format < VK_FORMAT_G8B8G8R8_422_UNORM || (!is_video(info) && !strstr(info->name, "4PACK16"));
    image.mipLevels = is_plain && limits.maxMipLevels >= 5 ? 5 : 1;
    image.arrayLayers = is_plain && limits.maxArrayLayers >= 2 ? 2 : 1;
    xh_allocation *texture = NULL;
    model planes[XH_MAX_PLANES];
    assert_ok(xh_vk_create_image(r->allocator, &image, &(xh_allocation_desc){.name = info->name}, &texture));
    exercise_planes(uploader, texture, info, info->has_depth ? 0 : 2, planes);
    for (uint32_t i = 0; i < info->plane_count && r->runs_commands; i++)
        check_with_the_drivers_packing(r, &planes[i]);
    free_planes(planes);
    return true;
}

static void every_format_that_the_driver_lists_goes_up_and_comes_back(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    uint32_t listed = 0;
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        for (uint32_t i = 0; i < runs[run].count && runs[run].version <= r->vulkan->api_version; i++)
            listed += try_format(r, d.uploader, (VkFormat)(runs[run].first + i));
    }
    print_message("%u formats\n", (unsigned)listed);
    assert_true(listed >= 50); /* Vulkan demands more */
    upload_fixture_close(&d);
}

/* It has ETC2, ASTC and planar video. */
static void and_every_one_that_swiftshader_lists(fixture *r)
{
    (void)r;
    fixture *second = fixture_open((fixture_options){.api = XH_API_VULKAN, .second_adapter = true});
    every_format_that_the_driver_lists_goes_up_and_comes_back(second);
    fixture_close(second);
}

static void odd_sizes_of_native_video_are_refused(fixture *r)
{
    xh_allocation *texture = NULL;
    VkImageCreateInfo image = image_of(VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, 20, 15);
    assert_fails(xh_vk_create_image(r->allocator, &image, NULL, &texture), XH_ERROR_INVALID_ARGUMENT, "height is 15");
    image = image_of(VK_FORMAT_G8B8G8R8_422_UNORM, 21, 15);
    assert_fails(xh_vk_create_image(r->allocator, &image, NULL, &texture), XH_ERROR_INVALID_ARGUMENT, "width is 21");
}

static void simulate_format(sim_vk *gpu, xh_allocator *allocator, xh_uploader *uploader, VkFormat format)
{
    const xh_format_info *info = xh_vk_get_format_info(format);
    assert_non_null(info);
    /* The unusual ones are large enough to go in pieces. */
    const bool is_large = info->block_bytes % 3 == 0 || info->block_height == 5 || is_video(info);
    const uint32_t scale = info->block_depth > 1 ? 1 : is_large ? 4U * info->block_width : 1;
    VkImageCreateInfo image = image_of(format, 52 * scale, 38 * scale);
    image.imageType = info->block_depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
    image.extent.depth = info->block_depth > 1 ? 301 : 1;
    image.mipLevels = is_video(info) ? 1 : 3;
    xh_allocation *texture = NULL;
    model planes[XH_MAX_PLANES];
    assert_ok(xh_vk_create_image(allocator, &image, NULL, &texture));
    exercise_planes(uploader, texture, info, info->has_depth ? 0 : 3, planes);
    for (uint32_t i = 0; i < info->plane_count; i++) {
        const VkImageSubresource first = {.aspectMask = aspect_of(&planes[i])};
        assert_same_bytes(sim_vk_image_bytes(gpu, xh_vk_image(texture), first), planes[i].bytes, planes[i].size);
    }
    free_planes(planes);
}

/* No driver at hand has them all, nor a transfer queue with a granularity. */
static void every_format_of_the_registry_works_on_a_simulated_driver(fixture *r)
{
    (void)r;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.api_version = VK_API_VERSION_1_3;
    config.transfer_granule = (VkExtent3D){8, 8, 8};
    sim_vk *gpu = sim_vk_create(&config);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    xh_queue *queues[2];
    xh_uploader *uploader = NULL;
    for (uint32_t family = 0; family < COUNT_OF(queues); family++)
        assert_ok(
            xh_vk_create_queue(allocator, &(xh_vk_queue_desc){sim_vk_queue(gpu, family, 0), family}, &queues[family]));
    const xh_uploader_desc desc = {queues[SIM_VK_GRAPHICS_FAMILY], queues[SIM_VK_TRANSFER_FAMILY], MIB};
    assert_ok(xh_create_uploader(&desc, &uploader));
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        for (uint32_t i = 0; i < runs[run].count; i++)
            simulate_format(gpu, allocator, uploader, (VkFormat)(runs[run].first + i));
    }
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queues[0]);
    xh_destroy_queue(queues[1]);
    sim_vk_close(gpu, allocator);
}

FIXTURE_MAIN(VULKAN_TEST(every_format_that_the_driver_lists_goes_up_and_comes_back),
             VULKAN_TEST(and_every_one_that_swiftshader_lists), VULKAN_TEST(odd_sizes_of_native_video_are_refused),
             VULKAN_TEST(every_format_of_the_registry_works_on_a_simulated_driver))
