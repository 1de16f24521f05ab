/* What VMA's calls made, in streams and shared memory, on the real device. The allocator has only VMA's own create info
 * to go by. */
#include "stream/support/ends.h"

#include "fixture.h"

#include <crossheap/vma_handles.h>

enum {
    SIDE = 64,
    BYTES = SIDE * SIDE * 4
};

typedef struct program {
    VmaAllocator vma;
    xh_queue *queue;
    xh_uploader *uploader;
    uint8_t pixels[BYTES];
} program;

static void open_program(fixture *r, program *p)
{
    fixture_need_gpu_results(r);
    const vulkan_device *device = r->vulkan;
    const VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = vkGetInstanceProcAddr};
    const VmaAllocatorCreateInfo info = {.physicalDevice = device->physical_device,
                                         .device = device->device,
                                         .instance = device->instance,
                                         .pVulkanFunctions = &functions,
                                         .vulkanApiVersion = device->api_version};
    assert_vk(vmaCreateAllocator(&info, &p->vma));
    const xh_vk_queue_desc queue = {device->graphics.queue, device->graphics.family};
    assert_ok(xh_vk_create_queue(xh_vma_allocator(p->vma), &queue, &p->queue));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){p->queue}, &p->uploader));
    for (size_t i = 0; i < BYTES; i++)
        p->pixels[i] = (uint8_t)(i % 251);
}

static void close_program(const program *p)
{
    xh_destroy_uploader(p->uploader);
    xh_destroy_queue(p->queue);
    vmaDestroyAllocator(p->vma);
    assert_int_equal(noted.reports + noted.assertions, 0);
}

static void send_and_destroy_an_image(const program *p, xh_sender *sender)
{
    const VkImageCreateInfo info = image_info(SIDE, VK_IMAGE_USAGE_SAMPLED_BIT | COPIES);
    VkImage image = VK_NULL_HANDLE;
    VmaAllocation allocation = NULL;
    assert_vk(vmaCreateImage(p->vma, &info, ALLOCATION(.usage = VMA_MEMORY_USAGE_GPU_ONLY), &image, &allocation, NULL));
    assert_ok(xh_upload_texture(p->uploader, xh_vma_allocation(allocation), NULL, p->pixels, BYTES));
    assert_ok(xh_send_copy(sender, &(xh_stream_frame){{xh_vma_allocation(allocation)}, {XH_STATE_READ}}));
    vmaDestroyImage(p->vma, image, allocation);
}

static void an_image_is_uploaded_and_streamed_on_each_route(fixture *r)
{
    program p;
    open_program(r, &p);
    stream_end other = open_end(r);
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        const stream_name name = new_name();
        xh_sender *sender = NULL;
        assert_ok(xh_open_sender(p.queue, &(xh_sender_desc){name.text, .no_sharing = no_sharing}, &sender));
        xh_receiver *receiver = open_receiver(&other, (xh_receiver_desc){name.text});
        assert_ok(xh_wait_receivers(sender, 1, PATIENCE));
        send_and_destroy_an_image(&p, sender);
        xh_stream_frame frame;
        uint8_t received[BYTES];
        assert_ok(xh_begin_receive(receiver, PATIENCE, &frame));
        expect_state(r, XH_STATE_READ);
        fixture_read_texture(r, frame.textures[0], (fixture_subresource){0}, received);
        assert_memory_equal(received, p.pixels, BYTES);
        assert_ok(xh_end_receive(receiver, &frame));
        xh_close_receiver(receiver);
        xh_close_sender(sender);
    }
    close_end(&other);
    close_program(&p);
}

static void a_buffer_is_copied_to_shared_memory(fixture *r)
{
    skip_unless((r->vulkan->features & VULKAN_EXTERNAL_MEMORY) && has_shared_handles(), "the device shares no memory");
    program p;
    open_program(r, &p);
    side other = open_side(r);
    xh_allocator *allocator = xh_vma_allocator(p.vma);
    xh_allocation *shared = NULL;
    xh_allocation *view = NULL;
    xh_fence *fence = NULL;
    assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){BYTES}, &(xh_allocation_desc){.shared = true}, &shared));
    assert_ok(xh_share(shared, r->allocator, &view));
    assert_ok(xh_create_fence_pair(allocator, r->allocator, NULL, &fence, &other.fence));

    const VkBufferCreateInfo info = buffer_info(BYTES, COPIES);
    vma_buffer made;
    assert_vk(vmaCreateBuffer(p.vma, &info, ALLOCATION(VMA_ALLOCATION_CREATE_MAPPED_BIT, VMA_MEMORY_USAGE_CPU_ONLY),
                              &made.buffer, &made.allocation, &made.info));
    memcpy(made.info.pMappedData, p.pixels, BYTES);
    assert_ok(xh_copy_buffer(p.uploader, shared, NULL, xh_vma_allocation(made.allocation), NULL, BYTES));
    vmaDestroyBuffer(p.vma, made.buffer, made.allocation);
    assert_ok(xh_release(p.queue, &(xh_handover_desc){&(xh_handover_item){shared, XH_STATE_COMMON}, 1, fence, 1}));
    acquire_into(&other, view, XH_STATE_COMMON, 1);
    uint8_t received[BYTES];
    fixture_read_buffer(r, view, 0, received, BYTES);
    assert_memory_equal(received, p.pixels, BYTES);

    close_side(&other);
    xh_free(view);
    xh_free(shared);
    xh_destroy_fence(fence);
    close_program(&p);
}

STREAM_MAIN(VULKAN_TEST(an_image_is_uploaded_and_streamed_on_each_route),
            VULKAN_TEST(a_buffer_is_copied_to_shared_memory))
