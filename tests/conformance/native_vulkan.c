/* Vulkan's own create infos, the bind calls, and sparse pages. */
#include "support/checks.h"

#define assert_vk(call) assert_int_equal((call), VK_SUCCESS)

static VkBufferCreateInfo buffer_info(uint64_t size)
{
    return (VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
}

static VkImageCreateInfo image_info(uint32_t side)
{
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {side, side, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                                        VK_IMAGE_USAGE_SAMPLED_BIT};
}

static fixture_resource own_buffer(const fixture *r, VkBufferCreateInfo info)
{
    fixture_resource resource = {.size = info.size};
    assert_vk(r->vulkan->vk.vkCreateBuffer(r->vulkan->device, &info, NULL, &resource.buffer));
    return resource;
}

static fixture_resource own_image(const fixture *r, VkImageCreateInfo info)
{
    fixture_resource resource = {.texture = {info.extent.width, info.extent.height, 1, 1, 1, 1, XH_FORMAT_RGBA8_UNORM}};
    assert_vk(r->vulkan->vk.vkCreateImage(r->vulkan->device, &info, NULL, &resource.image));
    return resource;
}

static void destroy(const fixture *r, const fixture_resource *resource)
{
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, resource->buffer, NULL);
    r->vulkan->vk.vkDestroyImage(r->vulkan->device, resource->image, NULL);
}

static void native_create_infos_give_ordinary_allocations(fixture *r)
{
    VkBufferCreateInfo vertices = buffer_info(3000);
    vertices.usage |= VK_BUFFER_USAGE_VERTEX_BUFFER_BIT;
    VkImageCreateInfo castable = image_info(40);
    castable.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    castable.arrayLayers = 2;
    const VkFormat formats[] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB};
    const VkImageFormatListCreateInfo list = {VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, NULL, 2, formats};
    castable.pNext = r->vulkan->api_version >= VK_API_VERSION_1_2 ? &list : NULL;
    VkImageCreateInfo unlisted = image_info(8);
    unlisted.format = VK_FORMAT_B5G6R5_UNORM_PACK16;

    xh_allocation *all[3];
    assert_ok(xh_vk_create_buffer(r->allocator, &vertices, NULL, &all[0]));
    assert_ok(xh_vk_create_image(r->allocator, &castable, NULL, &all[1]));
    assert_ok(xh_vk_create_image(r->allocator, &unlisted, NULL, &all[2]));
    assert_true(xh_get_buffer_desc(all[0]).usage & XH_BUFFER_VERTEX);
    assert_int_equal(xh_get_texture_desc(all[1]).layers, 2);
    assert_int_equal(xh_get_texture_desc(all[2]).format, XH_FORMAT_UNKNOWN);
    assert_true(!xh_vk_image(all[0]) && !xh_vk_buffer(all[1]));
    fixture_fill(r, all[0], 0);
    fixture_fill(r, all[1], 1);
    fixture_check(r, all[0], 0);
    fixture_check(r, all[1], 1);
    assert_disjoint(r, all, COUNT_OF(all));
    free_all(all, COUNT_OF(all));
}

static void a_linear_image_can_be_read_in_place(fixture *r)
{
    VkImageCreateInfo info = image_info(10);
    info.tiling = VK_IMAGE_TILING_LINEAR;
    const xh_allocation_desc desc = {.access = XH_ACCESS_READ};
    xh_allocation *before = fixture_buffer(r, 100, 0, &desc), *image;
    assert_ok(xh_vk_create_image(r->allocator, &info, &desc, &image));
    uint8_t row[40], *texels = random_bytes(1, 10 * sizeof row);
    fixture_write_texture(r, image, (fixture_subresource){0}, texels);

    VkSubresourceLayout layout;
    r->vulkan->vk.vkGetImageSubresourceLayout(r->vulkan->device, xh_vk_image(image),
                                              &(VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT}, &layout);
    for (size_t y = 0; y < 10; y++) {
        assert_ok(xh_read(image, layout.offset + y * layout.rowPitch, row, sizeof row));
        assert_same_bytes(row, texels + y * sizeof row, sizeof row);
    }
    free(texels);
    xh_free(image);
    xh_free(before);
}

static void a_stencil_plane_holds_its_bytes(fixture *r)
{
    xh_texture_desc desc = {17, 9, .format = XH_FORMAT_D32_FLOAT_S8_UINT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    if (xh_choose_texture_memory(r->allocator, &desc, NULL, &(xh_memory_choice){0}) != XH_OK)
        desc.format = XH_FORMAT_D24_UNORM_S8_UINT; /* every device has one of the two */
    xh_allocation *texture = fixture_texture(r, &desc, NULL);
    uint8_t actual[17 * 9], *expected = random_bytes(2, sizeof actual);
    fixture_fill(r, texture, 1);
    fixture_write_texture(r, texture, (fixture_subresource){.stencil = true}, expected);
    fixture_read_texture(r, texture, (fixture_subresource){.stencil = true}, actual);
    assert_same_bytes(actual, expected, sizeof actual);
    fixture_check(r, texture, 1);
    free(expected);
    xh_free(texture);
}

static void the_callers_resources_are_bound_to_memory_made_for_them(fixture *r)
{
    for (xh_placement placement = XH_PLACEMENT_AUTO; placement <= XH_PLACEMENT_DEDICATED; placement++) {
        const xh_allocation_desc desc = {.placement = placement};
        const fixture_resource buffer = own_buffer(r, buffer_info(777)), image = own_image(r, image_info(33));
        xh_allocation *memory[2];
        assert_ok(xh_vk_allocate_for_buffer(r->allocator, buffer.buffer, &desc, &memory[0]));
        assert_ok(xh_vk_allocate_for_image(r->allocator, image.image, &desc, &memory[1]));
        assert_int_equal(xh_get_info(memory[0]).kind, XH_KIND_MEMORY);
        assert_ok(xh_vk_bind_buffer(memory[0], 0, buffer.buffer, NULL));
        assert_ok(xh_vk_bind_image(memory[1], 0, image.image, NULL));
        fixture_fill_native(r, &buffer, 1);
        fixture_fill_native(r, &image, 2);
        fixture_check_native(r, &buffer, 1);
        fixture_check_native(r, &image, 2);
        destroy(r, &buffer);
        destroy(r, &image);
        free_all(memory, 2);
    }
}

static void a_buffer_is_bound_at_an_offset_in_bare_memory(fixture *r)
{
    const fixture_resource buffer = own_buffer(r, buffer_info(KIB));
    VkMemoryRequirements needs;
    r->vulkan->vk.vkGetBufferMemoryRequirements(r->vulkan->device, buffer.buffer, &needs);
    const xh_requirements twice = {2 * needs.size, needs.alignment, needs.memoryTypeBits, XH_CONTENTS_BUFFERS};
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE};
    xh_allocation *before = new_memory(r, 100, &desc), *memory, *plain = fixture_buffer(r, MIB, 0, NULL);
    assert_ok(xh_allocate(r->allocator, &twice, &desc, &memory));

    assert_fails(xh_vk_bind_buffer(memory, twice.size, buffer.buffer, NULL), XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_vk_bind_buffer(memory, 1, buffer.buffer, NULL), XH_ERROR_INVALID_ARGUMENT, "offset");
    assert_fails(xh_vk_bind_buffer(memory, 0, VK_NULL_HANDLE, NULL), XH_ERROR_INVALID_ARGUMENT, "buffer");
    assert_fails(xh_vk_bind_buffer(plain, 0, buffer.buffer, NULL), XH_ERROR_CONFLICT, "can_alias");
    assert_ok(xh_vk_bind_buffer(memory, needs.size, buffer.buffer, NULL));
    uint8_t *bytes = random_bytes(6, KIB);
    assert_ok(xh_write(memory, needs.size, bytes, KIB));
    fixture_check_native(r, &buffer, 6);
    free(bytes);
    destroy(r, &buffer);
    free_all((xh_allocation *[]){before, memory, plain}, 3);
}

static void bad_create_infos_are_refused(fixture *r)
{
    xh_allocation *output;
    VkBufferCreateInfo buffer = buffer_info(0);
    assert_fails(xh_vk_create_buffer(r->allocator, &buffer, NULL, &output), XH_ERROR_INVALID_ARGUMENT, "size");
    buffer.size = UINT64_MAX;
    assert_fails(xh_vk_create_buffer(r->allocator, &buffer, NULL, &output), XH_ERROR_TOO_LARGE, "size");
    buffer.size = KIB;
    assert_fails(
        xh_vk_create_buffer(r->allocator, &buffer, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE}, &output),
        XH_ERROR_CONFLICT, "placement");
    buffer.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    assert_fails(xh_vk_create_buffer(r->allocator, &buffer, NULL, &output), XH_ERROR_CONFLICT, "flags");

    VkImageCreateInfo image = image_info(0);
    assert_fails(xh_vk_create_image(r->allocator, &image, NULL, &output), XH_ERROR_INVALID_ARGUMENT, "");
    image = image_info(1U << 20);
    assert_fails(xh_vk_create_image(r->allocator, &image, NULL, &output), XH_ERROR_TOO_LARGE, "");
    image = image_info(4);
    image.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    assert_fails(xh_vk_create_image(r->allocator, &image, NULL, &output), XH_ERROR_CONFLICT, "flags");
    assert_fails(xh_vk_create_image(r->allocator, NULL, NULL, &output), XH_ERROR_INVALID_ARGUMENT, "info");
    assert_int_equal(all_counts(r).block_count, 0);
}

static void formats_map_both_ways(fixture *r)
{
    (void)r;
    for (xh_format format = XH_FORMAT_R8_UNORM; format < XH_FORMAT_COUNT; format++)
        assert_int_equal(xh_vk_portable_format(xh_vk_format(format)), format);
    assert_int_equal(xh_vk_format(XH_FORMAT_RGB10A2_UNORM), VK_FORMAT_A2B10G10R10_UNORM_PACK32);
    assert_int_equal(xh_vk_format(XH_FORMAT_COUNT), VK_FORMAT_UNDEFINED);
}

enum {
    MAX_PAGES = 64
};

/* Pages for a whole resource, to be bound in reverse order so that nothing works by lying side by side. */
static uint32_t allocate_pages(const fixture *r, const VkMemoryRequirements *needs, xh_contents contents,
                               xh_allocation **pages, VkSparseMemoryBind *binds)
{
    const uint64_t page_size = needs->alignment > 64 * KIB ? needs->alignment : 64 * KIB;
    const uint32_t count = (uint32_t)((needs->size + page_size - 1) / page_size);
    assert_in_range(count, 2, MAX_PAGES);
    const xh_requirements page = {page_size, needs->alignment, needs->memoryTypeBits, contents};
    assert_ok(xh_allocate_pages(r->allocator, &page, NULL, count, pages));
    for (uint32_t i = 0; i < count; i++)
        binds[i] = (VkSparseMemoryBind){.resourceOffset = (count - 1 - i) * page_size,
                                        .size = page_size,
                                        .memory = xh_vk_memory(pages[i]),
                                        .memoryOffset = xh_get_info(pages[i]).offset};
    binds[0].size = needs->size - (count - 1) * page_size; /* the resource need not fill its last page */
    return count;
}

/* Both in one call: the 1.3.239 layer walks the image binds by the number of buffer binds. */
static size_t bind_pages(fixture *r, VkBuffer buffer, VkImage image, xh_allocation **pages)
{
    VkSparseMemoryBind binds[2 * MAX_PAGES];
    VkMemoryRequirements needs;
    r->vulkan->vk.vkGetBufferMemoryRequirements(r->vulkan->device, buffer, &needs);
    const uint32_t first = allocate_pages(r, &needs, XH_CONTENTS_BUFFERS, pages, binds);
    r->vulkan->vk.vkGetImageMemoryRequirements(r->vulkan->device, image, &needs);
    const uint32_t second = allocate_pages(r, &needs, XH_CONTENTS_TEXTURES, pages + first, binds + first);
    const VkBindSparseInfo info = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                   .bufferBindCount = 1,
                                   .pBufferBinds = &(VkSparseBufferMemoryBindInfo){buffer, first, binds},
                                   .imageOpaqueBindCount = 1,
                                   .pImageOpaqueBinds =
                                       &(VkSparseImageOpaqueMemoryBindInfo){image, second, binds + first}};
    assert_vk(r->vulkan->vk.vkQueueBindSparse(r->vulkan->graphics.queue, 1, &info, VK_NULL_HANDLE));
    fixture_wait(r);
    return first + second;
}

static void sparse_resources_live_in_pages(fixture *r)
{
    skip_unless(r->vulkan->features & VULKAN_SPARSE, "the device has no sparse binding");
    VkBufferCreateInfo sparse_buffer = buffer_info(512 * KIB);
    sparse_buffer.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    VkImageCreateInfo sparse_image = image_info(256);
    sparse_image.flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    const fixture_resource buffer = own_buffer(r, sparse_buffer), image = own_image(r, sparse_image);

    xh_allocation *pages[2 * MAX_PAGES];
    const size_t count = bind_pages(r, buffer.buffer, image.image, pages);
    fixture_fill_native(r, &buffer, 1);
    fixture_fill_native(r, &image, 2);
    fixture_check_native(r, &buffer, 1);
    fixture_check_native(r, &image, 2);
    destroy(r, &buffer);
    destroy(r, &image);
    free_all(pages, count);
}

FIXTURE_MAIN_EVERY_VERSION(VULKAN_TEST(native_create_infos_give_ordinary_allocations),
                           VULKAN_TEST(a_linear_image_can_be_read_in_place),
                           VULKAN_TEST(a_stencil_plane_holds_its_bytes),
                           VULKAN_TEST(the_callers_resources_are_bound_to_memory_made_for_them),
                           VULKAN_TEST(a_buffer_is_bound_at_an_offset_in_bare_memory),
                           VULKAN_TEST(bad_create_infos_are_refused), VULKAN_TEST(formats_map_both_ways),
                           VULKAN_TEST(sparse_resources_live_in_pages))
