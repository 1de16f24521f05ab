/* The real driver's modifiers. It needs no GPU work and no descriptor, so it also runs over drm-shim. */
#include "sharing/support/pictures.h"
#include "support/fixture.h"

enum {
    MOST_FORMATS = 2048,
    MOST_MODIFIERS = 128,
};

static uint32_t list_natively(const fixture *r, const picture_shape *shape, VkDrmFormatModifierPropertiesEXT *native)
{
    VkDrmFormatModifierPropertiesListEXT list = {.sType = VK_STRUCTURE_TYPE_DRM_FORMAT_MODIFIER_PROPERTIES_LIST_EXT};
    VkFormatProperties2 properties = {VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, &list};
    vkGetPhysicalDeviceFormatProperties2(r->vulkan->physical_device, xh_vk_format(shape->format), &properties);
    assert_true(list.drmFormatModifierCount <= MOST_MODIFIERS);
    list.pDrmFormatModifierProperties = native;
    vkGetPhysicalDeviceFormatProperties2(r->vulkan->physical_device, xh_vk_format(shape->format), &properties);
    return list.drmFormatModifierCount;
}

/* Gives the modifier that the driver says the picture has. */
static uint64_t create_with(const fixture *r, const picture_shape *shape, const uint64_t *modifiers, uint32_t count)
{
    xh_allocation *texture = NULL;
    assert_ok(xh_create_dma_buf(r->allocator, &(xh_dma_buf_desc){1920, 1080, shape->fourcc, 0, modifiers, count}, NULL,
                                &texture));
    VkImageDrmFormatModifierPropertiesEXT taken = {.sType = VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_PROPERTIES_EXT};
    assert_int_equal(
        r->vulkan->vk.vkGetImageDrmFormatModifierPropertiesEXT(r->vulkan->device, xh_vk_image(texture), &taken),
        VK_SUCCESS);
    xh_free(texture);
    return taken.drmFormatModifier;
}

static void check_shape(const fixture *r, const picture_shape *shape, const xh_dma_buf_format *formats, uint32_t count)
{
    VkDrmFormatModifierPropertiesEXT native[MOST_MODIFIERS];
    const uint32_t native_count = list_natively(r, shape, native);
    uint64_t exportable[MOST_MODIFIERS];
    uint32_t exportable_count = 0, listed = 0;
    for (const xh_dma_buf_format *it = formats; it < formats + count; it++) {
        if (it->fourcc != shape->fourcc)
            continue;
        listed++;
        uint32_t i = 0;
        while (i < native_count && native[i].drmFormatModifier != it->modifier)
            i++;
        assert_true(i < native_count && native[i].drmFormatModifierPlaneCount == it->plane_count);
        if (!it->can_export)
            continue;
        assert_true(create_with(r, shape, &it->modifier, 1) == it->modifier);
        exportable[exportable_count++] = it->modifier;
    }
    print_message("%.4s: %u of the driver's %u modifiers\n", (const char *)&shape->fourcc, listed, native_count);
    assert_true((listed > 0) == (native_count > 0) && (listed > 1) == (native_count > 1));
    /* A driver that has a tiled layout prefers it. */
    if (exportable_count > 1)
        assert_true(create_with(r, shape, exportable, exportable_count) != XH_MODIFIER_LINEAR);
}

static void each_listed_modifier_is_the_drivers_and_can_be_created(fixture *plain)
{
    static xh_dma_buf_format formats[MOST_FORMATS];
    uint32_t count = 0;
    assert_fails(xh_list_dma_buf_formats(plain->allocator, 0, NULL, 0, &count), XH_ERROR_UNSUPPORTED, "VK_");
    skip_unless(vulkan_has_extension(plain->vulkan, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME) &&
                    vulkan_has_extension(plain->vulkan, VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME),
                "the driver has no dma-buf pictures");
    fixture *r = fixture_open((fixture_options){XH_API_VULKAN, .with = VULKAN_DMA_BUF});
    assert_ok(xh_list_dma_buf_formats(r->allocator, 0, formats, MOST_FORMATS, &count));
    assert_true(count <= MOST_FORMATS);
    check_shape(r, &rgba8, formats, count);
    check_shape(r, &nv12, formats, count);
    check_shape(r, &p010, formats, count);
    fixture_close(r);
}

FIXTURE_MAIN(VULKAN_TEST(each_listed_modifier_is_the_drivers_and_can_be_created))
