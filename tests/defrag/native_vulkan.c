/* What takes Vulkan's own calls to test: the caller's buffers in bare memory, native extras, samples and stencil. */
#include "support/run.h"

enum {
    BUFFER_SIZE = 64 * 1024
};

static const VkBufferCreateInfo buffer_info = {
    .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
    .size = BUFFER_SIZE,
    .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
};

static VkBuffer bind_new_buffer(const fixture *r, xh_allocation *memory)
{
    VkBuffer buffer = VK_NULL_HANDLE;
    assert_int_equal(r->vulkan->vk.vkCreateBuffer(r->vulkan->device, &buffer_info, NULL, &buffer), VK_SUCCESS);
    assert_ok(xh_vk_bind_buffer(memory, 0, buffer, NULL));
    return buffer;
}

static void bare_memory_moves_with_the_callers_buffer(fixture *r)
{
    allocation_set c = create_memory_set(r->allocator, 8, BUFFER_SIZE, NULL);
    thin_out(&c, 8);
    VkBuffer old = bind_new_buffer(r, c.items[0]);
    fixture_fill_native(r, &(fixture_resource){.buffer = old, .size = BUFFER_SIZE}, 3);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(r->allocator, NULL, &pass);
    VkBuffer fresh = bind_new_buffer(r, pass.moves[0].destination);
    r->vulkan->vk.vkCmdCopyBuffer(fixture_begin_vulkan(r), old, fresh, 1, &(VkBufferCopy){.size = BUFFER_SIZE});
    fixture_submit(r);
    pass.moves[0].refuse = false;
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, old, NULL);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 1);
    assert_int_equal(xh_get_info(c.items[0]).offset, 0);
    fixture_check_native(r, &(fixture_resource){.buffer = fresh, .size = BUFFER_SIZE}, 3);
    r->vulkan->vk.vkDestroyBuffer(r->vulkan->device, fresh, NULL);
    free_set(&c);
}

static void an_image_with_flags_is_remade_from_its_create_info(fixture *r)
{
    VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R8G8B8A8_UNORM,
                              .extent = {64, 64, 1},
                              .mipLevels = 1,
                              .arrayLayers = 1,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    allocation_set c = {checked_calloc(8, sizeof(xh_allocation *)), 8};
    for (size_t i = 0; i < c.count; i++)
        assert_ok(xh_vk_create_image(r->allocator, &info, DESC(.placement = XH_PLACEMENT_SUBALLOCATED), &c.items[i]));
    thin_out(&c, 8);
    xh_queue *queue = open_queue(r);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), tell_state, &(xh_state){XH_STATE_COMMON}).moves,
                     0);
    xh_destroy_queue(queue);

    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(r->allocator, NULL, &pass);
    xh_move *move = &pass.moves[0];
    assert_fails(xh_remake_resource(move), XH_ERROR_UNSUPPORTED, "native");
    assert_fails(xh_vk_remake_buffer(move, &buffer_info), XH_ERROR_CONFLICT, "description");
    assert_fails(xh_vk_remake_image(move, NULL), XH_ERROR_INVALID_ARGUMENT, "info");
    assert_ok(xh_vk_remake_image(move, &info));
    assert_fails(xh_vk_remake_image(move, &info), XH_ERROR_CONFLICT, "move.destination");
    VkImage fresh = xh_vk_image(move->destination);
    fixture_fill(r, move->destination, 9);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    assert_int_equal(xh_end_defrag(defrag).moves, 1);
    assert_true(xh_vk_image(c.items[0]) == fresh);
    fixture_check(r, c.items[0], 9);
    free_set(&c);
}

static const VkImageSubresourceRange colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

static void clear_to(fixture *r, const xh_allocation *texture, float grey)
{
    VkCommandBuffer commands = fixture_begin_vulkan(r);
    const VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .image = xh_vk_image(texture),
                                          .subresourceRange = colour};
    r->vulkan->vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                                       0, NULL, 0, NULL, 1, &barrier);
    r->vulkan->vk.vkCmdClearColorImage(commands, barrier.image, VK_IMAGE_LAYOUT_GENERAL,
                                       &(VkClearColorValue){{grey, grey, grey, grey}}, 1, &colour);
    fixture_submit(r);
}

static void a_multisampled_target_keeps_its_samples(fixture *r)
{
    xh_texture_desc target = {64, 64, .samples = 4, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET};
    allocation_set c = create_texture_set(r->allocator, 4, &target);
    thin_out(&c, 4);
    clear_to(r, c.items[0], 0.2F);
    xh_queue *queue = open_queue(r);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), tell_state, &(xh_state){XH_STATE_COMMON}).moves,
                     1);
    xh_destroy_queue(queue);

    target.samples = 1;
    xh_allocation *resolved = fixture_texture(r, &target, NULL);
    clear_to(r, resolved, 0.0F);
    const VkImageSubresourceLayers layer = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
    const VkImageResolve region = {.srcSubresource = layer, .dstSubresource = layer, .extent = {64, 64, 1}};
    r->vulkan->vk.vkCmdResolveImage(fixture_begin_vulkan(r), xh_vk_image(c.items[0]), VK_IMAGE_LAYOUT_GENERAL,
                                    xh_vk_image(resolved), VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    fixture_submit(r);
    static uint8_t texels[64 * 64 * 4];
    fixture_read_texture(r, resolved, (fixture_subresource){0}, texels);
    assert_int_equal(texels[0], 51);
    assert_same_bytes(texels, texels + 1, sizeof texels - 1);
    xh_free(resolved);
    free_set(&c);
}

static void a_depth_target_keeps_its_stencil(fixture *r)
{
    const xh_texture_desc target = {64, 64, .format = XH_FORMAT_D32_FLOAT_S8_UINT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    allocation_set c = create_texture_set(r->allocator, 4, &target);
    thin_out(&c, 4);
    fill_set(r, &c);
    uint8_t *stencil = random_bytes(2, 4 * KIB);
    fixture_write_texture(r, c.items[0], (fixture_subresource){.stencil = true}, stencil);
    xh_queue *queue = open_queue(r);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), tell_state, &(xh_state){XH_STATE_COMMON}).moves,
                     1);
    xh_destroy_queue(queue);
    uint8_t read[4096];
    fixture_read_texture(r, c.items[0], (fixture_subresource){.stencil = true}, read);
    assert_same_bytes(read, stencil, sizeof read);
    check_set(r, &c);
    free(stencil);
    free_set(&c);
}

/* SwiftShader has the format, which lavapipe 22 lacks. */
static void a_video_frame_keeps_both_planes(fixture *first)
{
    (void)first;
    fixture *r = fixture_open((fixture_options){.api = XH_API_VULKAN, .second_adapter = true});
    allocation_set c = create_texture_set(r->allocator, 4, &(xh_texture_desc){64, 64, .format = XH_FORMAT_NV12});
    thin_out(&c, 4);
    xh_queue *queue = open_queue(r);
    xh_uploader *uploader = NULL;
    xh_ticket ticket;
    uint8_t read[64 * 64 * 3 / 2];
    uint8_t *frame = random_bytes(3, sizeof read);
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &uploader));
    assert_ok(xh_upload_texture(uploader, c.items[0], NULL, frame, sizeof read));
    assert_ok(xh_submit_uploads(uploader, NULL));
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves, 1);
    assert_ok(xh_read_back_texture(uploader, c.items[0], NULL, read, sizeof read));
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_same_bytes(read, frame, sizeof read);
    free(frame);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    free_set(&c);
    fixture_close(r);
}

FIXTURE_MAIN(VULKAN_TEST(a_video_frame_keeps_both_planes), VULKAN_TEST(a_multisampled_target_keeps_its_samples),
             VULKAN_TEST(a_depth_target_keeps_its_stencil), VULKAN_TEST(bare_memory_moves_with_the_callers_buffer),
             VULKAN_TEST(an_image_with_flags_is_remade_from_its_create_info))
