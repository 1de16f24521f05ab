/* dma-buf pictures between two simulated GPUs, with linear, tiled and compressed modifiers. */
#include "support/linear_pictures.h"
#include "support/simulated.h"

#include <unistd.h>

#define UNKNOWN_MODIFIER UINT64_C(0x0100000000000009)
#define SIZE PICTURE_WIDTH, PICTURE_HEIGHT

static void cross_with(const picture_shape *shape, const uint64_t *modifiers, uint32_t count, uint64_t expected)
{
    const picture_gpu from = open_picture_gpu(SIM_NV_BAR, 0), to = open_picture_gpu(SIM_INTEL_IGPU, 0);
    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_dma_buf(from.allocator, &(xh_dma_buf_desc){SIZE, shape->fourcc, 0, modifiers, count}, NULL,
                                &texture));
    upload_picture(from.queue, texture, shape, 1);
    assert_ok(xh_release(from.queue, IMPLICITLY(texture)));
    xh_dma_buf picture;
    assert_ok(xh_export_dma_buf(texture, &picture));
    assert_true(picture.modifier == expected && picture.fourcc == shape->fourcc);
    assert_int_equal(picture.plane_count, shape->plane_count + (expected == SIM_VK_COMPRESSED));
    assert_false(is_inherited(picture.planes[0].fd));
    if (expected == XH_MODIFIER_LINEAR)
        check_with_mmap(shape, &picture, 1);

    assert_ok(xh_import_dma_buf(to.allocator, &picture, 0, NULL, &view));
    xh_close_dma_buf(&picture);
    assert_int_equal(xh_get_texture_desc(view).format, shape->format);
    assert_ok(xh_acquire(to.queue, IMPLICITLY(view)));
    check_picture(to.queue, view, shape, 1);
    upload_picture(to.queue, view, shape, 2);
    assert_ok(xh_release(to.queue, IMPLICITLY(view)));
    assert_ok(xh_acquire(from.queue, IMPLICITLY(texture)));
    check_picture(from.queue, texture, shape, 2);
    assert_true(from.sim->outside_family == VK_QUEUE_FAMILY_FOREIGN_EXT &&
                to.sim->outside_family == VK_QUEUE_FAMILY_FOREIGN_EXT);
    xh_free(texture), xh_free(view);
    close_picture_gpu(&to), close_picture_gpu(&from);
}

static void crosses_with_the_best_modifier_that_the_consumer_accepts(void **state)
{
    const uint64_t modifiers[] = {UNKNOWN_MODIFIER, XH_MODIFIER_LINEAR, SIM_VK_TILED, SIM_VK_COMPRESSED};
    cross_with(*state, NULL, 0, XH_MODIFIER_LINEAR);
    cross_with(*state, modifiers, 2, XH_MODIFIER_LINEAR);
    cross_with(*state, modifiers, 3, SIM_VK_TILED);
    cross_with(*state, modifiers, 4, *state == &rgba8 ? SIM_VK_COMPRESSED : SIM_VK_TILED);
}

static void a_tiled_picture_travels_in_a_record(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu from = open_picture_gpu(SIM_AMD_APU, 0), to = open_picture_gpu(SIM_INTEL_ARC, 0);
    const xh_dma_buf_desc desc = {SIZE, shape->fourcc, XH_TEXTURE_SAMPLED | XH_TEXTURE_CASTABLE,
                                  &(uint64_t){SIM_VK_TILED}, 1};
    xh_allocation *texture = NULL, *views[2];
    assert_ok(xh_create_dma_buf(from.allocator, &desc, NULL, &texture));
    upload_picture(from.queue, texture, shape, 3);
    assert_ok(xh_release(from.queue, IMPLICITLY(texture)));
    xh_share_record record, decoded;
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    assert_ok(xh_export(texture, &record));
    assert_ok(xh_encode_record(&record, bytes, &size));
    assert_ok(xh_decode_record(bytes, size, record.handle, &decoded));
    assert_ok(xh_import(to.allocator, &decoded, NULL, &views[0]));
    assert_ok(xh_share(texture, to.allocator, &views[1]));
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        assert_ok(xh_acquire(to.queue, IMPLICITLY(views[i])));
        check_picture(to.queue, views[i], shape, 3);
        xh_free(views[i]);
    }
    decoded.dma_buf.fourcc = XH_FOURCC('R', '8', ' ', ' ');
    assert_fails(xh_import(to.allocator, &decoded, NULL, &views[0]), XH_ERROR_INVALID_RECORD, "fourcc");
    xh_close_record(&record);
    xh_free(texture);
    close_picture_gpu(&to), close_picture_gpu(&from);
}

static void refuse_transfers(const picture_gpu *gpu, xh_allocation *released, const picture_shape *shape)
{
    uint8_t packed[MOST_PICTURE_BYTES] = {0};
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){gpu->queue}, &uploader));
    assert_fails(xh_read_back_texture(uploader, released, NULL, packed, packed_size(shape)), XH_ERROR_IN_USE,
                 "call xh_acquire");
    assert_fails(xh_upload_texture(uploader, released, NULL, packed, packed_size(shape)), XH_ERROR_IN_USE,
                 "call xh_acquire");
    xh_destroy_uploader(uploader);
}

static void comes_in_with_a_foreign_layout(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    for (uint32_t buffers = 1; buffers <= shape->plane_count; buffers++) {
        xh_dma_buf picture = produce_picture(make_simulated_dma_buf, shape, 4, buffers > 1);
        xh_allocation *texture = NULL;
        const uint64_t memories = gpu.sim->driver.live_memories;
        assert_ok(xh_import_dma_buf(gpu.allocator, &picture, 0, &(xh_allocation_desc){.name = "camera"}, &texture));
        assert_int_equal(gpu.sim->driver.live_memories - memories, buffers);
        assert_fails(xh_release(gpu.queue, IMPLICITLY(texture)), XH_ERROR_IN_USE, "\"camera\" is released already");
        refuse_transfers(&gpu, texture, shape);
        assert_ok(xh_acquire(gpu.queue, IMPLICITLY(texture)));
        check_picture(gpu.queue, texture, shape, 4);
        upload_picture(gpu.queue, texture, shape, 5);
        assert_ok(xh_release(gpu.queue, IMPLICITLY(texture)));
        xh_dma_buf none;
        assert_fails(xh_export_dma_buf(texture, &none), XH_ERROR_NOT_SHARED, "imported");
        xh_free(texture);
        check_with_mmap(shape, &picture, 5);
        xh_close_dma_buf(&picture);
    }
    close_picture_gpu(&gpu);
}

static void three_planes_may_share_two_buffers(void **state)
{
    (void)state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    static const uint8_t luma[4096] = {10}, chroma[8192] = {20, [4096] = 30};
    const int first = make_simulated_dma_buf(luma, sizeof luma), second = make_simulated_dma_buf(chroma, sizeof chroma);
    xh_dma_buf picture = {64,
                          64,
                          XH_FOURCC('Y', 'U', '1', '2'),
                          3,
                          XH_MODIFIER_LINEAR,
                          {{first, 0, 64}, {second, 0, 64}, {second, 4096, 64}}};
    xh_allocation *texture = NULL;
    assert_ok(xh_import_dma_buf(gpu.allocator, &picture, 0, NULL, &texture));
    xh_close_dma_buf(&picture);
    for (uint32_t i = 0; i < 3; i++) {
        const VkImageSubresource plane = {(VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << i};
        assert_int_equal(*sim_vk_image_bytes(gpu.sim, xh_vk_image(texture), plane), 10 * (i + 1));
    }
    xh_free(texture);
    close_picture_gpu(&gpu);
}

static void refuse(const picture_gpu *gpu, const xh_dma_buf *picture, xh_result result, const char *text)
{
    const uint32_t handles = count_open_handles();
    xh_allocation *texture = NULL;
    assert_fails(xh_import_dma_buf(gpu->allocator, picture, 0, NULL, &texture), result, text);
    assert_null(texture);
    assert_int_equal(count_open_handles(), handles);
    assert_int_equal(gpu->sim->driver.live_memories, 0);
}

static void a_wrong_picture_is_refused_and_leaks_nothing(void **state)
{
    (void)state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    for (int separates = 0; separates < 2; separates++) {
        xh_dma_buf good = produce_picture(make_simulated_dma_buf, &nv12, 6, separates), bad;
        const uint32_t size = (uint32_t)lseek(good.planes[1].fd, 0, SEEK_END);
        bad = good, bad.fourcc = XH_FOURCC('N', 'O', 'P', 'E');
        refuse(&gpu, &bad, XH_ERROR_UNSUPPORTED_FORMAT, "fourcc");
        bad = good, bad.modifier = UNKNOWN_MODIFIER;
        refuse(&gpu, &bad, XH_ERROR_UNSUPPORTED_FORMAT, "lacks modifier");
        bad = good, bad.modifier = XH_MODIFIER_INVALID;
        refuse(&gpu, &bad, XH_ERROR_UNSUPPORTED_FORMAT, "DRM_FORMAT_MOD_INVALID");
        bad = good, bad.modifier = SIM_VK_TILED;
        refuse(&gpu, &bad, XH_ERROR_UNSUPPORTED_FORMAT, separates ? "in one buffer" : "offsets and pitches");
        for (bad = good, bad.plane_count = 0; bad.plane_count < 7; bad.plane_count += bad.plane_count == 1 ? 4 : 1)
            refuse(&gpu, &bad, XH_ERROR_INVALID_RECORD, "plane_count");
        bad = good, bad.width++;
        refuse(&gpu, &bad, XH_ERROR_INVALID_ARGUMENT, "width");
        bad = good, bad.height = 0;
        refuse(&gpu, &bad, XH_ERROR_INVALID_ARGUMENT, "height");
        bad = good, bad.planes[1].pitch = 64;
        refuse(&gpu, &bad, XH_ERROR_INVALID_RECORD, "pitch of the dma-buf's plane 1");
        bad = good, bad.planes[1].pitch = UINT32_MAX;
        refuse(&gpu, &bad, XH_ERROR_INVALID_RECORD, "pitch of the dma-buf's plane 1");
        bad = good, bad.planes[0].pitch += 4;
        refuse(&gpu, &bad, XH_ERROR_UNSUPPORTED_FORMAT, "offsets and pitches");
        bad = good, bad.planes[1].offset = UINT32_MAX - 63;
        refuse(&gpu, &bad, XH_ERROR_OUT_OF_RANGE, "plane 1");
        bad = good, bad.planes[1].offset = size - 29 * 640 - 64;
        refuse(&gpu, &bad, XH_ERROR_OUT_OF_RANGE, "plane 1");
        /* Its last row fits, but this driver also needs that row's padding. */
        bad = good, bad.planes[1].offset = size - 29 * 640 - 128;
        refuse(&gpu, &bad, XH_ERROR_OUT_OF_RANGE, "bytes");
        bad = good, bad.planes[1].fd = 400;
        refuse(&gpu, &bad, XH_ERROR_INVALID_HANDLE, "planes[1].fd");
        bad = good, bad.planes[1].fd = (int)open_other_handle();
        refuse(&gpu, &bad, XH_ERROR_INVALID_HANDLE, "no dma-buf");
        close(bad.planes[1].fd);
        gpu.sim->config.handle_memory_types = 0;
        refuse(&gpu, &good, XH_ERROR_NO_SUITABLE_MEMORY, "memory types");
        gpu.sim->config.handle_memory_types = UINT32_MAX;
        check_with_mmap(&nv12, &good, 6);
        xh_close_dma_buf(&good);
    }
    refuse(&gpu, NULL, XH_ERROR_INVALID_ARGUMENT, "picture");
    close_picture_gpu(&gpu);
}

static void does_not_come_in_at_offsets_that_the_driver_ignores(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    gpu.sim->config.ignores_plane_offsets = true;
    for (uint32_t buffers = 1; buffers <= shape->plane_count; buffers++) {
        xh_dma_buf picture = produce_picture(make_simulated_dma_buf, shape, 7, buffers > 1);
        refuse(&gpu, &picture, XH_ERROR_UNSUPPORTED_FORMAT, "the driver would use 0 and 576");
        picture.planes[0].offset = 0;
        if (shape->plane_count > 1)
            refuse(&gpu, &picture, XH_ERROR_UNSUPPORTED_FORMAT, "plane 1 has offset 54784");
        xh_close_dma_buf(&picture);
    }
    close_picture_gpu(&gpu);
}

static void goes_out_with_the_offsets_that_the_driver_uses(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    gpu.sim->config.ignores_plane_offsets = true;
    xh_allocation *texture = NULL, *view = NULL;
    xh_dma_buf picture;
    assert_ok(xh_create_dma_buf(gpu.allocator, &(xh_dma_buf_desc){SIZE, shape->fourcc}, NULL, &texture));
    upload_picture(gpu.queue, texture, shape, 8);
    assert_ok(xh_release(gpu.queue, IMPLICITLY(texture)));
    assert_ok(xh_export_dma_buf(texture, &picture));
    check_with_mmap(shape, &picture, 8);
    assert_ok(xh_import_dma_buf(gpu.allocator, &picture, 0, NULL, &view));
    xh_close_dma_buf(&picture);
    xh_free(view), xh_free(texture);
    close_picture_gpu(&gpu);
}

static VKAPI_ATTR void VKAPI_CALL hide_offset(VkDevice device, VkImage image, const VkImageSubresource *plane,
                                              VkSubresourceLayout *layout)
{
    SIM_VK_BUILTIN(GetImageSubresourceLayout)(device, image, plane, layout);
    layout->offset = 0;
}

static VKAPI_ATTR void VKAPI_CALL describe_first_plane(VkDevice device, VkImage image, const VkImageSubresource *plane,
                                                       VkSubresourceLayout *layout)
{
    (void)plane;
    const VkImageSubresource first = {VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT};
    SIM_VK_BUILTIN(GetImageSubresourceLayout)(device, image, &first, layout);
}

static picture_gpu open_with_layouts_from(PFN_vkGetImageSubresourceLayout answer)
{
    picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    sim_vk_override(gpu.sim, "vkGetImageSubresourceLayout", (PFN_vkVoidFunction)answer);
    return gpu;
}

static void does_not_go_out_if_the_driver_hides_its_offsets(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu gpu = open_with_layouts_from(hide_offset);
    const uint64_t modifiers[] = {XH_MODIFIER_LINEAR, SIM_VK_TILED};
    xh_dma_buf_desc desc = {SIZE, shape->fourcc, .modifiers = modifiers};
    xh_allocation *texture = NULL;
    for (desc.modifier_count = 1; desc.modifier_count <= COUNT_OF(modifiers); desc.modifier_count++)
        assert_fails(xh_create_dma_buf(gpu.allocator, &desc, NULL, &texture), XH_ERROR_UNSUPPORTED_FORMAT, "plane 1");
    close_picture_gpu(&gpu);
}

static void crosses_in_one_buffer_if_the_driver_describes_only_the_first_plane(void **state)
{
    const picture_shape *shape = *state;
    const picture_gpu gpu = open_with_layouts_from(describe_first_plane);
    xh_dma_buf picture = produce_picture(make_simulated_dma_buf, shape, 9, true);
    refuse(&gpu, &picture, XH_ERROR_UNSUPPORTED_FORMAT, "plane 1 has offset");
    xh_close_dma_buf(&picture);

    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_dma_buf(gpu.allocator, &(xh_dma_buf_desc){SIZE, shape->fourcc}, NULL, &texture));
    upload_picture(gpu.queue, texture, shape, 9);
    assert_ok(xh_release(gpu.queue, IMPLICITLY(texture)));
    assert_ok(xh_export_dma_buf(texture, &picture));
    check_with_mmap(shape, &picture, 9);
    assert_ok(xh_import_dma_buf(gpu.allocator, &picture, 0, NULL, &view));
    xh_close_dma_buf(&picture);
    xh_free(view), xh_free(texture);
    close_picture_gpu(&gpu);
}

static void a_creation_keeps_to_what_the_driver_allows(void **state)
{
    (void)state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    const uint64_t modifiers[] = {SIM_VK_COMPRESSED, SIM_VK_TILED};
    xh_dma_buf_desc desc = {SIZE, rgba8.fourcc, XH_TEXTURE_STORAGE, modifiers, 0};
    xh_allocation *texture = NULL;
    xh_dma_buf picture;
    for (; desc.modifier_count < 2; desc.modifier_count++)
        assert_fails(xh_create_dma_buf(gpu.allocator, &desc, NULL, &texture), XH_ERROR_UNSUPPORTED_FORMAT, "modifiers");
    assert_ok(xh_create_dma_buf(gpu.allocator, &desc, NULL, &texture));
    assert_ok(xh_export_dma_buf(texture, &picture));
    assert_true(picture.modifier == SIM_VK_TILED);
    xh_close_dma_buf(&picture), xh_close_dma_buf(&picture), xh_free(texture);

    /* A linear pitch suits other GPUs too, unless the driver insists on its own. */
    for (uint32_t own = 64; own <= 2048; own *= 32) {
        gpu.sim->config.linear_pitch_alignment = own;
        assert_ok(xh_create_dma_buf(gpu.allocator, &(xh_dma_buf_desc){SIZE, nv12.fourcc}, NULL, &texture));
        assert_ok(xh_export_dma_buf(texture, &picture));
        assert_int_equal(picture.planes[1].pitch, own == 64 ? 256 : own);
        xh_close_dma_buf(&picture), xh_free(texture);
    }
    const xh_texture_desc plain = texture_of(&rgba8);
    assert_ok(xh_create_texture(gpu.allocator, &plain, &(xh_allocation_desc){.shared = true}, &texture));
    assert_fails(xh_export_dma_buf(texture, &picture), XH_ERROR_NOT_SHARED, "xh_create_dma_buf");
    assert_int_equal(picture.plane_count, 0);
    xh_free(texture);
    close_picture_gpu(&gpu);
}

/* Gives the entry, or one of zeros. */
static xh_dma_buf_format find(const picture_gpu *gpu, xh_texture_usage usage, uint32_t fourcc, uint64_t modifier)
{
    xh_dma_buf_format formats[80];
    uint32_t count = 0;
    assert_ok(xh_list_dma_buf_formats(gpu->allocator, usage, formats, COUNT_OF(formats), &count));
    assert_in_range(count, 1, COUNT_OF(formats));
    while (count-- > 0) {
        if (formats[count].fourcc == fourcc && formats[count].modifier == modifier)
            return formats[count];
    }
    return (xh_dma_buf_format){0};
}

static void the_list_follows_the_driver_and_the_usage(void **state)
{
    (void)state;
    const picture_gpu gpu = open_picture_gpu(SIM_NV_BAR, 0);
    xh_dma_buf_format it = find(&gpu, 0, rgba8.fourcc, SIM_VK_COMPRESSED);
    assert_true(it.plane_count == 2 && it.format == rgba8.format && it.can_import && it.can_export);
    assert_false(it.can_separate_planes || find(&gpu, 0, nv12.fourcc, SIM_VK_TILED).can_separate_planes);
    assert_true(find(&gpu, 0, p010.fourcc, XH_MODIFIER_LINEAR).can_separate_planes);
    assert_int_equal(find(&gpu, XH_TEXTURE_STORAGE, rgba8.fourcc, SIM_VK_COMPRESSED).fourcc, 0);
    assert_int_equal(find(&gpu, XH_TEXTURE_RENDER_TARGET, nv12.fourcc, XH_MODIFIER_LINEAR).fourcc, 0);
    gpu.sim->config.external_features = VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    it = find(&gpu, 0, nv12.fourcc, SIM_VK_TILED);
    assert_true(it.can_import && !it.can_export);

    xh_dma_buf_format two[2] = {{0}};
    uint32_t all = 0, count = 0;
    assert_ok(xh_list_dma_buf_formats(gpu.allocator, 0, NULL, 0, &all));
    assert_ok(xh_list_dma_buf_formats(gpu.allocator, 0, two, 1, &count));
    assert_true(count == all && two[0].fourcc != 0 && two[1].fourcc == 0);
    assert_fails(xh_list_dma_buf_formats(gpu.allocator, 0, NULL, 1, &count), XH_ERROR_INVALID_ARGUMENT, "formats");
    close_picture_gpu(&gpu);
}

static void a_missing_extension_is_named(void **state)
{
    (void)state;
    for (int has_dma_buf = 0; has_dma_buf < 2; has_dma_buf++) {
        const twins t = open_twins(SIM_VK_MEMORY_FD | (has_dma_buf ? SIM_VK_DMA_BUF : 0));
        xh_allocation *texture = NULL;
        assert_fails(xh_create_dma_buf(t.from, &(xh_dma_buf_desc){SIZE, rgba8.fourcc}, NULL, &texture),
                     XH_ERROR_UNSUPPORTED, has_dma_buf ? "drm_format_modifier" : "external_memory_dma_buf");
        close_twins(&t);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ALL(crosses_with_the_best_modifier_that_the_consumer_accepts),
        WITH_ALL(a_tiled_picture_travels_in_a_record),
        WITH_ALL(comes_in_with_a_foreign_layout),
        cmocka_unit_test(three_planes_may_share_two_buffers),
        cmocka_unit_test(a_wrong_picture_is_refused_and_leaks_nothing),
        WITH_ALL(does_not_come_in_at_offsets_that_the_driver_ignores),
        WITH_VIDEO(goes_out_with_the_offsets_that_the_driver_uses),
        WITH_VIDEO(does_not_go_out_if_the_driver_hides_its_offsets),
        WITH_VIDEO(crosses_in_one_buffer_if_the_driver_describes_only_the_first_plane),
        cmocka_unit_test(a_creation_keeps_to_what_the_driver_allows),
        cmocka_unit_test(the_list_follows_the_driver_and_the_usage),
        cmocka_unit_test(a_missing_extension_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
