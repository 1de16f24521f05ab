/* Create flags that change what a resource needs of its memory. */
#include "sim/vulkan.h"
#include "support/test.h"

static const VkImageCreateInfo picture = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                          .imageType = VK_IMAGE_TYPE_2D,
                                          .format = VK_FORMAT_R8_UNORM,
                                          .extent = {64, 64, 1},
                                          .mipLevels = 1,
                                          .arrayLayers = 1,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .usage = VK_IMAGE_USAGE_SAMPLED_BIT};

static void capture_and_replay_is_refused(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_ADDRESS;
    sim_vk *gpu = sim_vk_create(&config);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    xh_allocation *none = NULL;
    xh_requirements requirements;
    const VkBufferCreateFlags flags[] = {VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT,
                                         VK_BUFFER_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, NULL, flags[i], 256,
                                           VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
        assert_fails(xh_vk_create_buffer(allocator, &buffer, NULL, &none), XH_ERROR_UNSUPPORTED, "CAPTURE_REPLAY");
        assert_fails(xh_vk_get_buffer_requirements(allocator, &buffer, &requirements), XH_ERROR_UNSUPPORTED,
                     "CAPTURE_REPLAY");
    }
    VkImageCreateInfo image = picture;
    image.flags = VK_IMAGE_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT;
    assert_fails(xh_vk_create_image(allocator, &image, NULL, &none), XH_ERROR_UNSUPPORTED, "CAPTURE_REPLAY");
    sim_vk_close(gpu, allocator);
}

/* As for a disjoint 4:2:0 image, whose second plane is half the size of the first. */
static VKAPI_ATTR void VKAPI_CALL answer_by_plane(VkDevice device, const VkImageMemoryRequirementsInfo2 *info,
                                                  VkMemoryRequirements2 *answer)
{
    const VkImagePlaneMemoryRequirementsInfo *which =
        sim_vk_find(info->pNext, VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO);
    assert_non_null(which);
    SIM_VK_BUILTIN(GetImageMemoryRequirements2)(device, info, answer);
    answer->memoryRequirements.size /= which->planeAspect == VK_IMAGE_ASPECT_PLANE_1_BIT ? 2 : 1;
}

static void a_disjoint_image_gets_memory_for_each_plane(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    sim_vk_override(gpu, "vkGetImageMemoryRequirements2", (PFN_vkVoidFunction)answer_by_plane);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    VkImage image = VK_NULL_HANDLE;
    assert_int_equal(SIM_VK_CALL(gpu, CreateImage)(gpu->device, &picture, NULL, &image), VK_SUCCESS);
    xh_allocation *luma = NULL, *chroma = NULL, *none = NULL;
    const xh_allocation_desc alone = {.placement = XH_PLACEMENT_DEDICATED};
    assert_ok(xh_vk_allocate_for_plane(allocator, image, VK_IMAGE_ASPECT_PLANE_0_BIT, NULL, &luma));
    assert_ok(xh_vk_allocate_for_plane(allocator, image, VK_IMAGE_ASPECT_PLANE_1_BIT, &alone, &chroma));
    assert_int_equal(xh_get_info(luma).size, 64 * 64);
    assert_int_equal(xh_get_info(chroma).size, 64 * 32);
    assert_false(sim_vk_inspect(gpu, xh_vk_memory(chroma)).dedicated);
    assert_fails(xh_vk_allocate_for_plane(allocator, image, VK_IMAGE_ASPECT_COLOR_BIT, NULL, &none),
                 XH_ERROR_INVALID_ARGUMENT, "plane");
    SIM_VK_CALL(gpu, DestroyImage)(gpu->device, image, NULL);
    xh_free(luma), xh_free(chroma);
    sim_vk_close(gpu, allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capture_and_replay_is_refused),
        cmocka_unit_test(a_disjoint_image_gets_memory_for_each_plane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
