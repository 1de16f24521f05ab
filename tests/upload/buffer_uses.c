/* Slices and frame rings for ray tracing and descriptor buffers. */
#include "upload/support/upload_fixture.h"

static const xh_allocation_desc slice = {.placement = XH_PLACEMENT_SLICE};

static fixture *open_with_every_use(const fixture *r)
{
    const uint32_t with = VULKAN_RAY_TRACING | VULKAN_RAY_PIPELINES | VULKAN_DESCRIPTOR_BUFFERS;
    return fixture_open((fixture_options){.api = r->api, .with = with});
}

/* What the API demands of an address; 0 where the device lacks the use. */
static uint64_t demanded_alignment(const fixture *r, xh_buffer_usage usage)
{
    if (r->api == XH_API_D3D12)
        return usage == XH_BUFFER_BUILD_INPUT    ? 16
               : usage == XH_BUFFER_SCRATCH      ? 256
               : usage == XH_BUFFER_SHADER_TABLE ? 64
                                                 : 0;
#if XH_VULKAN
    const bool is_descriptors = usage == XH_BUFFER_DESCRIPTORS || usage == XH_BUFFER_SAMPLER_DESCRIPTORS;
    const uint32_t for_rays = usage == XH_BUFFER_SHADER_TABLE ? VULKAN_RAY_PIPELINES : VULKAN_RAY_TRACING;
    if ((r->vulkan->features & (is_descriptors ? VULKAN_DESCRIPTOR_BUFFERS : for_rays)) == 0)
        return 0;
    VkPhysicalDeviceDescriptorBufferPropertiesEXT descriptors = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR tables = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR};
    VkPhysicalDeviceAccelerationStructurePropertiesKHR builds = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR};
    void *of_rays = usage == XH_BUFFER_SHADER_TABLE ? (void *)&tables : &builds;
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       is_descriptors ? &descriptors : of_rays};
    vkGetPhysicalDeviceProperties2(r->vulkan->physical_device, &all);
    if (is_descriptors)
        return descriptors.descriptorBufferOffsetAlignment;
    if (usage != XH_BUFFER_BUILD_INPUT)
        return usage == XH_BUFFER_SCRATCH ? builds.minAccelerationStructureScratchOffsetAlignment
                                          : tables.shaderGroupBaseAlignment;
#endif
    return 16;
}

static void check_addresses(fixture *r, xh_queue *queue, xh_buffer_usage usage, uint64_t alignment)
{
    xh_frame_ring *ring = NULL;
    xh_allocation *buffers[40];
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = queue, .usage = usage}, &ring));
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        /* Every second one only moves the next off its alignment. */
        const xh_buffer_usage own = i % 2 == 0 ? XH_BUFFER_INDEX : usage;
        xh_frame_data data;
        buffers[i] = fixture_buffer(r, 1 + 7 * i, own, i % 8 < 6 ? &slice : NULL);
        assert_ok(xh_frame_allocate(ring, 1 + 7 * i, own, &data));
        if (own != usage)
            continue;
        assert_true(xh_gpu_address(buffers[i]) != 0 && data.address != 0);
        assert_int_equal(xh_gpu_address(buffers[i]) % alignment, 0);
        assert_int_equal(data.address % alignment, 0);
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        xh_free(buffers[i]);
    xh_destroy_frame_ring(ring);
}

static void check_refusals(fixture *r, xh_queue *queue, xh_buffer_usage usage)
{
    xh_frame_ring *ring = NULL;
    xh_allocation *buffer = NULL;
    const xh_buffer_desc desc = {100, usage};
    assert_fails(xh_create_buffer(r->allocator, &desc, &slice, &buffer), XH_ERROR_UNSUPPORTED, "usage");
    assert_fails(xh_create_buffer(r->allocator, &desc, NULL, &buffer), XH_ERROR_UNSUPPORTED, "usage");
    assert_fails(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = queue, .usage = usage}, &ring),
                 XH_ERROR_UNSUPPORTED, "usage");
}

static void each_use_gets_its_alignment_or_is_refused(fixture *first)
{
    fixture *r = open_with_every_use(first);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (xh_buffer_usage usage = XH_BUFFER_BUILD_INPUT; usage <= XH_BUFFER_SAMPLER_DESCRIPTORS; usage *= 2) {
        const uint64_t alignment = demanded_alignment(r, usage);
        if (alignment != 0)
            check_addresses(r, d.queue, usage, alignment);
        else
            check_refusals(r, d.queue, usage);
    }
    upload_fixture_close(&d);
    fixture_close(r);
}

static void a_ring_refuses_a_use_that_its_buffer_lacks(fixture *first)
{
    fixture *r = open_with_every_use(first);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = NULL;
    xh_frame_data data;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = d.queue}, &ring));
    for (xh_buffer_usage usage = XH_BUFFER_BUILD_INPUT; usage <= XH_BUFFER_SAMPLER_DESCRIPTORS; usage *= 2) {
        const bool is_default = usage == XH_BUFFER_BUILD_INPUT || usage == XH_BUFFER_SHADER_TABLE;
        assert_ok(xh_frame_allocate(ring, 100, 0, &data));
        if (is_default && demanded_alignment(r, usage) != 0)
            assert_ok(xh_frame_allocate(ring, 100, usage, &data));
        else
            assert_fails(xh_frame_allocate(ring, 100, usage, &data), XH_ERROR_UNSUPPORTED, "xh_frame_ring_desc.usage");
    }
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
    fixture_close(r);
}

FIXTURE_MAIN(FIXTURE_TEST(each_use_gets_its_alignment_or_is_refused),
             FIXTURE_TEST(a_ring_refuses_a_use_that_its_buffer_lacks))
