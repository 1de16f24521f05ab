/* Wrapped resources that crossheap could not have made: a swapchain's images, and sparse ones. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define assert_vk(call) assert_int_equal((call), VK_SUCCESS)
#define MAX_IMAGES 8
#define COPIES (VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)

static VkSwapchainCreateInfoKHR describe_swapchain(const vulkan_device *d)
{
    VkSwapchainCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                     .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                     .imageExtent = {64, 48},
                                     .imageArrayLayers = 1,
                                     .imageUsage = COPIES | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                     .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                     .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                     .presentMode = VK_PRESENT_MODE_FIFO_KHR};
    const VkHeadlessSurfaceCreateInfoEXT surface = {VK_STRUCTURE_TYPE_HEADLESS_SURFACE_CREATE_INFO_EXT};
    VkSurfaceCapabilitiesKHR limits;
    assert_vk(vkCreateHeadlessSurfaceEXT(d->instance, &surface, NULL, &info.surface));
    assert_vk(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(d->physical_device, info.surface, &limits));
    info.minImageCount = limits.minImageCount + 1;
    return info;
}

/* Each frame is written in one submit, captured in the next as it is about to be shown, and presented. */
static void a_swapchains_images_are_filled_captured_and_presented(fixture *first)
{
    (void)first;
    fixture *r = fixture_open(
        (fixture_options){.api = XH_API_VULKAN, .second_adapter = true, .with = VULKAN_HEADLESS_SWAPCHAIN});
    const vulkan_device *d = r->vulkan;
    upload_fixture port = upload_fixture_open(r, (upload_fixture_options){0});
    const VkSwapchainCreateInfoKHR info = describe_swapchain(d);
    VkSwapchainKHR swapchain = VK_NULL_HANDLE;
    VkFence acquired = VK_NULL_HANDLE;
    VkImage images[MAX_IMAGES];
    xh_allocation *wrapped[MAX_IMAGES] = {0};
    uint32_t count = 0;
    assert_vk(d->vk.vkCreateSwapchainKHR(d->device, &info, NULL, &swapchain));
    assert_vk(
        d->vk.vkCreateFence(d->device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &acquired));
    assert_vk(d->vk.vkGetSwapchainImagesKHR(d->device, swapchain, &count, NULL));
    assert_in_range(count, 1, MAX_IMAGES);
    assert_vk(d->vk.vkGetSwapchainImagesKHR(d->device, swapchain, &count, images));
    for (uint32_t i = 0; i < count; i++)
        assert_ok(xh_vk_wrap_swapchain_image(r->allocator, images[i], &info, "back buffer", &wrapped[i]));

    for (uint32_t frame = 0; frame < 6; frame++) {
        uint32_t index = 0;
        assert_vk(d->vk.vkAcquireNextImageKHR(d->device, swapchain, UINT64_MAX, VK_NULL_HANDLE, acquired, &index));
        assert_vk(d->vk.vkWaitForFences(d->device, 1, &acquired, VK_TRUE, UINT64_MAX));
        assert_vk(d->vk.vkResetFences(d->device, 1, &acquired));
        model m = model_of(wrapped[index], frame);
        uint8_t *captured = checked_calloc(1, m.size);
        assert_ok(model_upload(port.uploader, &m, XH_STATE_UNDEFINED, XH_STATE_PRESENT));
        assert_ok(xh_submit_uploads(port.uploader, NULL));
        assert_ok(xh_read_back_texture(port.uploader, m.allocation, &(xh_texture_transfer){.before = XH_STATE_PRESENT},
                                       captured, m.size));
        finish_uploads(port.uploader);
        assert_same_bytes(captured, m.bytes, m.size);
        const VkPresentInfoKHR present = {VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, .swapchainCount = 1,
                                          .pSwapchains = &swapchain, .pImageIndices = &index};
        assert_vk(d->vk.vkQueuePresentKHR(d->graphics.queue, &present));
        free(captured);
        free(m.bytes);
    }

    xh_allocation *plain = fixture_texture(r, &(xh_texture_desc){1, 1, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
    assert_fails(xh_upload_texture(port.uploader, plain, &(xh_texture_transfer){.after = XH_STATE_PRESENT}, "RGBA", 4),
                 XH_ERROR_INVALID_ARGUMENT, "PRESENT");
    xh_free(plain);
    for (uint32_t i = 0; i < count; i++)
        xh_free(wrapped[i]);
    fixture_wait(r);
    d->vk.vkDestroyFence(d->device, acquired, NULL);
    d->vk.vkDestroySwapchainKHR(d->device, swapchain, NULL);
    vkDestroySurfaceKHR(d->instance, info.surface, NULL);
    upload_fixture_close(&port);
    fixture_close(r);
}

static VkSparseMemoryBind bind_to(fixture *r, const VkMemoryRequirements *needs, xh_allocation **memory)
{
    const xh_requirements requirements = {needs->size, needs->alignment, needs->memoryTypeBits};
    assert_ok(xh_allocate_pages(r->allocator, &requirements, NULL, 1, memory));
    return (VkSparseMemoryBind){
        .size = needs->size, .memory = xh_vk_memory(*memory), .memoryOffset = xh_get_info(*memory).offset};
}

static void sparse_resources_are_filled_and_read(fixture *r)
{
    skip_unless(r->vulkan->features & VULKAN_SPARSE, "the device has no sparse binding");
    const vulkan_device *d = r->vulkan;
    const VkBufferCreateInfo buffer_info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                            .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT, .size = 256 * KIB,
                                            .usage = COPIES};
    const VkImageCreateInfo image_info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                          .flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT,
                                          .imageType = VK_IMAGE_TYPE_2D,
                                          .format = VK_FORMAT_R8G8B8A8_UNORM,
                                          .extent = {256, 256, 1},
                                          .mipLevels = 1,
                                          .arrayLayers = 1,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .usage = COPIES};
    VkBuffer buffer = VK_NULL_HANDLE;
    VkImage image = VK_NULL_HANDLE;
    VkMemoryRequirements needs[2];
    xh_allocation *memory[2];
    xh_allocation *wrapped[2];
    assert_vk(d->vk.vkCreateBuffer(d->device, &buffer_info, NULL, &buffer));
    assert_vk(d->vk.vkCreateImage(d->device, &image_info, NULL, &image));
    d->vk.vkGetBufferMemoryRequirements(d->device, buffer, &needs[0]);
    d->vk.vkGetImageMemoryRequirements(d->device, image, &needs[1]);
    const VkSparseMemoryBind binds[] = {bind_to(r, &needs[0], &memory[0]), bind_to(r, &needs[1], &memory[1])};
    const VkBindSparseInfo binding = {.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                                      .bufferBindCount = 1,
                                      .pBufferBinds = &(VkSparseBufferMemoryBindInfo){buffer, 1, &binds[0]},
                                      .imageOpaqueBindCount = 1,
                                      .pImageOpaqueBinds = &(VkSparseImageOpaqueMemoryBindInfo){image, 1, &binds[1]}};
    assert_vk(d->vk.vkQueueBindSparse(d->graphics.queue, 1, &binding, VK_NULL_HANDLE));
    fixture_wait(r);
    assert_ok(xh_vk_wrap_buffer(r->allocator, buffer, &buffer_info, NULL, &wrapped[0]));
    assert_ok(xh_vk_wrap_image(r->allocator, image, &image_info, NULL, &wrapped[1]));
    upload_fixture port = upload_fixture_open(r, (upload_fixture_options){0});
    for (size_t i = 0; i < COUNT_OF(wrapped); i++) {
        model m = model_of(wrapped[i], i);
        assert_ok(model_upload(port.uploader, &m, XH_STATE_UNDEFINED, XH_STATE_AUTO));
        model_check(port.uploader, &m);
        model_free(&m);
    }
    upload_fixture_close(&port);
    d->vk.vkDestroyBuffer(d->device, buffer, NULL);
    d->vk.vkDestroyImage(d->device, image, NULL);
    xh_free(memory[0]);
    xh_free(memory[1]);
}

FIXTURE_MAIN(VULKAN_TEST(a_swapchains_images_are_filled_captured_and_presented),
             VULKAN_TEST(sparse_resources_are_filled_and_read))
