/* The real driver's modifiers. It needs no GPU work and no descriptor, so it also runs over drm-shim. */
#include "common/share/share.h"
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

/* Checks what xh_export_dma_buf would tell, which cannot be called where there are no descriptors. */
static void check_layout(const fixture *r, const xh_allocation *texture)
{
    const xh_dma_buf_facts *told = &xh_shared_memory_of(texture)->record.dma_buf;
    VkSubresourceLayout used[XH_MAX_DMA_BUF_PLANES] = {{0}};
    for (uint32_t i = 0; i < told->plane_count; i++) {
        const VkImageSubresource plane = {(VkImageAspectFlags)VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT << i};
        r->vulkan->vk.vkGetImageSubresourceLayout(r->vulkan->device, xh_vk_image(texture), &plane, &used[i]);
        assert_true(i == 0 || told->offsets[i] != told->offsets[0]);
        /* lavapipe and NVK answer for every plane as for the first. */
        if (i > 0 && memcmp(&used[i], &used[0], sizeof used[0]) == 0)
            continue;
        assert_int_equal(told->offsets[i], used[i].offset);
        assert_int_equal(told->pitches[i], used[i].rowPitch);
    }
}

/* Gives the modifier that the driver says the picture has. It may go back on its word for an unusual usage. */
static uint64_t create_with(const fixture *r, const picture_shape *shape, xh_texture_usage usage,
                            const uint64_t *modifiers, uint32_t count)
{
    xh_allocation *texture = NULL;
    const xh_dma_buf_desc desc = {1920, 1080, shape->fourcc, usage, modifiers, count};
    const xh_result result = xh_create_dma_buf(r->allocator, &desc, NULL, &texture);
    if (result != XH_OK && usage != XH_TEXTURE_SAMPLED) {
        assert_fails(result, XH_ERROR_UNSUPPORTED_FORMAT, "the driver could use none");
        print_message("the driver lists modifier 0x%llx for usage 0x%x, and then refuses it\n",
                      (unsigned long long)modifiers[0], usage);
        return modifiers[0];
    }
    assert_ok(result);
    VkImageDrmFormatModifierPropertiesEXT taken = {.sType = VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_PROPERTIES_EXT};
    assert_int_equal(
        r->vulkan->vk.vkGetImageDrmFormatModifierPropertiesEXT(r->vulkan->device, xh_vk_image(texture), &taken),
        VK_SUCCESS);
    check_layout(r, texture);
    xh_free(texture);
    return taken.drmFormatModifier;
}

static void check_shape(const fixture *r, const picture_shape *shape, xh_texture_usage usage)
{
    static xh_dma_buf_format formats[MOST_FORMATS];
    uint32_t count = 0;
    assert_ok(xh_list_dma_buf_formats(r->allocator, usage, formats, MOST_FORMATS, &count));
    assert_true(count <= MOST_FORMATS);
    VkDrmFormatModifierPropertiesEXT native[MOST_MODIFIERS] = {{0}};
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
        assert_true(create_with(r, shape, usage, &it->modifier, 1) == it->modifier);
        exportable[exportable_count++] = it->modifier;
    }
    if (usage != XH_TEXTURE_SAMPLED)
        return;
    print_message("%.4s: %u of the driver's %u modifiers\n", (const char *)&shape->fourcc, listed, native_count);
    assert_true((listed > 0) == (native_count > 0) && (listed > 1) == (native_count > 1));
    /* A driver that has a tiled layout prefers it. */
    if (exportable_count > 1)
        assert_true(create_with(r, shape, usage, exportable, exportable_count) != XH_MODIFIER_LINEAR);
}

static void each_listed_modifier_is_the_drivers_and_can_be_created(fixture *plain)
{
    uint32_t count = 0;
    assert_fails(xh_list_dma_buf_formats(plain->allocator, 0, NULL, 0, &count), XH_ERROR_UNSUPPORTED, "VK_");
    skip_unless(vulkan_has_extension(plain->vulkan, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME) &&
                    vulkan_has_extension(plain->vulkan, VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME),
                "the driver has no dma-buf pictures");
    fixture *r = fixture_open((fixture_options){XH_API_VULKAN, .with = VULKAN_DMA_BUF});
    const xh_texture_usage more[] = {0, XH_TEXTURE_CASTABLE, XH_TEXTURE_RENDER_TARGET, XH_TEXTURE_STORAGE};
    for (size_t i = 0; i < COUNT_OF(more); i++) {
        check_shape(r, &rgba8, XH_TEXTURE_SAMPLED | more[i]);
        check_shape(r, &nv12, XH_TEXTURE_SAMPLED | more[i]);
        check_shape(r, &p010, XH_TEXTURE_SAMPLED | more[i]);
    }
    fixture_close(r);
}

FIXTURE_MAIN(VULKAN_TEST(each_listed_modifier_is_the_drivers_and_can_be_created))
